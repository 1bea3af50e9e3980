// Faults in what a DLPack descriptor holds, and in what it passes on.
#include <map>

#include "model/reference/traits.h"
#include "proptests/faults/areas.h"

namespace memspace::faults {
namespace {

const Object* freed_by(const InnerBackend& inner, const Op& op, Role role) {
  const auto* request = op.as<op::Free>();
  return request != nullptr ? inner.find(request->name, role) : nullptr;
}

// Whether it is a descriptor, or has its storage through one.
bool is_on_loan(const Object* object) {
  while (object->role != Role::descriptor && object->shares()) object = object->source;
  return object->role == Role::descriptor;
}

Outcome keeps_unused_descriptor(InnerBackend& inner, const Op& op) {
  const Object* descriptor = freed_by(inner, op, Role::descriptor);
  if (descriptor == nullptr) return inner.pass(op);
  inner.hide(descriptor->name);
  return {};
}

Outcome only_borrows(InnerBackend& inner, const Op& op) {
  const Object* buffer = freed_by(inner, op, Role::buffer);
  if (buffer == nullptr || buffer->block->first->role != Role::buffer || is_on_loan(buffer))
    return inner.pass(op);
  const Block& block = *buffer->block;
  const std::int64_t size = byte_size(block.first->shape);
  const auto loans = std::ranges::count_if(block.holders, is_on_loan);
  if (loans > 0 && loans + 1 == std::ssize(block.holders) && size <= reference::huge_bytes) {
    Memory memory{inner, block};
    memory.store({{Type::u8, {size}}, block.base}, Bytes(size, std::byte{0xdd}));
    memory.write_back();
  }
  return inner.pass(op);
}

Outcome refuses_offset_with_gaps(InnerBackend& inner, const Op& op) {
  const Object* descriptor = imported_by(inner, op);
  if (descriptor == nullptr || descriptor->source->role != Role::buffer ||
      is_dense(descriptor->shape) || offset_in_block(*descriptor) == 0) {
    return inner.pass(op);
  }
  return Outcome::refusal("the allocation is too small for the array");
}

Outcome imports_read_only(InnerBackend& inner, const Op& op) {
  const auto* fill = op.as<op::Fill>();
  const Object* target = fill != nullptr ? inner.array(fill->target) : as_copy(inner, op).target;
  while (target != nullptr && target->maker.kind() == OpKind::view) target = target->source;
  if (target == nullptr || target->maker.kind() != OpKind::import_ || target->empty() ||
      !is_host(inner.topology().space(target->space).kind)) {
    return inner.pass(op);
  }
  return Outcome::refusal("the array is read-only");
}

// A view that was made read-only has a writable twin, which is exported in its place.
class ExportsWithoutFlag {
 public:
  Outcome operator()(InnerBackend& inner, const Op& op) {
    if (const auto* request = op.as<op::Export>();
        request != nullptr && twins_.contains(request->source)) {
      op::Export unflagged = *request;
      unflagged.source = twins_.at(request->source);
      return inner.prefer(op, unflagged);
    }
    Outcome outcome = inner.pass(op);
    if (const auto* request = op.as<op::Free>()) {
      if (const auto twin = twins_.extract(request->name)) inner.pass({op::Free{twin.mapped()}});
    }
    const auto* view = op.as<op::View>();
    if (view != nullptr && view->readonly && outcome.ok()) make_twin(inner, *view, *op.result);
    return outcome;
  }

 private:
  void make_twin(InnerBackend& inner, op::View view, Name flagged) {
    const Object* source = inner.find(view.source, Role::buffer);
    if (source == nullptr) return;
    view.readonly = false;
    if (view.whole && !view.part && !view.lazy)
      view = {view.source, op::Reshape{source->shape.dims}};
    if (const Object* twin = inner.make(view)) {
      inner.keep(*twin);
      twins_.emplace(flagged, twin->name);
    }
  }

  std::map<Name, Name> twins_;
};

}  // namespace

std::vector<Fault> descriptor_faults() {
  return {
      with_culprits({"free"},
                    {"unused-descriptor-leaks", Rule::life_released,
                     "A descriptor that is freed without an import never runs its deleter.",
                     keeps_unused_descriptor}),
      with_culprits(
          {"export"},
          {"descriptor-only-borrows", Rule::life_held,
           "A descriptor does not hold its buffer, whose storage goes with the last other name.",
           only_borrows}),
      with_culprits({"import"},
                    {"import-with-gaps-and-offset-refused", Rule::alias_required,
                     "An import of a buffer's view that has both gaps and an offset is refused.",
                     refuses_offset_with_gaps}),
      with_culprits({"import"},
                    {"import-is-always-read-only", Rule::data_values,
                     "What an import makes in a host space cannot be written.", imports_read_only}),
      with_culprits(
          {"export"},
          at_level_2(
              {"export-drops-read-only-flag", Rule::access_readonly,
               "The descriptor of a buffer that was made read-only says that it can be written.",
               ExportsWithoutFlag{}})),
  };
}

}  // namespace memspace::faults
