// The machine that bandwidth tools' output implies, before its figures are fitted.
#include <fmt/format.h>

#include <algorithm>

#include "topology/import/machine.h"
#include "topology/support/lists.h"

namespace memspace::topo {
namespace {

// The best that each pair of peers gave one transfer.
std::map<GpuPair, double> peer_rates(const Readings& readings) {
  std::map<GpuPair, double> lone, shared;
  for (const Measurement& one : readings.measurements) {
    if (one.quantity != Measurement::Quantity::rate || one.peers_off || !one.left_out.empty())
      continue;
    for (const auto& [from, to] : one.timed) {
      if (!Transfer{from, to}.between_gpus() ||
          !readings.are_peers(from.number, to.number).value_or(true))
        continue;
      double& best = (one.lone() ? lone : shared)[std::minmax(from.number, to.number)];
      best = std::max(best, one.value / static_cast<double>(one.timed.size()));
    }
  }
  return lone.empty() ? shared : lone;
}

// Behind a switch, a GPU has the same rate to every peer, and no more to all of them at once.
bool looks_switched(const Readings& readings, double slowest, double fastest) {
  constexpr double alike = 1.05, more_than_one_link = 1.5;
  return readings.xgmi.empty() && fastest < slowest * alike &&
         std::ranges::none_of(readings.measurements, [&](const Measurement& one) {
           return one.timed.size() > 1 && one.timed[0].between_gpus() &&
                  one.timed[1] != one.timed[0].reversed() &&
                  one.value > fastest * more_than_one_link;
         });
}

// Their speed is only a start, from which the fit finds each one's own.
void add_peer_links(const Readings& readings, const std::map<GpuPair, double>& rates,
                    Machine& machine) {
  const auto [slowest, fastest] =
      std::ranges::minmax(transformed(rates, [](const auto& entry) { return entry.second; }));
  machine.slowest_peers = slowest;
  const Figure start = figure(fastest, Basis::assumed);
  if (machine.gpus.size() > 2 && looks_switched(readings, slowest, fastest)) {
    machine.fabric_name = "fabric";
    for (const auto& [number, gpu] : machine.gpus)
      machine.fast_links.push_back({.gpu = number, .to_fabric = true, .bandwidth = start});
  } else {
    for (const auto& [pair, rate] : rates)
      machine.fast_links.push_back({.gpu = pair.first, .other = pair.second, .bandwidth = start});
  }
  if (std::ranges::none_of(readings.measurements, [](const Measurement& one) {
        return one.lone() && !one.peers_off && one.timed.front().between_gpus();
      })) {
    machine.notes.emplace_back(
        "no copy between GPUs ran alone, so one may be faster than this says; add a test of one "
        "pair at a time");
  }
  machine.notes.emplace_back(
      "the links between GPUs are inferred from their rates, and are apart from those to the host; "
      "if both are PCIe, use topo calibrate on a topology that says so");
}

}  // namespace

Machine machine_of(const Readings& readings) {
  Machine machine{.source = fmt::to_string(fmt::join(readings.tools, ", "))};
  for (const int node : readings.nodes) machine.numa_nodes[node];
  if (readings.nodes.empty()) machine.numa_nodes[0];
  for (const auto& [number, model] : readings.gpus) {
    const auto node = readings.node_of_gpu.find(number);
    const bool placed = node != readings.node_of_gpu.end();
    machine.gpus[number] = {
        .uplink = {.numa_node = placed ? node->second : machine.numa_nodes.begin()->first},
        .model = model};
  }
  if (machine.gpus.size() > 1 && readings.node_of_gpu.empty())
    machine.notes.emplace_back("the source does not place GPUs on NUMA nodes, so all are on one");

  if (const auto rates = peer_rates(readings); !rates.empty()) {
    add_peer_links(readings, rates, machine);
  } else if (!readings.xgmi.empty()) {
    machine.fast_link_name = "xGMI";
    machine.every_pair_linked =
        readings.xgmi.size() == machine.gpus.size() * (machine.gpus.size() - 1) / 2;
    for (const auto& [a, b] : readings.xgmi)
      machine.fast_links.push_back({.gpu = a, .other = b, .lanes = 1});
  } else {
    machine.lists_fast_links =
        readings.no_peer_access || !readings.peer_access.empty() || !readings.node_of_gpu.empty();
  }
  return machine;
}

void apply_peer_access(const Readings& readings, Machine& machine) {
  std::set<GpuPair> peers;
  for (const auto& [i, a] : machine.gpus) {
    for (const auto& [j, b] : machine.gpus) {
      if (i >= j) continue;
      const auto access = readings.are_peers(i, j);
      if (!access) return;
      if (*access) peers.emplace(i, j);
    }
  }
  machine.peers = std::move(peers);
}

}  // namespace memspace::topo
