// For the tests of shared bandwidth.
#pragma once

#include "topology/sharing.h"

namespace memspace::topo {

using Flows = std::vector<std::pair<const Path*, double>>;  // with their bytes

// When each transfer ends, if all start at once.
inline std::vector<double> finishing_times(LinkSharing& sharing, const Flows& flows) {
  std::vector<double> times;
  for (const auto& [path, bytes] : flows) {
    sharing.start(0, *path, bytes, times.size());
    times.push_back(-1);
  }
  while (const auto now = sharing.next_finish()) {
    std::vector<std::size_t> ended;
    sharing.finish_next(ended);
    for (const std::size_t tag : ended) times[tag] = *now;
  }
  return times;
}

inline std::vector<double> finishing_times(const Topology& topology, const Flows& flows) {
  LinkSharing sharing{topology.graph()};
  return finishing_times(sharing, flows);
}

}  // namespace memspace::topo
