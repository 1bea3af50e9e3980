#include "topology/calibrate/experiment.h"

#include <fmt/core.h>

#include <algorithm>

#include "topology/import/smi_matrix.h"
#include "topology/routes.h"
#include "topology/sharing.h"
#include "topology/support/words.h"

namespace memspace::topo {
namespace {

// By the numbers in their names, if every one is named such as gpu3; else in order.
std::map<int, SpaceId> by_number(const char* stem,
                                 const std::vector<std::pair<std::string, SpaceId>>& parts) {
  std::map<int, SpaceId> named, in_order;
  for (const auto& [name, space] : parts) {
    if (const auto number = number_after(stem, lower_case(name))) named[*number] = space;
    in_order.emplace(in_order.size(), space);
  }
  return named.size() == parts.size() ? named : in_order;
}

class PlaceFinder {
 public:
  PlaceFinder(const Topology& topology, const Measurement& measurement)
      : topology_{topology}, measurement_{measurement}, gpus_{gpu_spaces(topology)} {}

  Passage passage(const Transfer& transfer) const {
    const Passage passage{space_of(transfer.from), space_of(transfer.to),
                          transfer.from.sort != Place::Sort::cores,
                          transfer.to.sort != Place::Sort::cores};
    if (topology_.graph().router->candidates(passage.from, passage.to).empty()) {
      fail(fmt::format("route from {} to {}", topology_.space(passage.from).name,
                       topology_.space(passage.to).name));
    }
    return passage;
  }

 private:
  [[noreturn]] void fail(const std::string& lacking) const {
    throw InputError{measurement_.file, measurement_.line,
                     fmt::format("the topology '{}' has no {}; give the topology of the machine "
                                 "that was measured, or use topo import on this file",
                                 topology_.name(), lacking)};
  }

  template <typename Wanted>
  std::vector<SpaceId> spaces_where(Wanted wanted) const {
    std::vector<SpaceId> found;
    for (std::uint32_t i = 0; i < topology_.spaces().size(); ++i) {
      if (wanted(SpaceId{i}, topology_.spaces()[i])) found.push_back(SpaceId{i});
    }
    return found;
  }

  SpaceId node(int number) const {
    std::vector<std::pair<std::string, SpaceId>> memories;
    for (const SpaceId id : spaces_where(
             [](SpaceId, const Space& space) { return is_host(space.kind) && !space.backed_by; }))
      memories.emplace_back(topology_.space(id).name, id);
    const auto nodes = by_number("ram", memories);
    if (!nodes.contains(number)) fail(fmt::format("host memory for NUMA node {}", number));
    return nodes.at(number);
  }

  // The one fewest links away; of the kind if there is one.
  SpaceId host_near(SpaceId gpu, SpaceKind kind) const {
    const auto hosts = spaces_where([](SpaceId, const Space& one) { return is_host(one.kind); });
    if (hosts.empty()) fail("host memory");
    return *std::ranges::min_element(hosts, {}, [&](SpaceId host) {
      std::size_t least = SIZE_MAX;
      for (const Path& path : topology_.graph().router->candidates(gpu, host)) {
        std::size_t hops = 0;
        for (const Leg& leg : path.legs) hops += leg.hops.size();
        least = std::min(least, hops);
      }
      return std::pair{topology_.space(host).kind != kind, least};
    });
  }

  SpaceId space_of(const Place& place) const {
    if (place.names_a_node()) {
      const SpaceId memory = node(place.number);
      const auto faces = spaces_where([&](SpaceId id, const Space& space) {
        return space.kind == SpaceKind::pinned_host && topology_.memory_of(id) == memory;
      });
      return place.sort == Place::Sort::pinned_on_node && !faces.empty() ? faces.front() : memory;
    }
    if (!gpus_.contains(place.number)) fail(fmt::format("GPU {}", place.number));
    const SpaceId gpu = gpus_.at(place.number);
    if (place.sort == Place::Sort::gpu) return gpu;
    return host_near(gpu, place.sort == Place::Sort::pinned_near_gpu ? SpaceKind::pinned_host
                                                                     : SpaceKind::unpinned_host);
  }

