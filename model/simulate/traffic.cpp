#include "model/simulate/traffic.h"

#include <algorithm>
#include <cmath>

#include "topology/graph.h"

namespace memspace::simulate {
namespace {

using reference::Region;

std::uint64_t bytes_in(const Region& region) {
  const auto count = static_cast<std::uint64_t>(region.count());
  const auto bits = static_cast<std::uint64_t>(element_bits(region.array->shape));
  std::uint64_t bytes = 0;
  if (__builtin_mul_overflow(count / 8, bits, &bytes)) return UINT64_MAX;  // a huge broadcast
  return bytes + (count % 8 * bits + 7) / 8;
}

// Tiles are not counted as gaps, and each position of an `at=` is taken to be apart from the
// others.
std::uint64_t rows_in(const Region& region) {
  if (region.count() == 0) return 1;
  const Shape& shape = region.array->shape;
  Dims size = region.dims();
  std::int64_t rows = 1;
  if (region.picks) {
    const auto axis = size.begin() + static_cast<int>(region.picks->axis);
    rows = *axis;
    size.insert(size.erase(axis), shape.rank() + 1 - region.dims().size(), 1);
  }
  const Dims strides = strides_of(shape);
  boost::container::small_vector<std::pair<std::int64_t, std::int64_t>, 5> axes;
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    if (size[axis] > 1 && strides[axis] != 0)
      axes.emplace_back(std::abs(strides[axis]), size[axis]);
  }
  std::sort(axes.begin(), axes.end());
  std::int64_t length = 1;
  for (const auto& [stride, extent] : axes) (stride == length ? length : rows) *= extent;
  return static_cast<std::uint64_t>(rows);
}

}  // namespace

Traffic traffic_of_read(const Region& source) { return {bytes_in(source), rows_in(source)}; }

Traffic traffic_of_copy(const Region& source, const Shape& whole_target) {
  Traffic traffic = traffic_of_read(source);
  if (!is_plain(whole_target) && whole_target.type == source.array->shape.type &&
      whole_target.dims == source.dims()) {
    traffic.bytes = static_cast<std::uint64_t>(byte_size(whole_target));
  }
  return traffic;
}

Traffic traffic_of_copy(const Region& source, const Region& target) {
  Traffic traffic = traffic_of_copy(source, target.array->shape);
  traffic.rows = std::max(traffic.rows, rows_in(target));
  return traffic;
}

Traffic traffic_of_fill(const Region& target, const Topology& topology) {
  const Space& memory = topology.space(topology.memory_of(target.array->space));
  const double share = topo::copy_rate(memory).value_or(1) / topo::write_rate(memory).value_or(2);
  const double bytes = std::ceil(static_cast<double>(bytes_in(target)) * share);
  return {static_cast<std::uint64_t>(std::min(bytes, 0x1p63)), rows_in(target)};
}

}  // namespace memspace::simulate
