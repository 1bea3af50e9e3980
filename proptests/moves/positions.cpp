// Lists of indices, and masks, for the ops that take `at=`.
#include <algorithm>

#include "model/values.h"
#include "proptests/moves/parts.h"

namespace memspace::generating {
namespace {

constexpr double with_positions = 0.5, from_the_end = 0.3, repeating = 0.4, other_index_type = 0.5;
constexpr double mask_of_several_axes = 0.4, old_mask = 0.3, no_positions = 0.1,
                 out_of_range = 0.15;
// Where they are: in the array that they index, in another space, or with gaps between them.
constexpr double within_the_array = 0.7, elsewhere = 0.4, spread_out = 0.3;
constexpr std::int64_t most_indices = 12;

Data draw_indices(ProgramBuilder& b, Type type, std::int64_t count, std::int64_t extent) {
  const bool repeats = b.chance(Feature::repeated_positions, repeating);
  const std::int64_t reach = std::min<std::int64_t>(extent, byte_width(type) > 2 ? extent : 127);
  Dims indices;
  while (std::ssize(indices) < count) {
    std::int64_t index = b.dice.any_of(
        {std::int64_t{0}, reach - 1, b.dice.between(0, reach - 1), b.dice.between(0, reach - 1)});
    const auto taken = [&] { return std::ranges::count(indices, index) > 0; };
    while (!repeats && std::ssize(indices) < reach && taken()) index = (index + 1) % reach;
    indices.push_back(index);
  }
  for (std::int64_t& index : indices) {
    if (is_signed_integer(type) && reach == extent &&
        b.chance(Feature::negative_positions, from_the_end))
      index -= extent;
  }
  if (count > 0 && b.profile.invalid_requests && b.chance(out_of_range)) {
    indices[b.dice.below(count)] =
        b.dice.any_of<std::int64_t>({extent, extent, -extent - 1, 1L << 32, INT64_MIN});
  }
  Data data{Data::Kind::values};
  for (const std::int64_t index : indices) {
    const Value value = value_from(type, index);
    data.values.insert(data.values.end(), value.begin(), value.begin() + byte_width(type));
  }
  return count > 0 ? data : Data{};
}

// Elements of the array itself, with those values, if it has the type and the room.
const Entry* hold_within(ProgramBuilder& b, const Entry& array, const Entry& host) {
  Dims box = host.shape.dims;
  box.insert(box.begin(), array.shape.rank() - box.size(), 1);
  if (array.shape.type != host.shape.type ||
      !std::ranges::equal(array.shape.dims, box, std::greater_equal{}) ||
      !b.chance(Feature::overlap, within_the_array)) {
    return nullptr;
  }
  const Entry* part = view_of(b, array, draw_selection(b.dice, b.profile, array.shape.dims, box));
  if (part != nullptr && box != host.shape.dims)
    part = view_of(b, *part, op::Reshape{host.shape.dims});
  if (part != nullptr) b.propose({op::Copy{host.name, part->name}});
  return part;
}

const Entry* hold(ProgramBuilder& b, const Entry& array, Shape shape, const Data& data) {
  if (shape.rank() == 1 && b.chance(Feature::strided, spread_out))
    shape.layout.strides = {b.profile.uses(Feature::negative_strides) && b.coin() ? -1 : 2};
  const Entry* host = exact_host_array(b, shape, data);
  if (host == nullptr) return nullptr;
  if (const Entry* part = hold_within(b, array, *host)) return part;
  const bool foreign = b.chance(Feature::foreign_positions, elsewhere);
  if (foreign ? b.coin() : array.role == Role::host) return host;
  const Place place = foreign ? some_place(b) : array.space;
  const Shape dense{shape.type, shape.dims};
  return b.propose(put_in(place, *host, Mode::copy, some_layout(b, dense, dense.dims, place)));
}

const Entry* some_indices(ProgramBuilder& b, const Entry& array, std::int64_t extent) {
  using enum Type;
  const Type own = array.shape.type;
  Type type = own == s32 || own == s64 ? own : b.dice.any_of({s32, s64});
  if (b.chance(Feature::position_types, other_index_type)) {
    const bool own_will_do = is_integer(own) && value_bits(own) >= 8;
    type = own_will_do ? own : b.dice.any_of({s8, u8, s16, u16, u32, u64});
  }
  const std::int64_t most = std::min(extent + (b.coin() ? 0 : 2), most_indices);
  const bool none = extent == 0 || b.chance(Feature::empty, no_positions);
  const std::int64_t count = none ? 0 : b.profile.fixed_shapes ? 2 : b.dice.between(1, most);
  return hold(b, array, {type, {count}}, draw_indices(b, type, count, extent));
}

const Entry* some_mask(ProgramBuilder& b, const Entry& array, const Dims& dims) {
  const auto fits = [&](const Entry& e) {
    return e.is_array() && e.shape.type == Type::pred && e.shape.dims == dims;
  };
  if (const Entry* old = b.chance(old_mask) ? b.recent(fits) : nullptr) return old;
  const std::int64_t count = element_count(dims);
  return hold(b, array, {Type::pred, dims},
              b.profile.uses(Feature::true_bytes) && b.coin()
                  ? draw_true_bytes(b.dice, count)
                  : draw_data(b.dice, Type::pred, count));
}

}  // namespace

std::optional<Positions> some_positions(ProgramBuilder& b, const Entry& array) {
  const bool indices = b.profile.uses(Feature::positions), masks = b.profile.uses(Feature::mask);
  const Dims& dims = array.shape.dims;
  if ((!indices && !masks) || dims.empty() || !b.is_small(array) || !b.chance(with_positions))
    return std::nullopt;
  const auto axis = static_cast<std::uint32_t>(b.dice.below(dims.size()));
  const auto first = dims.begin() + axis;
  const Entry* at =
      indices && (!masks || b.coin())
          ? some_indices(b, array, *first)
          : some_mask(b, array, {first, b.chance(mask_of_several_axes) ? dims.end() : first + 1});
  if (at == nullptr) return std::nullopt;
  Positions positions{at->name, axis, dims};
  outline_selection(positions.selected, at->shape, axis);
  if (positions.selected[axis] >= 0) return positions;
  const reference::Plan plan =
      b.plan({op::Slice{.source = array.name, .at = at->name, .axis = axis}});
  if (!plan.source().picks) return std::nullopt;
  positions.selected = plan.source().dims();
  return positions;
}

}  // namespace memspace::generating
