// Compiled groups. Views, writes and inputs that share storage are where compilers go wrong.
#include "model/op_types.h"
#include "proptests/moves/parts.h"
#include "topology/support/every.h"

namespace memspace::generating {

// A group cannot wait for a queue, so work that is left pending keeps ops out of it.
constexpr double synced_before_group = 0.7, with_locals = 0.9, one_result = 0.75;
// A compiler gives what is returned a buffer of its own, unless that is a view of something else.
// The commonest in real code only adds an axis.
constexpr double returns_a_view = 0.6, with_a_new_axis = 0.5;

static void add_group_moves(ProgramBuilder& b, std::int64_t count) {
  static const std::vector<OpKind> lots = [] {
    std::vector<OpKind> all;
    for (const OpKind kind : every<OpKind>(op_kind_count))
      all.insert(all.end(), move_of(kind).group_weight, kind);
    return all;
  }();
  for (std::int64_t tries = 4 * count; tries > 0 && count > 0; --tries) {
    const OpKind kind = b.dice.pick(lots);
    if (!b.machine().capabilities().declares(kind, Feature::grouped) && !b.profile.explores)
      continue;
    const std::size_t before = b.size();
    move_of(kind).add(b);
    count -= b.size() > before ? 1 : 0;
  }
}

// A compiler can fuse only what the function does not return.
static void free_locals(ProgramBuilder& b, std::size_t opened_at) {
  std::vector<Name> locals;
  for (const Entry* entry : b.machine().ledger().live()) {
    if (entry->role == Role::buffer && entry->made_at > opened_at) locals.push_back(entry->name);
  }
  if (locals.empty()) return;
  locals.pop_back();
  const bool all = b.chance(one_result);
  for (const Name local : locals) {
    if (all || b.coin()) b.free(local);
  }
}

static void add_returned_view(ProgramBuilder& b, const Entry& array) {
  Dims dims = array.shape.dims;
  if (dims.size() < 8 && b.chance(Feature::reshape, with_a_new_axis)) {
    dims.insert(dims.begin() + b.dice.below(dims.size() + 1), 1);
    view_of(b, array, op::Reshape{dims});
  } else {
    any_view_of(b, array);
  }
}

static void add_group(ProgramBuilder& b) {
  // A compiler may copy all the storage of a view, and so use up the machine's memory.
  if (b.profile.uses(Feature::huge)) return;
  // An input with values, however the backend takes it. Nothing runs on an array that has shown a
  // failure, so a case with few functions to spare gives each a new one, by the freest request.
  const Type type = b.dice.pick(b.profile.types);
  const auto careful = [&] { return b.profile.fixed_shapes || b.coin(); };
  if (const Entry* values =
          careful() ? new_host_array(b, type, b.dice.pick(b.profile.shapes)) : nullptr) {
    const Place place = some_place(b);
    if (!careful() || !b.add(distributed(b, put_in(place, *values, Mode::may_alias))))
      b.add(distributed(b, put_in(place, *values)));
  }
  if (last_buffer(b) == nullptr) new_buffer(b, type, b.dice.pick(b.profile.shapes));
  if (last_buffer(b) == nullptr) return;
  // These leave it views of its other inputs.
  add_group_moves(b, b.dice.between(0, 2));
  if (!b.machine().order().idle() && b.chance(synced_before_group)) b.sync();
  const std::size_t opened_at = b.size();
  if (!b.add(op_with(op::Compiled{}))) return;
  add_group_moves(b, b.dice.between(1, b.dice.any_of({2, 6})));
  if (const Entry* last = last_buffer(b); last != nullptr && b.chance(returns_a_view))
    add_returned_view(b, *last);
  if (b.chance(with_locals)) free_locals(b, opened_at);
  b.close_group(op_with(op::End{}));
}

Move move_for(Of<op::Compiled>) {
  return {.add = add_group, .repeatable = false, .favoured_by = {Feature::grouped}};
}
Move move_for(Of<op::End>) { return {.repeatable = false}; }

}  // namespace memspace::generating
