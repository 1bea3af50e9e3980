#include "model/reference/traits.h"

#include <algorithm>
#include <cstdlib>

namespace memspace::reference {
namespace {

void add_stride_traits(Features& traits, const Shape& shape) {
  const Dims& strides = shape.layout.strides;
  std::int64_t dense_step = 1;
  std::int64_t covered = 0;
  std::int64_t previous_axis = static_cast<std::int64_t>(shape.rank());
  bool dense = true;
  bool row_major = true;
  for (const std::int64_t axis : dimension_order(shape)) {
    const std::int64_t extent = shape.dims[axis];
    const std::int64_t stride = strides[axis];
    if (extent == 1) continue;
    dense = dense && stride == dense_step;
    row_major = row_major && axis < previous_axis;
    add(traits, Feature::zero_strides, std::abs(stride) <= covered);
    add(traits, Feature::odd_strides, stride != 0 && std::abs(stride) <= covered);
    covered += std::abs(stride) * (extent - 1);
    dense_step *= extent;
    previous_axis = axis;
  }
  add(traits, Feature::strided, !dense);
  add(traits, Feature::permuted, dense && !row_major);
}

// The order of those axes that are longer than 1 in both shapes.
Dims order_of_long_axes(const Shape& shape, const Shape& other) {
  Dims order;
  for (const std::int64_t axis : dimension_order(shape)) {
    if (shape.dims[axis] > 1 && other.dims[axis] > 1) order.push_back(axis);
  }
  return order;
}

bool order_is_open(const Shape& shape) {
  return element_count(shape.dims) == 0 || has(traits_of(shape), Feature::zero_strides);
}

std::uint64_t greatest_magnitude(const Dims& numbers) {
  std::uint64_t greatest = 0;
  for (const std::int64_t number : numbers) {
    const auto bits = static_cast<std::uint64_t>(number);
    greatest = std::max(greatest, number < 0 ? -bits : bits);
  }
  return greatest;
}

// Without strides of its own it is the major axis's, in a dense array with no tiles.
std::uint64_t greatest_stride(const Shape& shape) {
  if (!shape.layout.strides.empty()) return greatest_magnitude(shape.layout.strides);
  const Dims order = dimension_order(shape);
  std::uint64_t stride = order.empty() ? 0 : 1;
  for (std::size_t i = 0; i + 1 < order.size(); ++i) {
    const std::uint64_t extent = std::max<std::int64_t>(shape.dims[order[i]], 1);
    if (__builtin_mul_overflow(stride, extent, &stride)) return UINT64_MAX;
  }
  return stride;
}

}  // namespace

std::uint64_t measure(const Shape& shape, Limit limit) {
  switch (limit) {
    case Limit::rank:
      return shape.rank();
    case Limit::elements:
      return element_count(shape.dims);
    case Limit::bytes:
      return byte_size(shape);
    case Limit::extent:
      return greatest_magnitude(shape.dims);
    case Limit::stride:
      return greatest_stride(shape);
  }
  return 0;
}

Features inherited_from(const Features& traits) {
  using enum Feature;
  Features inherited;
  for (const Feature trait : {readonly, true_bytes, lazy_conj, lazy_neg})
    add(inherited, trait, has(traits, trait));
  return inherited;
}

Features traits_of(const Shape& shape) {
  const Layout& layout = shape.layout;
  const bool empty = element_count(shape.dims) == 0;
  Features traits;
  add(traits, Feature::empty, empty);
  add(traits, Feature::scalar, shape.rank() == 0);
  add(traits, Feature::tiles, !layout.tiles.empty() || layout.tail_alignment > 1);
  add(traits, Feature::packed, layout.element_bits != 0 && layout.element_bits < 8);
  add(traits, Feature::permuted,
      !std::is_sorted(layout.minor_to_major.rbegin(), layout.minor_to_major.rend()));
  // A library that has no negative strides refuses them on idle axes too.
  add(traits, Feature::negative_strides,
      std::ranges::any_of(layout.strides, [](std::int64_t stride) { return stride < 0; }));
  if (!layout.strides.empty() && !empty) add_stride_traits(traits, shape);
  return traits;
}

bool has_usable_element_size(const Shape& shape) {
  const int bits = shape.layout.element_bits;
  return bits == 0 || bits == 8 * byte_width(shape.type) ||
         (bits == value_bits(shape.type) && 8 % bits == 0);
}

Dims dimension_order(const Shape& shape) {
  if (!shape.layout.minor_to_major.empty()) return shape.layout.minor_to_major;
  Dims order;
  for (std::size_t axis = shape.rank(); axis-- > 0;) order.push_back(static_cast<int>(axis));
  const Dims& strides = shape.layout.strides;
  if (!strides.empty()) {
    std::sort(order.begin(), order.end(), [&](std::int64_t a, std::int64_t b) {
      return std::pair{std::abs(strides[a]), b} < std::pair{std::abs(strides[b]), a};
    });
  }
  return order;
}

Agreement same_order_and_size(const Shape& a, const Shape& b) {
  if (element_bits(a) != element_bits(b)) return Agreement::no;
  const bool strides = !a.layout.strides.empty() || !b.layout.strides.empty();
  if (!strides && dimension_order(a) == dimension_order(b)) return Agreement::yes;
  if (order_is_open(a) || order_is_open(b)) return Agreement::moot;
  if (order_of_long_axes(a, b) != order_of_long_axes(b, a)) return Agreement::no;
  return dimension_order(a) == dimension_order(b) ? Agreement::yes : Agreement::moot;
}

}  // namespace memspace::reference
