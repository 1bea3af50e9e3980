// The ops that derive a new buffer from old ones: slice, update and compute.
#include <algorithm>

#include "proptests/moves/parts.h"

namespace memspace::generating {
namespace {

constexpr double slice_elsewhere = 0.7, update_elsewhere = 0.4, without_relayout = 0.4;
constexpr double base_donated = 0.5, widening = 0.6, miscolored = 1. / 3;
// A compiler may update in place, and must then notice that the patch is part of the base.
constexpr double own_patch_in_a_group = 0.6, overlapping_patch = 0.75;
// Likewise for `x[part] += 1`.
constexpr double in_place_in_a_group = 0.4;

Op draw_slice(ProgramBuilder& b, const Entry& source) {
  const std::optional<Positions> positions = some_positions(b, source);
  op::Slice slice =
      positions ? op::Slice{.source = source.name, .at = positions->at, .axis = positions->axis}
                : op::Slice{source.name, window_in(b, source)};
  const Shape selection{source.shape.type, positions ? positions->selected : slice.window.size};
  if (b.chance(Feature::cross_space, slice_elsewhere)) slice.place = some_place(b);
  slice.layout = some_layout(b, positions ? selection : source.shape, selection.dims,
                             slice.place.value_or(source.space));
  slice.relayout = positions || !b.chance(Feature::no_relayout, without_relayout);
  return {slice};
}

void add_slice(ProgramBuilder& b, const Entry& source) {
  b.propose(draw_slice(b, source));
  disturb_source(b, source);
}

void invalidate_slice(ProgramBuilder& b, Op& op) {
  auto& slice = *op.as<op::Slice>();
  if (b.chance(miscolored)) return miscolor(b.dice, slice.layout);
  if (slice.at) {
    ++slice.axis;
  } else {
    enlarge(b.dice, slice.window);
  }
  slice.layout.reset();
}

// Two boxes that overlap: all of an array but one end of an axis, and all but the other.
std::pair<Window, Window> shifted_boxes(ProgramBuilder& b, const Dims& dims) {
  const std::size_t axis = b.dice.below(dims.size());
  Window first{Dims(dims.size(), 0), dims};
  const std::int64_t shift = dims[axis] < 3 ? 0 : b.dice.between(1, (dims[axis] - 1) / 2);
  first.size[axis] -= shift;
  Window second = first;
  (b.coin() ? first : second).start[axis] = shift;
  return {first, second};
}

void add_update(ProgramBuilder& b, const Entry& base) {
  Window window = window_in(b, base);
  const Entry* patch = nullptr;
  if (b.machine().group() && b.chance(own_patch_in_a_group)) {
    op::Select part = draw_selection(b.dice, b.profile, base.shape.dims, window.size);
    if (base.shape.rank() > 0 && b.chance(overlapping_patch)) {
      const auto [from, to] = shifted_boxes(b, base.shape.dims);
      part = {from.start, from.size, Dims(from.size.size(), 1)};
      window = to;
    }
    patch = b.profile.uses(Feature::select) ? view_of(b, base, part) : nullptr;
    if (patch == nullptr) patch = b.propose({op::Slice{base.name, {part.start, window.size}}});
  } else {
    patch = partner(b, base, window.size);
  }
  if (patch == nullptr) return;
  op::Update update{base.name, patch->name, window.start};
  if (b.chance(Feature::cross_space, update_elsewhere)) update.place = some_place(b);
  update.layout = some_layout(b, base.shape, base.shape.dims, update.place.value_or(base.space));
  update.donate = base.role == Role::buffer && b.chance(Feature::donate, base_donated);
  update.relayout = !b.chance(Feature::no_relayout, without_relayout);
  b.propose({update});
  disturb_source(b, b.coin() ? base : *patch);
}

// The holder of a chain's storage is the base, or, unless it is donated, as often the patch.
template <bool donate>
std::optional<Op> update_in_a_chain(ProgramBuilder& b, const Entry& holder) {
  const bool patches = !donate && b.coin();
  const Entry* base = patches ? partner(b, holder, holder.shape.dims) : &holder;
  if (base == nullptr) return std::nullopt;
  const Window window = window_in(b, *base, patches ? &holder.shape.dims : nullptr);
  const Entry* patch = patches ? &holder : partner(b, holder, window.size);
  if (patch == nullptr) return std::nullopt;
  op::Update update{.base = base->name, .patch = patch->name, .start = window.start};
  update.donate =
      donate || (patches && base->role == Role::buffer && b.chance(Feature::donate, base_donated));
  if (b.chance(Feature::cross_space, update_elsewhere)) update.place = some_place(b);
  return Op{update};
}

void invalidate_update(ProgramBuilder& b, Op& op) {
  if (b.chance(miscolored)) return miscolor(b.dice, op.as<op::Update>()->layout);
  op.as<op::Update>()->relayout = false;
}

Op draw_compute(ProgramBuilder& b, const Entry& source) {
  const auto& near = b.topology().space(source.space).devices;
  op::Compute compute{source.name,
                      near.empty() ? b.dice.pick(b.profile.devices) : b.dice.pick(near)};
  if (b.chance(Feature::widen, widening) && is_integer(source.shape.type)) {
    using enum Type;
    Few<Type> wider{s2, u2, s4, u4, s8, u8, s16, u16, s32, u32, s64, u64};
    if (b.profile.fixed_shapes) wider = {s8, s64};
    const auto is_wider = [&](Type type) {
      return value_bits(type) > value_bits(source.shape.type);
    };
    wider.erase(wider.begin(), std::ranges::find_if(wider, is_wider));
    if (!wider.empty()) compute.widen = b.dice.pick(wider);
  }
  return {compute};
}

void add_compute(ProgramBuilder& b, const Entry& source) {
  if (b.machine().group() && b.chance(in_place_in_a_group)) {
    const Entry* part =
        b.profile.uses(Feature::select) && b.coin() ? b.propose(part_of(b, source)) : nullptr;
    return write_back(b, part != nullptr ? *part : source);
  }
  b.propose(draw_compute(b, source));
  disturb_source(b, source);
}

void invalidate_compute(ProgramBuilder& b, Op& op) {
  op.as<op::Compute>()->device = DeviceId(b.dice.below(b.topology().devices().size()));
}

}  // namespace

void write_back(ProgramBuilder& b, const Entry& array) {
  Op compute = draw_compute(b, array);
  compute.as<op::Compute>()->widen.reset();
  const Entry* result = b.propose(std::move(compute));
  if (result != nullptr && array.alive) b.propose(copy_into(array, *result));
}

Move move_for(Of<op::Slice>) {
  return {.weight = 6,
          .add = on_operand<add_slice>,
          .invalidate = invalidate_slice,
          .sharded_weight = 10,
          .group_weight = 8,
          .favoured_by = {Feature::positions, Feature::mask},
          .links = {{2, link_to<draw_slice>, Feature::basic, Link::Takes::any_array}}};
}
Move move_for(Of<op::Update>) {
  return {.weight = 6,
          .add = on_operand<add_update, Operand::small>,
          .invalidate = invalidate_update,
          .matches_shapes = true,
          .sharded_weight = 10,
          .group_weight = 15,
          .links = {{2, update_in_a_chain<false>, Feature::basic, Link::Takes::any_array},
                    {.weight = 3,
                     .draw = update_in_a_chain<true>,
                     .needs = Feature::donate,
                     .takes = Link::Takes::any_array,
                     .wants_a_buffer = true}}};
}
Move move_for(Of<op::Compute>) {
  return {.weight = 6,
          .add = on_operand<add_compute, Operand::small>,
          .invalidate = invalidate_compute,
          .sharded_weight = 4,
          .group_weight = 12,
          .links = {{2, link_to<draw_compute>, Feature::basic, Link::Takes::any_array}}};
}

}  // namespace memspace::generating
