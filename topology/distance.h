// Which of several spaces is the nearest.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "topology/routes.h"

namespace memspace::topo {

// The seconds that a copy takes, and then the links that it crosses, each of which it may have to
// share. Without a route or a speed, the seconds are infinite.
using Distance = std::pair<double, std::size_t>;

inline Distance distance(const Topology& topology, SpaceId from, SpaceId to,
                         std::uint64_t bytes = 1 << 20) {
  if (from == to) return {0, 0};
  Router& router = *topology.graph().router;
  if (router.candidates(from, to).empty()) return {HUGE_VAL, SIZE_MAX};
  const Path& path = router.fastest(from, to, bytes);
  std::size_t links = 0;
  for (const Leg& leg : path.legs) links += std::max<std::size_t>(leg.hops.size(), 1);
  return {path.seconds(bytes).value_or(HUGE_VAL), links};
}

}  // namespace memspace::topo
