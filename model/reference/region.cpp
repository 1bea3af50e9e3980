#include "model/reference/region.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "model/reference/footprint.h"

namespace memspace::reference {
namespace {

constexpr std::int64_t most_elements_to_visit = 1 << 20;

std::vector<std::int64_t> sorted_first_bytes(const Region& region) {
  std::vector<std::int64_t> bytes;
  region.for_each([&](Position position) { bytes.push_back(position.byte); });
  std::sort(bytes.begin(), bytes.end());
  return bytes;
}

// Whether elements share a byte only if they have the same index.
bool have_one_grid(const Entry& a, const Entry& b) {
  return a.shape.layout.strides.empty() && element_bits(a.shape) >= 8 &&
         (&a == &b || (a.offset == b.offset && a.shape == b.shape));
}

bool windows_meet(const Window& a, const Window& b) {
  for (std::size_t axis = 0; axis < a.start.size(); ++axis) {
    if (std::max(a.start[axis], b.start[axis]) >=
        std::min(a.start[axis] + a.size[axis], b.start[axis] + b.size[axis]))
      return false;
  }
  return true;
}

}  // namespace

Position position_of(const Entry& array, const Dims& index) {
  const std::int64_t offset = element_offset(array.shape, index);
  const int bits = element_bits(array.shape);
  if (bits >= 8) return {array.offset + offset * (bits / 8), 0};
  const int per_byte = 8 / bits;
  return {array.offset + offset / per_byte, static_cast<int>(offset % per_byte) * bits};
}

Dims Region::picked(Dims index) const {
  const Dims& chosen = picks->indices[index[picks->axis]];
  index.insert(index.erase(index.begin() + static_cast<int>(picks->axis)), chosen.begin(),
               chosen.end());
  return index;
}

std::int64_t first_byte(const Entry& array) {
  return array.offset + lowest_offset(array.shape) * byte_width(array.shape.type);
}

bool share_a_byte(const Region& a, const Region& b) {
  if (a.array->storage != b.array->storage || a.count() == 0 || b.count() == 0) return false;
  if (!a.picks && !b.picks && have_one_grid(*a.array, *b.array))
    return !a.window || !b.window || windows_meet(*a.window, *b.window);
  const std::int64_t a_first = first_byte(*a.array);
  const std::int64_t b_first = first_byte(*b.array);
  if (a_first + byte_size(a.array->shape) <= b_first) return false;
  if (b_first + byte_size(b.array->shape) <= a_first) return false;
  return meet(footprint_of(a), footprint_of(b));
}

SelfOverlap self_overlap(const Region& region) {
  const Dims& strides = region.array->shape.layout.strides;
  if (strides.empty() || region.count() == 0) return SelfOverlap::none;
  boost::container::small_vector<std::pair<std::int64_t, std::int64_t>, 5> axes;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (region.dims()[axis] > 1) axes.emplace_back(std::abs(strides[axis]), region.dims()[axis]);
  }
  std::sort(axes.begin(), axes.end());
  std::int64_t covered = 0;
  bool nested = true;
  for (const auto& [stride, extent] : axes) {
    if (stride == 0) return SelfOverlap::certain;
    nested = nested && stride > covered;
    covered += stride * (extent - 1);
  }
  if (nested) return SelfOverlap::none;
  if (region.count() > most_elements_to_visit) return SelfOverlap::interleaved;
  const std::vector<std::int64_t> bytes = sorted_first_bytes(region);
  const bool repeats = std::adjacent_find(bytes.begin(), bytes.end()) != bytes.end();
  return repeats ? SelfOverlap::certain : SelfOverlap::interleaved;
}

}  // namespace memspace::reference
