// Repeats a measurement on a topology, by the routes and the link sharing that `simulate` uses.
#pragma once

#include "topology/measured/measurement.h"
#include "topology/path.h"

namespace memspace::topo {

// A transfer between spaces. Processors that load have no target, and those that store no source:
// the space of their node stands there, and is not accessed.
struct Passage {
  SpaceId from{};
  SpaceId to{};
  bool reads = true;
  bool writes = true;
  auto operator<=>(const Passage&) const = default;
};

struct Experiment {
  const Measurement* measurement = nullptr;
  std::vector<Passage> passages;  // the timed ones, then the others
  bool staged = false;            // its ends have no direct route

  // What each transfer gets, if all get the same. For a rate only.
  double rate_of_each() const;
  // Whether the time to start a copy is much of it.
  bool shows_overhead() const;
};

// The default space of each GPU, by the number that tools give it.
std::map<int, SpaceId> gpu_spaces(const Topology& topology);

// Throws InputError if the topology lacks one of its places, or a route between them.
Experiment experiment_on(const Topology& topology, const Measurement& measurement);

class Predictor {
 public:
  enum class Routes : std::uint8_t { fastest, direct_if_any };

  explicit Predictor(Description description, Routes routes = Routes::fastest);

  const Topology::Graph& graph() const { return topology_.graph(); }
  const Path& path(const Experiment& experiment, const Passage& passage);
  // In the measurement's unit. Nothing if the topology states too little.
  std::optional<double> predict(const Experiment& experiment);

 private:
  const Topology::Graph& graph_for(const Experiment& experiment);
  std::optional<double> predict_rate(const Experiment& experiment);

  Topology topology_;
  Routes routes_;
  std::optional<Topology> without_peers_;
  std::map<std::tuple<Passage, std::uint64_t, bool>, Path> paths_;
};

}  // namespace memspace::topo
