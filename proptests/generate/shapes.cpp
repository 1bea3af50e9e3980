#include "proptests/generate/shapes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "model/offsets.h"
#include "model/reference/traits.h"

namespace memspace::generating {
namespace {

constexpr double unit_extent = 1. / 6, high_rank = 1. / 6, fills_room = 0.5;
constexpr double packed_layout = 0.75, stated_color = 1. / 6, near_miss_order = 0.25;
constexpr double untiled = 0.4, real_tiles = 1. / 3, trivial_tile = 1. / 3, merged_axis = 1. / 8,
                 tail_padding = 1. / 6;
// A tiny array of high rank is mostly axes of length 1, and under real tiles mostly padding.
constexpr double tiny_high_rank = 1. / 16, tiny_fills_room = 0.2, tiny_real_tiles = 1. / 16;
constexpr double row_major_host = 0.4, strided_host = 0.6, dense_strides = 1. / 3, gap = 1. / 3,
                 page_pitch = 1. / 8, zero_stride = 1. / 6, odd_stride = 0.25,
                 reversed_stride = 1. / 3;
// The stride of an axis of length 1 means nothing, and code that tests for density forgets that.
constexpr double odd_unit_stride = 0.7;
// Each shard has to work out its own part of a window that has been moved.
constexpr double clamped_across_shards = 0.5;
constexpr double whole_axis = 0.4, empty_window = 1. / 6, clamped_start = 1. / 6,
                 at_an_end = 1. / 3, stepped = 0.4, backward_step = 0.25;
// A huge array is there for the offsets that outgrow 32 bits.
constexpr double near_32_bits = 0.7, huge_stepped = 0.8;

// Between half of `most` and all of it.
std::int64_t draw_long_extent(Dice& dice, std::int64_t most) {
  const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(most)));
  if (most >= 8 && dice.coin()) return std::min(most, power + dice.any_of({-1, 0, 0, 1}));
  return dice.between(std::min(most, most / 2 + 1), most);
}

// The greatest number whose `degree`th power is at most `number`.
std::int64_t whole_root(std::int64_t number, std::size_t degree) {
  return static_cast<std::int64_t>(std::pow(number + 0.5, 1.0 / static_cast<double>(degree)));
}

// As TPUs have them.
void add_real_tiles(Dice& dice, std::size_t rank, Layout& layout) {
  if (rank < 2) {
    layout.tiles = {Dims{dice.any_of({128, 256})}};
    return;
  }
  layout.tiles = {Dims{dice.any_of({2, 4, 8, 8}), 128}};
  if (dice.coin()) layout.tiles.push_back({dice.any_of({2, 4, 8}), 1});
}

void add_tiles(Dice& dice, std::size_t rank, Layout& layout) {
  const unsigned levels = dice.any_of({0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3});
  for (unsigned level = 0; level < levels; ++level) {
    Dims tile(dice.between(1, std::min<std::int64_t>(3, static_cast<int>(rank) + 1)));
    for (std::int64_t& extent : tile) extent = dice.any_of({1, 1, 2, 2, 2, 2, 3, 3, 4, 4, 5, 8});
    for (std::size_t i = 0; level == 0 && i + 1 < tile.size(); ++i) {
      if (dice.chance(merged_axis)) tile[i] = Layout::merged;
    }
    layout.tiles.push_back(tile);
  }
  if (levels == 0 || dice.chance(tail_padding)) layout.tail_alignment = dice.any_of({2, 3, 8, 16});
}

// Every other element, one more, rows of an aligned pitch, or rows that are pages apart.
std::int64_t widened(Dice& dice, std::int64_t step) {
  const std::int64_t pitch =
      step < 64 && dice.chance(page_pitch) ? dice.any_of({4096, 1 << 16}) : 16;
  return dice.any_of({step * 2, step * 2, step + 1, step + 1, (step / pitch + 1) * pitch});
}

// Dense in some order, then with gaps, reversals and repeats.
Dims draw_strides(Dice& dice, const Profile& profile, const Dims& dims) {
  Dims strides(dims.size());
  const bool dense = !profile.uses(Feature::strided) || dice.chance(dense_strides);
  const Layout order{profile.uses(Feature::permuted) && dice.coin() ? draw_order(dice, dims.size())
                                                                    : Dims{}};
  std::int64_t step = 1;
  for (const std::int64_t axis : reference::dimension_order({Type::u8, dims, order})) {
    if (!dense && dice.chance(gap)) step = widened(dice, step);
    std::int64_t& stride = strides[axis];
    stride = step;
    step *= std::max<std::int64_t>(dims[axis], 1);
    if (dims[axis] <= 1 && dice.chance(odd_unit_stride))
      stride = dice.any_of({0, 0, 1, 1, 1, 7, -1, 1000});
    if (dense) continue;
    if (profile.uses(Feature::zero_strides) && dice.chance(zero_stride)) stride = 0;
    if (profile.uses(Feature::odd_strides) && dice.chance(odd_stride)) stride = dice.between(1, 5);
    if (profile.uses(Feature::negative_strides) && dice.chance(reversed_stride)) stride = -stride;
  }
  return strides;
}

