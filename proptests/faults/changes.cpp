// Faults in what changes an array in place: a write, a move, a resize or a compiler.
#include <set>

#include "proptests/faults/areas.h"

namespace memspace::faults {
namespace {

// The flag stays with the caller's own array, and no buffer knows of it.
class DropsReadOnlyFlag {
 public:
  Outcome operator()(InnerBackend& inner, const Op& op) {
    if (const auto* host = op.as<op::Host>(); host != nullptr && host->readonly) {
      Op writable = op;
      writable.as<op::Host>()->readonly = false;
      Outcome outcome = inner.pass(writable);
      if (const Object* made = inner.array(*op.result)) flagged_.insert(made->block);
      return outcome;
    }
    const auto* fill = op.as<op::Fill>();
    const Object* target = fill != nullptr ? inner.array(fill->target) : as_copy(inner, op).target;
    if (target != nullptr && target->role == Role::host && flagged_.contains(target->block))
      return Outcome::refusal("the array is read-only");
    return inner.pass(op);
  }

 private:
  std::set<const Block*> flagged_;
};

Outcome reshapes_before_refusing(InnerBackend& inner, const Op& op) {
  const auto* resize = op.as<op::Resize>();
  const Object* buffer = resize != nullptr ? inner.array(resize->buffer) : nullptr;
  Outcome outcome = inner.pass(op);
  if (buffer == nullptr || !outcome.ok() || buffer->block->first->role != Role::host ||
      element_count(resize->dims) <= element_count(buffer->shape.dims)) {
    return outcome;
  }
  return Outcome::refusal("the storage is not resizable");
}

Outcome frees_the_old_storage(InnerBackend& inner, const Op& op) {
  const auto* move = op.as<op::Move>();
  const Object* buffer = move != nullptr ? inner.array(move->buffer) : nullptr;
  Outcome outcome = inner.pass(op);
  if (buffer == nullptr || !outcome.ok() || buffer->block->first->role == Role::host)
    return outcome;
  Memory memory{inner, *buffer->block};
  if (const auto part = part_of(*buffer)) {
    memory.store(*part,
                 Bytes(part->addresses().size() * byte_width(part->shape.type), std::byte{0xdd}));
    memory.write_back();
  }
  return outcome;
}

Outcome reads_positions_as_it_goes(InnerBackend& inner, const Op& op) {
  const auto* fill = op.as<op::Fill>();
  const Object* at = fill != nullptr && fill->at ? inner.array(*fill->at) : nullptr;
  const Object* target = at != nullptr ? inner.array(fill->target) : nullptr;
  if (target == nullptr || at->block != target->block || at->empty() ||
      !is_integer(at->shape.type) ||
      inner.make(op::Slice{.source = target->name, .at = at->name, .axis = fill->axis}, op.queue) ==
          nullptr) {
    return inner.pass(op);
  }
  op::Fill one = *fill;
  for (std::int64_t i = 0; i < at->shape.dims.front(); ++i) {
    const Object* position = inner.make(op::View{at->name, op::Select{{i}, {1}, {1}}});
    if (position == nullptr) return inner.pass(op);
    one.at = position->name;
    if (Outcome outcome = inner.pass({one, {}, op.queue}); i == 0 && !outcome.ok()) return outcome;
  }
  return {};
}

// The update is done in the base's own memory, from which the patch is still being read.
Outcome fuses_update_with_its_patch(InnerBackend& inner, const Op& op) {
  const auto* update = inner.in_a_group() ? op.as<op::Update>() : nullptr;
  const Object* base = update != nullptr ? inner.array(update->base) : nullptr;
  const Object* patch = base != nullptr ? inner.array(update->patch) : nullptr;
  if (patch == nullptr || patch->block != base->block || inner.is_newer(op)) return inner.pass(op);
  const auto from = part_of(*patch), to = part_of(*base, Window{update->start, patch->shape.dims});
  if (!from || !to || !is_dense(base->shape)) return inner.pass(op);
  Memory memory{inner, *base->block};
  Outcome outcome = inner.pass(op);
  if (!outcome.ok()) return outcome;
  const Shape one{base->shape.type};
  const auto sources = from->addresses(), targets = to->addresses();
  for (std::size_t i = 0; i < targets.size(); ++i)
    memory.store({one, targets[i]}, memory.load({one, sources[i]}));
  inner.overwrite(*inner.array(*op.result), memory.load(*part_of(*base)));
  return outcome;
}

}  // namespace

std::vector<Fault> change_faults() {
  return {
      {"read-only-source-written", Rule::access_readonly,
       "A buffer that shares a read-only host array can be written.", DropsReadOnlyFlag{}},
      {"refused-resize-changes-shape", Rule::error_clean,
       "A buffer that shares a host array is refused more room, and has the new extents anyway.",
       reshapes_before_refusing},
      invented({"move-frees-shared-storage", Rule::life_held,
                "A move frees the old storage under its other holders.", frees_the_old_storage}),
      invented({"positions-read-while-written", Rule::copy_overlap,
                "A fill reads each position only after it has written those before it.",
                reads_positions_as_it_goes}),
      {"fused-update-reads-own-writes", Rule::compile_same,
       "A compiled update whose patch is a view of its base reads what it has just written.",
       fuses_update_with_its_patch},
  };
}

}  // namespace memspace::faults
