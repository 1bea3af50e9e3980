// Copies between whole arrays, windows, and overlapping views of one array.
#include <algorithm>

#include "model/reference/traits.h"
#include "proptests/moves/parts.h"

namespace memspace::generating {
namespace {

constexpr double windowed_copy = 0.35, same_layout_target = 0.25, copy_without_relayout = 0.4;
// Whether two operands overlap is a matter of memory, not of names, so one may get another name.
constexpr double overlapping_windows = 0.3, overlapping_views = 0.25, under_another_name = 0.25;
constexpr double onto_own_transpose = 0.25, nudged_axis = 0.7;
constexpr double onto_own_lazy_view = 0.2, onto_own_bytes = 0.3, gathering = 0.5;
// A fill gives every element the same value, which would hide one in the wrong place.
constexpr double overwritten_by_copy = 0.35;

// Moves `start` by an element or so, as far as the selection stays inside `dims`.
void nudge(Dice& dice, const Dims& dims, op::Select& select) {
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const std::int64_t step = select.step[axis];
    const std::int64_t first = select.start[axis];
    const std::int64_t last = first + (select.size[axis] - 1) * step;
    const std::int64_t by = dice.any_of<std::int64_t>({1, step, step, 2 * step});
    for (const std::int64_t shift : {by, -by}) {
      const auto [low, high] = std::minmax({first + shift, last + shift});
      if (low >= 0 && high < dims[axis] && dice.chance(nudged_axis))
        select.start[axis] = first + shift;
    }
  }
}

const Entry& itself(ProgramBuilder& b, const Entry& array) {
  return b.chance(under_another_name) ? another_name_for(b, array) : array;
}

void finish_copy(ProgramBuilder& b, op::Copy copy) {
  if (!copy.at && b.coin()) {
    std::swap(copy.source, copy.target);
    std::swap(copy.from, copy.to);
  }
  copy.relayout = !b.chance(Feature::no_relayout, copy_without_relayout);
  const Entry &source = b.entry(copy.source), &target = b.entry(copy.target);
  copy.convert = source.shape.type != target.shape.type;
  copy.relayout |= copy.convert || copy.at || reference::is_encoded(source.traits | target.traits);
  copy.host_until = some_host_until(b);
  // Most pairs of layouts do not allow it.
  if (!copy.relayout && !b.profile.invalid_requests) {
    const auto objection = b.machine().plan({copy}).objection;
    copy.relayout = objection && objection->refusal == Feature::refuse_relayout;
  }
  b.propose({copy});
  if (copy.to) inspect(b, b.entry(copy.target), *copy.to);
  disturb_source(b, b.entry(copy.source));
}

void copy_windows(ProgramBuilder& b, const Entry& array) {
  const Window from = window_in(b, array);
  const std::optional<Type> type = some_conversion(b);
  const Entry* other =
      b.chance(Feature::overlap, overlapping_windows)
          ? &itself(b, array)
          : partner(b, array, b.is_small(array) && b.coin() ? array.shape.dims : from.size, type);
  if (other == nullptr) return;
  finish_copy(b, {array.name, other->name, from, window_in(b, *other, &from.size)});
}

// Between two views of one array: unrelated, shifted, or the transposes of each other.
void copy_within(ProgramBuilder& b, const Entry& array) {
  const Dims& dims = array.shape.dims;
  Dims size = draw_window_size(b.dice, b.profile, dims);
  const bool turned = size.size() == 2 && b.chance(onto_own_transpose);
  if (turned) size[0] = size[1] = std::min(size[0], size[1]);
  op::Select select = draw_selection(b.dice, b.profile, dims, size);
  const Entry* source = view_of(b, array, select);
  if (b.coin()) {
    nudge(b.dice, dims, select);
  } else {
    select = draw_selection(b.dice, b.profile, dims, size);
  }
  const Entry* target = view_of(b, itself(b, array), select);
  if (turned && target != nullptr) target = view_of(b, *target, op::Transpose{{1, 0}});
  if (target != nullptr && b.chance(Feature::convert, onto_own_bytes))
    target = view_of(b, *target, op::Retype{draw_twin_type(b.dice, target->shape.type)});
  if (source != nullptr && target != nullptr) finish_copy(b, {source->name, target->name});
}

std::optional<op::Copy> draw_copy_at(ProgramBuilder& b, const Entry& array,
                                     const Positions& positions) {
  const Entry* other = partner(b, array, positions.selected, some_conversion(b));
  if (other == nullptr) return std::nullopt;
  op::Copy copy{
      .source = other->name, .target = array.name, .at = positions.at, .axis = positions.axis};
  copy.gather = b.chance(Feature::gather, gathering);
  if (copy.gather) std::swap(copy.source, copy.target);
  // A position that repeats has to get the same values each time.
  if (!copy.gather && reference::has(b.plan({copy}).features, Feature::repeated_positions))
    b.propose(whole_fill(b, *other));
  return copy;
}

void add_copy(ProgramBuilder& b, const Entry& array) {
  const Shape& shape = array.shape;
  if (const auto positions = some_positions(b, array)) {
    if (const auto copy = draw_copy_at(b, array, *positions)) finish_copy(b, *copy);
    return;
  }
  if (const Entry* lazy = lazy_view_of(b, array, onto_own_lazy_view))
    return finish_copy(b, {array.name, lazy->name});
  if (!b.is_small(array) || b.chance(Feature::window, windowed_copy)) return copy_windows(b, array);
  if (b.chance(Feature::overlap, overlapping_views) && is_plain(shape))
    return copy_within(b, array);
  const Entry* target =
      b.chance(Feature::no_relayout, same_layout_target)
          ? new_buffer(b, shape.type, shape.dims, respell(b.dice, b.profile, shape))
          : partner(b, array, shape.dims, some_conversion(b));
  if (target != nullptr) finish_copy(b, {array.name, target->name});
}

// Between a holder of a chain's storage and any other array, which may be a holder too.
template <bool into_holder>
std::optional<Op> copy_in_a_chain(ProgramBuilder& b, const Entry& holder) {
  if (const auto positions = some_positions(b, holder)) {
    std::optional<op::Copy> copy = draw_copy_at(b, holder, *positions);
    if (!copy) return std::nullopt;
    copy->convert = b.entry(copy->source).shape.type != b.entry(copy->target).shape.type;
    return Op{*copy};
  }
  op::Copy copy{.source = holder.name, .host_until = some_host_until(b)};
  if (b.chance(Feature::window, windowed_copy)) copy.from = window_in(b, holder);
  const Dims& dims = copy.from && b.coin() ? copy.from->size : holder.shape.dims;
  const Entry* other = copy.from && b.chance(Feature::overlap, overlapping_windows)
                           ? &itself(b, holder)
                           : partner(b, holder, dims, some_conversion(b));
  if (other == nullptr) return std::nullopt;
  copy.target = other->name;
  copy.convert = other->shape.type != holder.shape.type;
  if (copy.from) copy.to = window_in(b, *other, &copy.from->size);
  if (into_holder) {
    std::swap(copy.source, copy.target);
    std::swap(copy.from, copy.to);
  }
  return Op{copy};
}

void invalidate_copy(ProgramBuilder& b, Op& op) {
  auto& copy = *op.as<op::Copy>();
  if (copy.convert && b.coin()) {
    copy.convert = false;
    return;
  }
  if (!copy.from || b.coin()) {
    copy.relayout = false;
    return;
  }
  enlarge(b.dice, *copy.from);
  copy.to->size = copy.from->size;
  copy.to->start.resize(copy.to->size.size());
}

}  // namespace

void overwrite(ProgramBuilder& b, const Entry& array) {
  const bool copies = element_count(array.shape.dims) > 1 && b.chance(overwritten_by_copy);
  const Entry* host = copies ? new_host_array(b, array.shape.type, array.shape.dims) : nullptr;
  b.propose(host != nullptr ? Op{op::Copy{host->name, array.name}} : whole_fill(b, array));
}

Op copy_into(const Entry& target, const Entry& source) {
  return {op::Copy{source.name, target.name}};
}

Move move_for(Of<op::Copy>) {
  return {.weight = 16,
          .add = on_operand<add_copy>,
          .invalidate = invalidate_copy,
          .matches_shapes = true,
          .matrix_weight = 30,
          .packed_weight = 30,
          .group_weight = 20,
          .favoured_by = {Feature::convert, Feature::positions, Feature::mask, Feature::lazy_conj,
                          Feature::lazy_neg},
          .links = {{4, copy_in_a_chain<false>}, {4, copy_in_a_chain<true>}}};
}

}  // namespace memspace::generating