// A position on an axis, likely to be one where 31 or 32 bits of elements or bytes run out.
std::int64_t draw_position(Dice& dice, std::int64_t most) {
  if (most >> 24 != 0 && dice.chance(near_32_bits)) {
    const std::int64_t near =
        (std::int64_t{1} << dice.any_of({28, 29, 30, 31, 31, 32, 32, 32})) + dice.between(-2, 2);
    if (near <= most) return near;
  }
  return dice.chance(at_an_end) ? dice.any_of({std::int64_t{0}, most}) : dice.between(0, most);
}

}  // namespace

std::int64_t draw_extent(Dice& dice, std::int64_t most) {
  if (most > 8 && dice.coin()) {
    // Just under, at and just over a power of two: the two sides of most thresholds.
    const int most_bits = 63 - __builtin_clzll(static_cast<std::uint64_t>(most));
    const std::int64_t power = std::int64_t{1}
                               << dice.between(std::max(2, most_bits - 4), most_bits);
    return std::min(most, power + dice.any_of({-1, 0, 0, 0, 1}));
  }
  if (dice.chance(unit_extent)) return 1;
  return dice.between(std::min<std::int64_t>(2, most),
                      std::min<std::int64_t>(most, dice.any_of({3, 5, 12, 40})));
}

Dims draw_dims(Dice& dice, const Profile& profile) {
  if (profile.uses(Feature::scalar) && dice.coin()) return {};
  std::int64_t room = std::max<std::int64_t>(profile.max_elements, 1);
  Dims dims(dice.chance(room < 128 ? tiny_high_rank : high_rank)
                ? dice.between(5, room < 512 ? 7 : 10)
                : dice.any_of({1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4}));
  // A large case costs too much to be wasted on small arrays.
  const bool full = room > 2000 || dice.chance(room > 24 ? fills_room : tiny_fills_room);
  const bool even = dims.size() > 4 || dice.coin();
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const std::size_t left = dims.size() - axis;
    if (full && (even || left == 1)) {
      dims[axis] = draw_long_extent(dice, whole_root(room, left));
    } else {
      // Leave room for the axes to come.
      const std::int64_t share = full ? whole_root(room, left + 2) : room / (room > 256 ? 16 : 2);
      dims[axis] = draw_extent(dice, left == 1 ? room : std::max<std::int64_t>(share, 1));
    }
    room /= dims[axis];
  }
  dice.shuffle(dims);
  if (profile.uses(Feature::empty) && dice.coin()) dims[dice.below(dims.size())] = 0;
  return dims;
}

Dims draw_permutation(Dice& dice, std::size_t rank) {
  Dims axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  dice.shuffle(axes);
  return axes;
}

Dims draw_order(Dice& dice, std::size_t rank) {
  const Dims order = draw_permutation(dice, rank);
  return std::is_sorted(order.rbegin(), order.rend()) ? Dims{} : order;
}

Layout draw_layout(Dice& dice, const Profile& profile, Type type, const Dims& dims,
                   std::int64_t color) {
  Layout layout;
  if (profile.uses(Feature::permuted)) layout.minor_to_major = draw_order(dice, dims.size());
  if (profile.uses(Feature::packed) && 4 % value_bits(type) == 0 && dice.chance(packed_layout)) {
    layout.element_bits = value_bits(type);
  }
  if (profile.uses(Feature::layout) && dice.chance(stated_color)) layout.color = color;
  if (!profile.uses(Feature::tiles) || dice.chance(untiled)) return layout;
  Layout tiled = layout;
  const bool real = dice.chance(profile.max_elements > 136 ? real_tiles : tiny_real_tiles);
  (real ? add_real_tiles : add_tiles)(dice, dims.size(), tiled);
  const Shape shape{type, dims, tiled};
  const bool modest = size_fits(shape) && byte_size(shape) / byte_width(type) <=
                                              8 * profile.max_elements + (real ? 4096 : 256);
  return modest ? tiled : layout;
}

