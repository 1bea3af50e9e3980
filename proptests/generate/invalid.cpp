// Invalid requests, each one small change away from a valid one.
#include <algorithm>

#include "model/op_types.h"
#include "proptests/moves/parts.h"

namespace memspace::generating {
namespace {

constexpr double freed_operand = 1. / 3, nearly_right_operand = 0.75;
constexpr double three_factors = 0.25, extra_axis = 1. / 8;

// An array that a careless check would take for this one, or one whose elements overlap.
const Entry* near_miss(ProgramBuilder& b, const Entry& like) {
  Dice& dice = b.dice;
  Type type = like.shape.type;
  Dims dims = like.shape.dims;
  const std::size_t axis = dice.below(std::max<std::size_t>(dims.size(), 1));
  switch (dice.below(dims.empty() ? 2 : 7)) {
    case 0:
      type = draw_twin_type(dice, type);
      break;
    case 1:
      dims.insert(dims.begin() + dice.below(dims.size() + 1), 1);
      break;
    case 2:
      std::ranges::reverse(dims);
      break;
    case 3:
      dims = {element_count(dims)};
      break;
    case 4:
      dims[axis] = dims[axis] > 1 ? dice.any_of<std::int64_t>({1, dims[axis] - 1}) : 2;
      break;
    case 5:
      ++dims[axis];
      break;
    default:
      dims[axis] = 1;
      const Entry* thin = new_array(b, type, dims);
      return thin != nullptr ? view_of(b, *thin, op::Broadcast{like.shape.dims}) : nullptr;
  }
  return new_array(b, type, dims);
}

void swap_an_operand(ProgramBuilder& b, Op& op, bool for_a_freed_one) {
  const Move& move = move_of(op.kind());
  Few<Name*> operands;
  for_each_operand(op, [&](Name& name) { operands.push_back(&name); });
  if (operands.empty()) return;
  Name& name = *b.dice.pick(operands);
  const Entry& old = b.entry(name);
  if (for_a_freed_one) {
    name = b.some_freed_name(old.role).value_or(name);
  } else if (old.is_array()) {
    const Entry* other =
        move.matches_shapes && b.is_small(old) && b.chance(nearly_right_operand)
            ? near_miss(b, old)
            : b.recent([&](const Entry& e) { return b.is_small(e) && &e != &old; });
    if (other != nullptr) name = other->name;
  }
  // What is written with the op must still suit its operand.
  const Shape& shape = b.entry(name).shape;
  if (shape.type == old.shape.type && shape.rank() == old.shape.rank()) return;
  if (move.refit != nullptr) move.refit(op, shape);
  visit_op(op, [](auto& body) {
    if constexpr (requires { body.layout.reset(); }) body.layout.reset();
  });
}

}  // namespace

Dims overflowing_dims(Dice& dice) {
  const auto power = [](std::int64_t bits) { return std::int64_t{1} << bits; };
  const std::int64_t bits = dice.between(61, 66);
  const std::int64_t first = dice.between(bits - 62 > 0 ? bits - 62 : 1, 40);
  if (dice.chance(three_factors))
    return {power(bits / 3), power(bits / 3), power(bits - 2 * (bits / 3))};
  return {power(first), power(bits - first) + dice.any_of({0, 0, 1})};
}

void enlarge(Dice& dice, Dims& numbers) {
  if (numbers.empty() || dice.chance(extra_axis)) return numbers.push_back(1);
  numbers[dice.below(numbers.size())] += dice.any_of<std::int64_t>({1, 1, 2, 64, 1L << 32});
}

void enlarge(Dice& dice, Window& window) {
  enlarge(dice, window.size);
  window.start.resize(window.size.size());
}

void miscolor(Dice& dice, Layout& layout) { layout.color = dice.any_of({0, 1, 5}); }
void miscolor(Dice& dice, std::optional<Layout>& layout) {
  miscolor(dice, layout ? *layout : layout.emplace());
}

void make_invalid(ProgramBuilder& b, Op& op) {
  const Move& move = move_of(op.kind());
  if (move.swaps_operands && b.coin()) return swap_an_operand(b, op, b.chance(freed_operand));
  move.invalidate != nullptr ? move.invalidate(b, op) : swap_an_operand(b, op, true);
}

}  // namespace memspace::generating
