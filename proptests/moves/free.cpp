// Frees, and what goes wrong after one: a block handed out too soon, a name that still works.
#include "proptests/moves/parts.h"

namespace memspace::generating {

constexpr double size_asked_again = 0.3, source_disturbed = 0.25;

Op use_of_dead_name(ProgramBuilder& b, const Entry& entry) {
  const Name name = entry.name;
  if (entry.is_array()) {
    const Op put = put_in(entry.space, entry, some_mode(b, entry.role == Role::buffer));
    return b.dice.any_of<Op>(
        {{op::Read{name}}, {op::Free{name}}, {op::Describe{name}}, {op::Export{name}}, put});
  }
  const bool imports = entry.role == Role::descriptor && b.coin();
  return imports ? import_of(entry, some_mode(b, false)) : Op{op::Free{name}};
}

void use_after_free(ProgramBuilder& b, const Entry& entry) {
  if (!entry.alive && b.profile.invalid_requests) b.add(use_of_dead_name(b, entry));
}

void add_free(ProgramBuilder& b, const Entry& entry) {
  b.propose({op::Free{entry.name}});
  if (!entry.alive && b.is_small(entry) && b.chance(size_asked_again)) reallocate(b, entry);
  if (b.coin()) use_after_free(b, entry);
}

void disturb_source(ProgramBuilder& b, const Entry& source) {
  if (!source.alive) return use_after_free(b, source);
  if (!b.chance(source_disturbed)) return;
  if (!b.is_small(source) || b.coin()) return add_free(b, source);
  // The caller writes to its own memory without any queue.
  if (source.role == Role::host && b.coin() && b.add(whole_fill(b, source))) return;
  overwrite(b, source);
}

static void free_something(ProgramBuilder& b) {
  if (const Entry* entry = b.recent(&Entry::alive)) add_free(b, *entry);
}

Move move_for(Of<op::Free>) { return {.weight = 7, .add = free_something, .repeatable = false}; }

}  // namespace memspace::generating
