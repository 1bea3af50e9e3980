// Moves and resizes, while views and exports of the old storage live.
#include "model/op_types.h"
#include "proptests/moves/parts.h"

namespace memspace::generating {
namespace {

constexpr double newly_shared = 0.5, through_the_other_name = 0.4, lent_meanwhile = 0.3,
                 one_axis_resized = 0.6;

// `change` gives the op for a buffer.
template <Op (*change)(ProgramBuilder&, const Entry&)>
void change_in_place(ProgramBuilder& b, const Entry& array) {
  const Entry* buffer = &array;
  if (array.role == Role::host) {
    buffer = b.propose(put_in(array.space, array, some_mode(b, false)));
  } else if (b.chance(Feature::other_holders, newly_shared)) {
    const Entry& other = another_name_for(b, array);
    if (b.chance(through_the_other_name)) buffer = &other;
  }
  if (buffer == nullptr) return;
  const Name name = buffer->name;
  const Entry* descriptor = !b.profile.crosses && b.chance(Feature::other_holders, lent_meanwhile)
                                ? b.propose({op::Export{name}})
                                : nullptr;
  b.propose(change(b, *buffer));
  // If the backend has refused, this is what shows that nothing has changed.
  read_back(b, b.entry(name));
  if (descriptor != nullptr) b.propose({op::Import{descriptor->name, some_mode(b, false)}});
}

Op draw_move(ProgramBuilder& b, const Entry& buffer) {
  return op_with(op::Move{buffer.name, some_place(b)});
}

std::optional<Op> resize_one_axis(ProgramBuilder& b, const Entry& buffer) {
  Dims dims = buffer.shape.dims;
  if (dims.empty()) return std::nullopt;
  std::int64_t& extent = dims[b.dice.below(dims.size())];
  const std::int64_t least = b.profile.uses(Feature::empty) ? 0 : 1;
  extent =
      std::max(least, b.dice.any_of({extent - 1, extent / 2, extent + 1, 2 * extent, 3 * extent}));
  return op_with(op::Resize{buffer.name, dims});
}

Op draw_resize(ProgramBuilder& b, const Entry& buffer) {
  if (const auto op = b.chance(one_axis_resized) ? resize_one_axis(b, buffer) : std::nullopt)
    return *op;
  return op_with(op::Resize{buffer.name, b.dice.pick(b.profile.shapes)});
}

void invalidate_resize(ProgramBuilder& b, Op& op) {
  op.as<op::Resize>()->dims = overflowing_dims(b.dice);
}

}  // namespace

Move move_for(Of<op::Move>) {
  return {.weight = 2,
          .add = on_operand<change_in_place<draw_move>, Operand::small>,
          .allocates = true,
          .links = {{.weight = 1, .draw = link_to<draw_move>, .wants_a_buffer = true}}};
}

Move move_for(Of<op::Resize>) {
  return {.weight = 2,
          .add = on_operand<change_in_place<draw_resize>, Operand::small>,
          .invalidate = invalidate_resize,
          .allocates = true,
          .links = {{.weight = 1, .draw = resize_one_axis, .wants_a_buffer = true}}};
}

}  // namespace memspace::generating
