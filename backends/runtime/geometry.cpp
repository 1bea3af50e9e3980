#include "backends/runtime/geometry.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "backends/runtime/refusal.h"

namespace memspace::runtime {
namespace {

Dims row_major_order(std::size_t rank) {
  Dims order(rank);
  for (std::size_t i = 0; i < rank; ++i) order[i] = static_cast<std::int64_t>(rank - 1 - i);
  return order;
}

// Axes that tie stay in row-major order.
Dims order_by_magnitude(const Dims& steps) {
  Dims order = row_major_order(steps.size());
  std::ranges::sort(order, [&](std::int64_t a, std::int64_t b) {
    return std::pair{std::abs(steps[a]), b} < std::pair{std::abs(steps[b]), a};
  });
  return order;
}

bool dense_in_order(const Dims& dims, const Dims& steps, const Dims& order) {
  std::int64_t next = 1;
  for (const std::int64_t axis : order) {
    if (dims[axis] > 1 && steps[axis] != next) return false;
    if (__builtin_mul_overflow(next, dims[axis], &next)) return false;
  }
  return true;
}

bool well_formed_tile(const Dims& tile) {
  const auto valid = [](std::int64_t extent) { return extent > 0 || extent == Layout::merged; };
  return !tile.empty() && tile.back() > 0 && std::ranges::all_of(tile, valid);
}

}  // namespace

bool is_empty(const Dims& dims) { return std::ranges::find(dims, 0) != dims.end(); }

bool is_permutation(const Dims& axes, std::size_t rank) {
  return std::ranges::is_permutation(axes, row_major_order(rank));
}

void check_shape(const Shape& shape) {
  const Layout& layout = shape.layout;
  for (const std::int64_t extent : shape.dims) require(extent >= 0, "an extent is negative");
  require(layout.minor_to_major.empty() || is_permutation(layout.minor_to_major, shape.rank()),
          "the layout's order is not a permutation of the array's axes");
  require(layout.strides.empty() || layout.strides.size() == shape.rank(),
          "the array needs one stride for each axis");
  require(std::ranges::all_of(layout.tiles, well_formed_tile) && layout.tail_alignment > 0 &&
              layout.element_bits >= 0,
          "the layout is malformed");
  require(size_fits(shape), "the array's size does not fit in 63 bits");
}

Dims steps_of(const Shape& shape) {
  if (!shape.layout.strides.empty()) return shape.layout.strides;
  const Dims& order = shape.layout.minor_to_major;
  Dims steps(shape.rank());
  std::int64_t next = 1;
  for (std::size_t i = 0; i < shape.rank(); ++i) {
    const auto axis = order.empty() ? shape.rank() - 1 - i : static_cast<std::size_t>(order[i]);
    steps[axis] = next;
    // Only an empty array can overflow, and its steps lead nowhere.
    if (__builtin_mul_overflow(next, std::max<std::int64_t>(shape.dims[axis], 1), &next)) next = 0;
  }
  return steps;
}

Dims order_of(const Shape& shape) {
  if (!shape.layout.strides.empty()) return order_by_magnitude(shape.layout.strides);
  if (!shape.layout.minor_to_major.empty()) return shape.layout.minor_to_major;
  return row_major_order(shape.rank());
}

std::int64_t bytes_below(const Shape& shape) {
  if (is_empty(shape.dims)) return 0;
  std::int64_t elements = 0;
  for (std::size_t axis = 0; axis < shape.layout.strides.size(); ++axis) {
    elements -= std::min<std::int64_t>(shape.layout.strides[axis] * (shape.dims[axis] - 1), 0);
  }
  return elements * byte_width(shape.type);
}

Shape dense_shape(Type type, const Dims& dims, Dims minor_to_major) {
  Shape shape{type, dims};
  if (!std::is_sorted(minor_to_major.rbegin(), minor_to_major.rend())) {
    shape.layout.minor_to_major = std::move(minor_to_major);
  }
  return shape;
}

Shape strided_shape(Type type, const Dims& dims, const Dims& steps) {
  // An axis of length 1 may have any step; none is kept that could overflow later.
  Dims kept = steps;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) kept[axis] = 0;
  }
  if (dense_in_order(dims, kept, row_major_order(dims.size()))) return {type, dims};
  Dims order = order_by_magnitude(kept);
  if (is_empty(dims) || dense_in_order(dims, kept, order)) {
    return dense_shape(type, dims, std::move(order));
  }
  return {type, dims, {.strides = std::move(kept)}};
}

bool same_order_and_size(const Shape& a, const Shape& b) {
  const auto long_axes = [&](const Shape& shape) {
    Dims order = order_of(shape);
    const auto is_short = [&](std::int64_t axis) { return a.dims[axis] < 2 || b.dims[axis] < 2; };
    order.erase(std::remove_if(order.begin(), order.end(), is_short), order.end());
    return order;
  };
  return element_bits(a) == element_bits(b) && long_axes(a) == long_axes(b);
}

bool may_overlap_itself(const Shape& shape, const Dims& size) {
  const Dims& steps = shape.layout.strides;
  if (steps.empty() || is_empty(size)) return false;
  std::int64_t reach = 0;
  for (const std::int64_t axis : order_by_magnitude(steps)) {
    if (size[axis] == 1) continue;
    if (std::abs(steps[axis]) <= reach) return true;
    reach += std::abs(steps[axis]) * (size[axis] - 1);
  }
  return false;
}

Dims clamped_start(const Dims& dims, const Dims& start, const Dims& size) {
  require(start.size() == dims.size() && size.size() == dims.size(),
          "the window's rank is not the array's");
  Dims clamped(dims.size());
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    require(size[axis] >= 0 && size[axis] <= dims[axis], "the window is larger than its array");
    clamped[axis] = std::clamp<std::int64_t>(start[axis], 0, dims[axis] - size[axis]);
  }
  return clamped;
}

}  // namespace memspace::runtime
