// Fills of whole arrays and of windows.
#include "proptests/moves/parts.h"

namespace memspace::generating {

constexpr double windowed_fill = 0.5;

Op whole_fill(ProgramBuilder& b, const Entry& array) {
  return {op::Fill{array.name, array.shape.type, draw_value(b.dice, array.shape.type)}};
}

static Op draw_fill(ProgramBuilder& b, const Entry& target) {
  Op op = whole_fill(b, target);
  if (const auto positions = some_positions(b, target)) {
    op.as<op::Fill>()->at = positions->at;
    op.as<op::Fill>()->axis = positions->axis;
    return op;
  }
  std::optional<Window>& window = op.as<op::Fill>()->window;
  if (!b.is_small(target) || b.chance(Feature::window, windowed_fill))
    window = window_in(b, target);
  return op;
}

static void add_fill(ProgramBuilder& b, const Entry& target) {
  const Op op = draw_fill(b, target);
  b.propose(op);
  if (const auto& window = op.as<op::Fill>()->window) inspect(b, target, *window);
}

static void invalidate_fill(ProgramBuilder& b, Op& op) {
  if (auto& window = op.as<op::Fill>()->window) enlarge(b.dice, *window);
}

static void refit_fill(Op& op, const Shape& target) {
  op.body = op::Fill{op.as<op::Fill>()->target, target.type};
}

Move move_for(Of<op::Fill>) {
  return {.weight = 7,
          .add = on_operand<add_fill>,
          .invalidate = invalidate_fill,
          .refit = refit_fill,
          .matches_shapes = true,
          .group_weight = 15,
          .favoured_by = {Feature::positions, Feature::mask, Feature::readonly},
          .links = {{4, link_to<draw_fill>}}};
}

}  // namespace memspace::generating
