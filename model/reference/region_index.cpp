#include "model/reference/region_index.h"

// Boost.Geometry 1.74 includes headers that Boost itself has deprecated.
#define BOOST_ALLOW_DEPRECATED_HEADERS
#include <boost/geometry/algorithms/comparable_distance.hpp>
#include <boost/geometry/algorithms/covered_by.hpp>
#include <boost/geometry/algorithms/equals.hpp>
#include <boost/geometry/algorithms/intersects.hpp>
#include <boost/geometry/index/rtree.hpp>
#include <boost/geometry/strategies/strategies.hpp>

#include <algorithm>

#include "model/reference/footprint.h"

namespace memspace::reference {
namespace {

namespace geometry = boost::geometry;
using Corner = geometry::model::point<double, 2, geometry::cs::cartesian>;
using Bounds = geometry::model::box<Corner>;
using Item = std::pair<Bounds, std::int32_t>;

// One side is the span of its bytes. The other is their span modulo the pitch, which tells apart
// columns, whose spans all meet. Rounding to double keeps bounds that meet meeting.
Bounds bounds_of(const Region& region, std::uint64_t pitch) {
  std::uint64_t first = UINT64_MAX, last = 0, left = UINT64_MAX, right = 0;
  for (const Lattice& lattice : footprint_of(region)) {
    const auto start = static_cast<std::uint64_t>(lattice.first);
    first = std::min(first, start);
    last = std::max(last, static_cast<std::uint64_t>(lattice.last()));
    std::uint64_t end = start % pitch;
    for (const auto& [stride, most] : lattice.steps) end += stride % pitch * most;
    left = std::min(left, end < pitch ? start % pitch : 0);
    right = std::max(right, std::min(end, pitch - 1));
  }
  return {{static_cast<double>(first), static_cast<double>(left)},
          {static_cast<double>(last) + 0.5, static_cast<double>(right) + 0.5}};
}

// The library compares bounds loosely, and an id is enough.
struct SameId {
  bool operator()(const Item& a, const Item& b) const { return a.second == b.second; }
};

}  // namespace

struct RegionIndex::Tree {
  geometry::index::rtree<Item, geometry::index::linear<16>, geometry::index::indexable<Item>,
                         SameId>
      items;
};

RegionIndex::RegionIndex(const Region& typical) : tree_{std::make_unique<Tree>()} {
  for (const Lattice& lattice : footprint_of(typical)) {
    for (const Lattice::Step& step : lattice.steps) {
      if (step.stride > 1) pitch_ = std::min(pitch_, step.stride);
    }
  }
}

RegionIndex::~RegionIndex() = default;

void RegionIndex::insert(const Region& region, std::int32_t id) {
  if (region.count() > 0) tree_->items.insert({bounds_of(region, pitch_), id});
}

void RegionIndex::erase(const Region& region, std::int32_t id) {
  if (region.count() > 0) tree_->items.remove({bounds_of(region, pitch_), id});
}

std::vector<std::int32_t> RegionIndex::near(const Region& region) const {
  std::vector<Item> items;
  if (region.count() > 0)
    tree_->items.query(geometry::index::intersects(bounds_of(region, pitch_)),
                       std::back_inserter(items));
  std::vector<std::int32_t> ids(items.size());
  std::ranges::transform(items, ids.begin(), &Item::second);
  return ids;
}

}  // namespace memspace::reference
