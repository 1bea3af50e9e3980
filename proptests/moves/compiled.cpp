// Compiled groups. Views, writes and inputs that share storage are where compilers go wrong.
#include "model/op_types.h"
#include "proptests/moves/parts.h"
#include "topology/support/every.h"

namespace memspace::generating {

// A group cannot wait for a queue, so work that is left pending keeps ops out of it.
constexpr double synced_before_group = 0.7;

static void add_group_moves(ProgramBuilder& b, std::int64_t count) {
  static const std::vector<OpKind> lots = [] {
    std::vector<OpKind> all;
    for (const OpKind kind : every<OpKind>(op_kind_count))
      all.insert(all.end(), move_of(kind).group_weight, kind);
    return all;
  }();
  for (; count > 0; --count) move_of(b.dice.pick(lots)).add(b);
}

static void add_group(ProgramBuilder& b) {
  // These leave it views of its other inputs.
  add_group_moves(b, b.dice.between(0, 2));
  if (!b.machine().order().idle() && b.chance(synced_before_group)) b.sync();
  if (!b.add(op_with(op::Compiled{}))) return;
  add_group_moves(b, b.dice.between(1, 5));
  b.close_group(op_with(op::End{}));
}

Move move_for(Of<op::Compiled>) {
  return {.add = add_group, .repeatable = false, .favoured_by = {Feature::grouped}};
}
Move move_for(Of<op::End>) { return {.repeatable = false}; }

}  // namespace memspace::generating
