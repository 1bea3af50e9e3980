// The ops that only look: read, raw, describe and usage. Every case closes with them.
#include <algorithm>

#include "proptests/moves/parts.h"

namespace memspace::generating {
namespace {

constexpr double reordered_read = 0.6;
// At the close. A buffer that lies about its layout reads back well, so some are read both ways.
constexpr double read_both_ways = 1. / 3, read_raw = 1. / 3, read_reordered = 0.2;
constexpr double usage_asked = 0.12, described = 1. / 8, filled = 1. / 3, read_again = 0.25,
                 used_when_freed = 0.25;

void add_read(ProgramBuilder& b, const Entry& array) {
  const bool reordered = b.chance(Feature::layout, reordered_read);
  b.propose({op::Read{array.name, reordered ? draw_order(b.dice, array.shape.rank()) : Dims{}}});
}

void refit_read(Op& op, const Shape&) { op.as<op::Read>()->minor_to_major.clear(); }

bool add_raw(ProgramBuilder& b, const Entry& array) {
  const bool modest = byte_size(array.shape) <= 32 * b.profile.max_elements + 65536;
  return modest && b.add({op::Raw{array.name}});
}

void add_describe(ProgramBuilder& b, const Entry& array) { b.add({op::Describe{array.name}}); }

void add_usage(ProgramBuilder& b) { b.propose({op::Usage{}}); }

// In a chain, a look is a step like any other: a backend may remember what it saw.
Op draw_look(ProgramBuilder& b, const Entry& array) {
  if (b.profile.uses(OpKind::describe) && b.chance(described)) return {op::Describe{array.name}};
  return {op::Read{array.name}};
}

}  // namespace

void look_at(ProgramBuilder& b, const Entry& array) {
  const bool both =
      array.role == Role::buffer && array.shape.rank() > 1 && b.chance(read_both_ways);
  const bool raw = both || (b.profile.uses(OpKind::raw) && b.chance(read_raw));
  if (raw && add_raw(b, array) && !both) return;
  const bool reordered = b.chance(Feature::layout, read_reordered) &&
                         b.add({op::Read{array.name, draw_order(b.dice, array.shape.rank())}});
  if (!reordered) read_back(b, array);
}

void read_back(ProgramBuilder& b, const Entry& array) { b.add({op::Read{array.name}}); }

void add_closing_moves(ProgramBuilder& b) {
  const auto idle = [&] { return b.machine().order().idle(); };
  std::vector<const Entry*> live = b.machine().ledger().live();
  std::ranges::reverse(live);
  if (b.coin()) b.dice.shuffle(live);
  const bool overwrites = b.profile.uses(OpKind::fill) || b.coin();
  for (const Entry* entry : live) {
    if (!entry->has_storage()) continue;
    // A usage waits for everything, which would hide work that is late.
    if (b.chance(b.profile.uses(OpKind::usage) ? usage_asked : 0) && idle()) b.add({op::Usage{}});
    if (b.profile.uses(OpKind::describe) && b.chance(described)) add_describe(b, *entry);
    if (b.is_small(*entry)) {
      look_at(b, *entry);
      const bool changed = overwrites && b.chance(filled) && b.add(whole_fill(b, *entry));
      if (changed && b.chance(read_again)) look_at(b, *entry);
    }
    b.free(entry->name);
    if (b.chance(used_when_freed)) use_after_free(b, *entry);
  }
  // What is left is a queue or an event, or had to outlive a wrap.
  if (!idle()) b.sync();
  for (live = b.machine().ledger().live(); !live.empty(); live.pop_back())
    b.free(live.back()->name);
  b.add({op::Usage{}});
}

Move move_for(Of<op::Read>) {
  return {.weight = 3,
          .add = on_operand<add_read, Operand::small>,
          .refit = refit_read,
          .allocates = true,
          .links = {{5, link_to<draw_look>, Feature::basic, Link::Takes::any_array}}};
}
Move move_for(Of<op::Raw>) { return {2, on_operand<add_raw, Operand::small>}; }
Move move_for(Of<op::Describe>) { return {1, on_operand<add_describe>}; }
Move move_for(Of<op::Usage>) { return {1, add_usage}; }

}  // namespace memspace::generating
