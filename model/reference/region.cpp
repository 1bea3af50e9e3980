#include "model/reference/region.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace memspace::reference {
namespace {

constexpr std::int64_t most_elements_to_visit = 1 << 20;

std::vector<std::int64_t> sorted_first_bytes(const Region& region) {
  std::vector<std::int64_t> bytes;
  region.for_each([&](Position position) { bytes.push_back(position.byte); });
  std::sort(bytes.begin(), bytes.end());
  return bytes;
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
  const std::int64_t a_first = first_byte(*a.array);
  const std::int64_t b_first = first_byte(*b.array);
  if (a_first + byte_size(a.array->shape) <= b_first) return false;
  if (b_first + byte_size(b.array->shape) <= a_first) return false;
  if (std::max(a.count(), b.count()) > most_elements_to_visit) return true;

  const std::vector<std::int64_t> a_bytes = sorted_first_bytes(a);
  const int a_width = byte_width(a.array->shape.type);
  const int b_width = byte_width(b.array->shape.type);
  bool shared = false;
  b.for_each([&](Position position) {
    const auto next = std::upper_bound(a_bytes.begin(), a_bytes.end(), position.byte - a_width);
    shared = shared || (next != a_bytes.end() && *next < position.byte + b_width);
  });
  return shared;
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