Layout respell(Dice& dice, const Profile& profile, const Shape& shape) {
  Layout layout = shape.layout;
  layout.color.reset();
  layout.strides.clear();
  Dims order = reference::dimension_order(shape);
  if (order.size() > 1 && dice.coin()) {
    // An axis of length 1 can go anywhere; any other makes a near miss.
    auto moved = std::ranges::find_if(order, [&](auto a) { return shape.dims[a] == 1; });
    if (moved == order.end() && dice.chance(near_miss_order)) moved = order.begin();
    if (moved != order.end()) {
      const std::int64_t axis = *moved;
      order.erase(moved);
      order.insert(order.begin() + dice.below(order.size() + 1), axis);
    }
  }
  if (profile.uses(Feature::tiles) && layout.tiles.empty() && !order.empty() &&
      dice.chance(trivial_tile)) {
    const std::int64_t minor = std::clamp<std::int64_t>(shape.dims[order.front()], 1, 1024);
    layout.tiles.push_back(dice.coin() ? Dims{1, minor}
                                       : Dims{dice.any_of<std::int64_t>({1, 2, minor})});
  }
  layout.minor_to_major = std::is_sorted(order.rbegin(), order.rend()) ? Dims{} : order;
  return layout;
}

Layout draw_host_layout(Dice& dice, const Profile& profile, const Dims& dims) {
  if (dice.chance(row_major_host)) return {};
  if (dice.chance(strided_host)) return {.strides = draw_strides(dice, profile, dims)};
  return profile.uses(Feature::permuted) ? Layout{draw_order(dice, dims.size())} : Layout{};
}

Type draw_twin_type(Dice& dice, Type type) {
  Few<Type> twins;
  for (std::size_t i = 0; i < type_count; ++i) {
    const auto other = static_cast<Type>(i);
    if (other != type && value_bits(other) == value_bits(type)) twins.push_back(other);
  }
  return twins.empty() ? type : dice.pick(twins);
}

Dims draw_window_size(Dice& dice, const Profile& profile, const Dims& dims) {
  const bool large = element_count(dims) > profile.max_elements;
  std::int64_t room = large ? std::min<std::int64_t>(profile.max_elements, 4) : INT64_MAX;
  Dims size;
  for (const std::int64_t extent : dims) {
    const std::int64_t most = std::min(extent, room);
    const bool whole = most == 0 || dice.chance(whole_axis);
    // Among few shapes, half an axis still crosses seams, and can be split again.
    const std::int64_t usual = profile.mesh.empty() ? 1 : (most + 1) / 2;
    size.push_back(whole ? most : profile.fixed_shapes ? usual : dice.between(1, most));
    room /= std::max<std::int64_t>(size.back(), 1);
  }
  if (profile.uses(Feature::empty) && !size.empty() && dice.chance(empty_window)) {
    size[dice.below(size.size())] = 0;
  }
  return size;
}

Window draw_window(Dice& dice, const Profile& profile, const Dims& dims, const Dims& size) {
  Window window{Dims(size.size()), size};
  for (std::size_t axis = 0; axis < std::min(size.size(), dims.size()); ++axis) {
    const std::int64_t last = std::max<std::int64_t>(dims[axis] - size[axis], 0);
    window.start[axis] = draw_position(dice, last);
    if (profile.uses(Feature::clamp) &&
        dice.chance(profile.mesh.empty() ? clamped_start : clamped_across_shards)) {
      window.start[axis] =
          dice.any_of<std::int64_t>({-1, last + 1, last + 1, dims[axis], -dims[axis], -1, 1L << 31,
                                     1L << 32, 1 - (1L << 32), INT64_MAX, -INT64_MAX});
    }
  }
  return window;
}

op::Select draw_selection(Dice& dice, const Profile& profile, const Dims& dims, const Dims& size) {
  op::Select select{Dims(size.size()), size, Dims(size.size(), 1)};
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    if (size[axis] == 0) {
      select.start[axis] = draw_position(dice, dims[axis]);
      continue;
    }
    const std::int64_t gaps = size[axis] - 1;
    const std::int64_t longest = gaps == 0 ? dims[axis] + 1 : (dims[axis] - 1) / gaps;
    std::int64_t& step = select.step[axis];
    if (profile.uses(Feature::strided) && longest > 1 &&
        dice.chance(longest >> 24 != 0 ? huge_stepped : stepped)) {
      step = std::max<std::int64_t>(2, draw_position(dice, longest));
    }
    select.start[axis] = draw_position(dice, dims[axis] - 1 - gaps * step);
    if (profile.uses(Feature::negative_strides) && dice.chance(backward_step)) {
      select.start[axis] += gaps * step;
      step = -step;
    }
  }
  return select;
}

}  // namespace memspace::generating