  const Topology& topology_;
  const Measurement& measurement_;
  std::map<int, SpaceId> gpus_;
};

// Takes from a copy's path the access that loads, or stores, do not make.
void drop_one_end(const Topology::Graph& graph, const Passage& passage, Path& path) {
  const auto unused = static_cast<ResourceId>(passage.reads ? passage.to : passage.from);
  if (passage.from != passage.to) {
    std::erase_if(path.uses, [&](const Use& use) { return use.resource == unused; });
  } else {
    for (Use& use : path.uses) use = {use.resource, 1, passage.reads ? 1 : use.times - 1};
  }
  path.latency = 0;
  for (const Leg& leg : path.legs) {
    for (const Hop& hop : leg.hops) path.latency += graph.links[hop.link].latency;
  }
}

}  // namespace

double Experiment::rate_of_each() const {
  return measurement->value / measurement->counts / static_cast<double>(measurement->timed.size());
}

bool Experiment::shows_overhead() const {
  constexpr std::uint64_t small_copy = 1 << 20;
  return measurement->quantity != Measurement::Quantity::load_seconds &&
         measurement->bytes <= small_copy;
}

std::map<int, SpaceId> gpu_spaces(const Topology& topology) {
  std::vector<std::pair<std::string, SpaceId>> gpus;
  for (const Device& device : topology.devices()) {
    if (device.kind == "gpu") gpus.emplace_back(device.name, device.default_space);
  }
  return by_number("gpu", gpus);
}

Experiment experiment_on(const Topology& topology, const Measurement& measurement) {
  const PlaceFinder places{topology, measurement};
  Experiment experiment{.measurement = &measurement};
  for (const auto* transfers : {&measurement.timed, &measurement.beside}) {
    for (const Transfer& transfer : *transfers)
      experiment.passages.push_back(places.passage(transfer));
  }
  const Passage& first = experiment.passages.front();
  experiment.staged =
      measurement.peers_off || !topology.graph().router->has_leg(first.from, first.to);
  return experiment;
}

Predictor::Predictor(Description description, Routes routes)
    : topology_{make_topology(std::move(description))}, routes_{routes} {}

const Topology::Graph& Predictor::graph_for(const Experiment& experiment) {
  if (!experiment.measurement->peers_off) return graph();
  if (!without_peers_) {
    Description description = graph().description;
    auto& apart = description.no_peer.emplace_back();
    for (const auto& [number, space] : gpu_spaces(topology_)) apart.push_back(space);
    without_peers_ = make_topology(std::move(description));
  }
  return without_peers_->graph();
}

const Path& Predictor::path(const Experiment& experiment, const Passage& passage) {
  const Measurement& measurement = *experiment.measurement;
  const bool load = measurement.quantity == Measurement::Quantity::load_seconds;
  const std::uint64_t bytes = measurement.bytes;
  const std::tuple key{passage, bytes, measurement.peers_off};
  if (const auto found = paths_.find(key); found != paths_.end()) return found->second;
  const Topology::Graph& graph = graph_for(experiment);
  const Path* best = &graph.router->fastest(passage.from, passage.to, bytes);
  if (routes_ == Routes::direct_if_any || load) {
    best = &*std::ranges::min_element(graph.router->candidates(passage.from, passage.to), {},
                                      [&](const Path& one) {
                                        return std::pair{one.legs.size() > 1, one.seconds(bytes)};
                                      });
  }
  Path& path = paths_.emplace(key, *best).first->second;
  if (!passage.reads || !passage.writes) drop_one_end(graph, passage, path);
  return path;
}

std::optional<double> Predictor::predict_rate(const Experiment& experiment) {
  const Measurement& measurement = *experiment.measurement;
  const auto bytes = static_cast<double>(measurement.bytes);
  const std::size_t timed = measurement.timed.size();
  if (const Passage& only = experiment.passages.front();
      measurement.lone() && only.reads && only.writes) {
    const auto seconds = path(experiment, only).seconds(measurement.bytes);
    return seconds ? std::optional{measurement.counts * bytes / *seconds} : std::nullopt;
  }
  constexpr double outlasting = 1000;  // how many times as long the other transfers are
  LinkSharing sharing{graph_for(experiment)};
  double lead = 0;
  for (std::size_t i = 0; i < experiment.passages.size(); ++i) {
    const Path& way = path(experiment, experiment.passages[i]);
    if (!way.rate || way.uses.empty()) return std::nullopt;
    if (i < timed) lead = std::max(lead, way.lead_time(measurement.bytes));
    sharing.start(0, way, i < timed ? bytes : outlasting * bytes, i);
  }
  double end = 0;
  std::vector<std::size_t> ended;
  while (std::ranges::count_if(ended, [&](std::size_t i) { return i < timed; }) <
         std::ssize(measurement.timed)) {
    end = sharing.next_finish().value();
    sharing.finish_next(ended);
  }
  return measurement.counts * bytes * static_cast<double>(timed) / (lead + end);
}

std::optional<double> Predictor::predict(const Experiment& experiment) {
  const Measurement& measurement = *experiment.measurement;
  if (measurement.quantity == Measurement::Quantity::rate) return predict_rate(experiment);
  const Path& way = path(experiment, experiment.passages.front());
  double seconds = 0;
  if (measurement.quantity == Measurement::Quantity::copy_seconds) {
    seconds = way.seconds(measurement.bytes).value_or(way.latency);
    return way.latency > 0 ? std::optional{seconds} : std::nullopt;
  }
  for (const Leg& leg : way.legs) {
    for (const Hop& hop : leg.hops) seconds += graph().links[hop.link].latency;
  }
  return seconds > 0 ? std::optional{seconds} : std::nullopt;
}

}  // namespace memspace::topo
