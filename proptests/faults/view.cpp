// Faults in which elements a view or a descriptor stands for.
#include <cstdlib>

#include "proptests/faults/areas.h"

namespace memspace::faults {
namespace {

Outcome aborts_on_negative_stride(InnerBackend& inner, const Op& op) {
  if (const Object* descriptor = imported_by(inner, op); descriptor && !descriptor->empty()) {
    const Shape& shape = descriptor->shape;
    for (std::size_t axis = 0; axis < shape.layout.strides.size(); ++axis) {
      if (shape.dims[axis] > 1 && shape.layout.strides[axis] < 0) std::abort();
    }
  }
  return inner.pass(op);
}

std::uint64_t byte_offset_of(const Object* descriptor) {
  const auto* request = descriptor != nullptr ? descriptor->maker.as<op::Export>() : nullptr;
  if (request == nullptr || !request->byte_offset || descriptor->empty()) return 0;
  return descriptor->address - descriptor->block->base;
}

// No view can start outside its source, so a shared result is shifted where it is observed.
Outcome drops_byte_offset(InnerBackend& inner, const Op& op) {
  const auto shifted = [&](const Object& descriptor) {
    return Memory{inner, *descriptor.block}.load({descriptor.shape, descriptor.block->base});
  };
  if (const auto* read = op.as<op::Read>(); read != nullptr && read->minor_to_major.empty()) {
    const Object* array = inner.array(read->source);
    if (array != nullptr && array->shares() && byte_offset_of(array->source) != 0) {
      return {.bytes = shifted(*array->source)};
    }
  }
  const Object* descriptor = imported_by(inner, op);
  if (byte_offset_of(descriptor) == 0) return inner.pass(op);
  Outcome outcome = inner.pass(op);
  if (!outcome.ok()) return outcome;
  if (const Object* result = fresh_result(inner, op)) {
    inner.overwrite(*result, shifted(*descriptor));
  } else if (outcome.description) {
    outcome.description->address = descriptor->block->base;
  }
  return outcome;
}

Outcome reverses_only_once(InnerBackend& inner, const Op& op) {
  const auto* view = op.as<op::View>();
  const auto* asked = view != nullptr ? std::get_if<op::Select>(&view->how) : nullptr;
  const Object* source = asked != nullptr ? inner.array(view->source) : nullptr;
  const Object* right = source != nullptr ? inner.make(*view) : nullptr;
  if (right == nullptr || right->empty()) return inner.pass(op);
  op::Select select = *asked;
  for (std::size_t axis = 0; axis < source->shape.layout.strides.size(); ++axis) {
    if (source->shape.layout.strides[axis] >= 0 || select.step[axis] > 0) continue;
    if (select.size[axis] == 1) continue;
    select.start[axis] += (select.size[axis] - 1) * select.step[axis];
    select.step[axis] = -select.step[axis];
  }
  return inner.prefer(op, op::View{view->source, select});
}

}  // namespace

std::vector<Fault> view_faults() {
  return {
      {"negative-stride-import-aborts", Rule::error_survives,
       "An import with a negative stride aborts the process.", aborts_on_negative_stride,
       Fault::Needs::process},
      {"import-drops-byte-offset", Rule::copy_values,
       "An import ignores the descriptor's byte offset.", drops_byte_offset},
      invented({"reversed-twice-stays-reversed", Rule::view_elements,
                "A negative step on an axis that already runs backwards leaves it so.",
                reverses_only_once}),
  };
}

}  // namespace memspace::faults
