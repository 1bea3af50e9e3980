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

// How many bytes too early an array starts.
using Slip = std::uint64_t (*)(const InnerBackend&, const Object&);

// As above, the array is shifted where it is observed.
Outcome starts_too_early(Slip slip_of, InnerBackend& inner, const Op& op) {
  Outcome outcome = inner.pass(op);
  const auto* read = op.as<op::Read>();
  const auto* describe = op.as<op::Describe>();
  const std::optional<Name> name = read != nullptr       ? read->source
                                   : describe != nullptr ? describe->source
                                                         : op.result;
  const Object* array = name && outcome.ok() ? inner.find(*name, Role::buffer) : nullptr;
  const std::uint64_t slip = array != nullptr ? slip_of(inner, *array) : 0;
  if (slip == 0) return outcome;
  if (outcome.description) outcome.description->address = array->address - slip;
  if (read != nullptr && read->minor_to_major.empty())
    outcome.bytes = Memory{inner, *array->block}.load({array->shape, array->address - slip});
  return outcome;
}

std::uint64_t offset_of_wrapped_view(const InnerBackend& inner, const Object& array) {
  const bool slips = array.maker.kind() == OpKind::wrap && array.source->role == Role::buffer &&
                     is_row_major(array.shape) &&
                     cpu_addresses(inner.topology(), array.source->space);
  return slips ? offset_in_block(array) : 0;
}

// The offset is kept as a count of elements.
std::uint64_t remainder_of_retyped_offset(const InnerBackend&, const Object& array) {
  const auto* view = array.maker.as<op::View>();
  const bool slips = view != nullptr && std::holds_alternative<op::Retype>(view->how) &&
                     is_row_major(array.source->shape) &&
                     byte_width(array.shape.type) > byte_width(array.source->shape.type);
  return slips ? offset_in_block(array) % byte_width(array.shape.type) : 0;
}

Outcome refuses_part_of_wrap(InnerBackend& inner, const Op& op) {
  const auto* view = op.as<op::View>();
  const bool selects = view != nullptr && std::holds_alternative<op::Select>(view->how);
  const Object* source = selects ? inner.array(view->source) : nullptr;
  if (source == nullptr || source->maker.kind() != OpKind::wrap || source->empty())
    return inner.pass(op);
  return Outcome::refusal("borrowed memory has no views");
}

struct Laziness {
  bool conjugated = false, negated = false;
};

Laziness laziness_of(const Object& array) {
  if (!array.shares()) return {};
  Laziness is = laziness_of(*array.source);
  const auto* view = array.maker.as<op::View>();
  if (view == nullptr) return is;
  if (view->part)
    is = {false, is.negated != (is.conjugated && view->part == op::ComplexPart::imag)};
  if (view->lazy) (view->lazy == op::Lazy::conj ? is.conjugated : is.negated) ^= true;
  return is;
}

Outcome copies_without_negating(InnerBackend& inner, const Op& op) {
  const Transfer t = as_put(inner, op, Role::buffer);
  if (!t || t.put->mode != Mode::copy || !on_a_device(inner, t.source) ||
      !laziness_of(*t.source).negated)
    return inner.pass(op);
  const Object* bytes =
      inner.make(op::View{.source = t.source->name, .whole = true, .lazy = op::Lazy::neg});
  if (bytes == nullptr) return inner.pass(op);
  op::Put put = *t.put;
  put.source = bytes->name;
  return inner.prefer(op, put);
}

}  // namespace

std::vector<Fault> view_faults() {
  return {
      {"negative-stride-import-aborts", Rule::error_survives,
       "An import with a negative stride aborts the process.", aborts_on_negative_stride,
       Fault::Needs::process},
      {"import-drops-byte-offset", Rule::copy_values,
       "An import ignores the descriptor's byte offset.", drops_byte_offset},
      with_culprits({"wrap"}, {"wrap-of-view-drops-offset", Rule::alias_required,
                               "A wrap of a dense view of a buffer that the host addresses starts "
                               "where the allocation does.",
                               std::bind_front(starts_too_early, offset_of_wrapped_view)}),
      with_culprits(
          {"view"},
          {"wider-type-rounds-offset", Rule::view_elements,
           "A dense view that is seen as a wider type has its offset rounded down to that width.",
           std::bind_front(starts_too_early, remainder_of_retyped_offset)}),
      with_culprits({"view"}, {"selection-of-wrap-refused", Rule::view_elements,
                               "A selection from a wrap is refused.", refuses_part_of_wrap}),
      with_culprits({"put"}, at_level_2({"copy-drops-lazy-negation", Rule::view_elements,
                                         "A forced copy of a negated view on a device, such as a "
                                         "conjugate's imaginary part, has its bytes.",
                                         copies_without_negating})),
      invented({"reversed-twice-stays-reversed", Rule::view_elements,
                "A negative step on an axis that already runs backwards leaves it so.",
                reverses_only_once}),
  };
}

}  // namespace memspace::faults
