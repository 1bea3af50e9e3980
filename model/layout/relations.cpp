#include "model/layout/relations.h"

#include "model/layout/tiling.h"
#include "model/offsets.h"

namespace memspace::layout {
namespace {

bool same_attributes(const Layout& a, const Layout& b) {
  return same_order(a, b) && a.tiles == b.tiles && a.tail_alignment == b.tail_alignment &&
         a.element_bits == b.element_bits && a.strides == b.strides;
}

// For shapes with no tiles.
bool same_steps(const Shape& a, const Shape& b) {
  const Dims steps_a = strides_of(a), steps_b = strides_of(b);
  for (std::size_t axis = 0; axis < a.rank(); ++axis) {
    if (a.dims[axis] > 1 && steps_a[axis] != steps_b[axis]) return false;
  }
  return true;
}

Window whole_of(const Shape& shape) { return {Dims(shape.rank(), 0), shape.dims}; }

}  // namespace

bool same_order(const Layout& a, const Layout& b) {
  return a.minor_to_major == b.minor_to_major ||
         (is_row_major(a.minor_to_major) && is_row_major(b.minor_to_major));
}

bool identical_but_for_space(const Shape& a, const Shape& b) {
  return a.type == b.type && a.dims == b.dims && same_attributes(a.layout, b.layout);
}

bool identical(const Shape& a, const Shape& b) {
  return identical_but_for_space(a, b) && a.layout.color.value_or(0) == b.layout.color.value_or(0);
}

std::optional<Dims> first_difference(const Shape& a, const Shape& b) {
  Window box = whole_of(a);
  if (is_empty(a.dims) || !offsets_differ(a, b, box)) return std::nullopt;
  // Halves the box, keeping the first half that holds a difference.
  for (std::size_t axis = 0; axis < a.rank(); ++axis) {
    while (box.size[axis] > 1) {
      const std::int64_t size = box.size[axis];
      box.size[axis] = size / 2;
      if (offsets_differ(a, b, box)) continue;
      box.start[axis] += size / 2;
      box.size[axis] = size - size / 2;
    }
  }
  return box.start;
}

}  // namespace memspace::layout

namespace memspace {

bool equivalent(const Shape& a, const Shape& b) {
  if (a.dims != b.dims || element_bits(a) != element_bits(b)) return false;
  if (layout::same_attributes(a.layout, b.layout) || layout::is_empty(a.dims)) return true;
  if (byte_size(a) != byte_size(b)) return false;
  if (a.layout.tiles.empty() && b.layout.tiles.empty()) return layout::same_steps(a, b);
  return !layout::offsets_differ(a, b, layout::whole_of(a));
}

}  // namespace memspace
