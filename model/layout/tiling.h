// The steps that turn an array's axes into the axes of its storage.
#pragma once

#include <memspace/shape.h>

#include <algorithm>
#include <functional>

namespace memspace::layout {

inline bool is_empty(const Dims& dims) { return std::ranges::find(dims, 0) != dims.end(); }

inline bool is_row_major(const Dims& minor_to_major) {
  return std::is_sorted(minor_to_major.begin(), minor_to_major.end(), std::greater{});
}

// The axis that is `place` steps from the most major.
inline std::size_t axis_at(const Shape& shape, std::size_t place) {
  const Dims& order = shape.layout.minor_to_major;
  return order.empty() ? place : static_cast<std::size_t>(order[order.size() - 1 - place]);
}

// An axis of the storage, and where an element is along it. Index is a number, or anything else
// that can be scaled, added and divided.
template <typename Index>
struct Axis {
  std::int64_t extent = 1;
  Index index{};
};

// Major to minor.
template <typename Index>
using Axes = boost::container::small_vector<Axis<Index>, 16>;

template <typename Index>
Axis<Index> merge(const Axis<Index>& major, const Axis<Index>& minor) {
  return {major.extent * minor.extent, major.index * minor.extent + minor.index};
}

// Replaces the trailing axes by those that count tiles, then those within a tile. No extent is 0.
template <typename Index>
void apply_tile(Axes<Index>& axes, const Dims& tile) {
  while (axes.size() < tile.size()) axes.insert(axes.begin(), Axis<Index>{});
  const std::size_t first = axes.size() - tile.size();
  std::size_t counted = first;
  Axes<Index> within;
  Axis<Index> axis;
  for (std::size_t i = 0; i < tile.size(); ++i) {
    axis = merge(axis, axes[first + i]);
    if (tile[i] == Layout::merged) continue;
    axes[counted++] = {(axis.extent - 1) / tile[i] + 1, axis.index / tile[i]};
    within.push_back({tile[i], axis.index % tile[i]});
    axis = {};
  }
  axes.resize(counted);
  for (Axis<Index>& inner : within) axes.push_back(std::move(inner));
}

// The offset of the element whose index on each axis is index_on(axis), for a shape with no
// strides.
template <typename Index, typename IndexOn>
Index tiled_offset(const Shape& shape, const IndexOn& index_on) {
  Axes<Index> axes;
  for (std::size_t place = 0; place < shape.rank(); ++place) {
    const std::size_t axis = axis_at(shape, place);
    axes.push_back({shape.dims[axis], index_on(axis)});
  }
  for (const Dims& tile : shape.layout.tiles) apply_tile(axes, tile);
  Axis<Index> whole;
  for (const Axis<Index>& axis : axes) whole = merge(whole, axis);
  return whole.index;
}

// The elements that the array spans, with its padding and gaps. The shape's size fits.
std::int64_t padded_count(const Shape& shape);

}  // namespace memspace::layout
