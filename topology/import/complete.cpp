// Every assumption that an import makes beyond its source.
#include <fmt/format.h>

#include <algorithm>

#include "topology/import/gpu_models.h"
#include "topology/import/machine.h"
#include "topology/support/groups.h"
#include "topology/support/words.h"
#include "topology/yaml/names.h"

namespace memspace::topo {
namespace {

constexpr double giga = 1e9;
constexpr double sixteen_slowest_lanes = 4.01 * giga;
constexpr double usual_numa_link = 40 * giga;

void fill(Figure& target, double value, Basis basis) {
  if (!target) target = figure(value, basis);
}

class Completer {
 public:
  Completer(Machine& machine, const ImportOptions& options)
      : machine_{machine},
        options_{options},
        named_{options.gpu_model.empty() ? nullptr : &gpu_model_named(options.gpu_model)} {}

  void run() {
    for (auto& [number, node] : machine_.numa_nodes) {
      if (options_.host_memory) node.capacity = figure(*options_.host_memory, Basis::given);
    }
    if (options_.numa_link) machine_.numa_link = figure(*options_.numa_link, Basis::given);
    fill(machine_.numa_link, usual_numa_link, Basis::assumed);
    for (auto& [number, gpu] : machine_.gpus) complete_gpu(gpu);
    if (machine_.gpus.empty()) return;
    warn_of_idle_links();
    note_gaps();
    if (!machine_.lists_fast_links && machine_.gpus.size() > 1) assume_fast_links();
    for (FastLink& link : machine_.fast_links)
      fill(link.bandwidth, link.lanes * lane_speed(machine_.gpus.at(link.gpu)), Basis::assumed);
    if (machine_.fabrics() > 1) assume_trunk();
    if (!machine_.peers) assume_peers();
  }

 private:
  const GpuModel* model_of(const Gpu& gpu) const {
    if (named_ != nullptr) return named_;
    const GpuModel* model = gpu_model_with_id(gpu.pci_device);
    return model != nullptr ? model : find_gpu_model(gpu.model);
  }

  double lane_speed(const Gpu& gpu) const {
    const GpuModel* model = model_of(gpu);
    if (model != nullptr && model->lanes > 0) return model->lane_gbps * giga;
    return (machine_.fast_link_name == "xGMI" ? 50 : 25) * giga;
  }

  void complete_gpu(Gpu& gpu) {
    if (options_.gpu_memory) gpu.capacity = figure(*options_.gpu_memory, Basis::given);
    if (options_.host_link) gpu.uplink.bandwidth = figure(*options_.host_link, Basis::given);
    fill(gpu.uplink.bandwidth, gpu.lanes_to_cpu * lane_speed(gpu), Basis::assumed);
    if (const GpuModel* model = model_of(gpu)) {
      if (gpu.model.empty()) gpu.model = model->name;
      fill(gpu.capacity, model->memory_gb * giga, Basis::assumed);
      fill(gpu.bandwidth, model->memory_gbps * giga, Basis::assumed);
      const bool integrated = model->board == GpuModel::Board::integrated;
      if (integrated) {
        machine_.notes.push_back(fmt::format(
            "A {} has one memory. ram and hbm both stand for it, so do not add their capacities.",
            model->name));
      }
      if ((integrated || model->board == GpuModel::Board::coherent) && !gpu.uplink_is_coherent &&
          !options_.host_link) {
        gpu.coherent = true;  // its PCIe link, which sources list, does not carry the data
        gpu.uplink = {.numa_node = gpu.uplink.numa_node};
      }
      // Otherwise routes would pass over measured links for the sake of an assumed one.
      if (machine_.slowest_peers == 0 || model->host_link_gbps * giga < machine_.slowest_peers)
        fill(gpu.uplink.bandwidth, model->host_link_gbps * giga, Basis::assumed);
    }
    for (auto above = gpu.uplink.parent; above && gpu.uplink.bandwidth;
         above = machine_.switches[*above].parent) {
      Figure& trunk = machine_.switches[*above].bandwidth;
      if (options_.host_link && looks_idle(trunk, gpu)) trunk = gpu.uplink.bandwidth;
      fill(trunk, gpu.uplink.bandwidth->value, Basis::assumed);
    }
  }

  // To save power, an idle link drops to PCIe 1, or to few lanes. So it is no faster than sixteen
  // lanes of PCIe 1, or far slower than the GPU's own port.
  static bool looks_idle(const Figure& link, const Gpu& gpu) {
    if (!link || link->basis != Basis::read || gpu.uplink_is_coherent) return false;
    return link->value <= sixteen_slowest_lanes ||
           (gpu.own_link && link->value * 3.9 < gpu.own_link->value);
  }

  void warn_of_idle_links() {
    std::map<double, std::vector<std::string>> gpus_behind;  // by the link's speed
    for (const auto& [number, gpu] : machine_.gpus) {
      const Uplink* link = &gpu.uplink;
      while (!looks_idle(link->bandwidth, gpu) && link->parent)
        link = &machine_.switches[*link->parent];
      if (looks_idle(link->bandwidth, gpu))
        gpus_behind[link->bandwidth->value].push_back(fmt::format("gpu{}", number));
    }
    for (const auto& [speed, names] : gpus_behind) {
      machine_.warnings.push_back(fmt::format(
          "the {} on the way to {} looks like an idle link's speed; read it again under "
          "load, or give the real one with --host-link",
          format_bandwidth(speed), fmt::join(with_ranges(names), ", ")));
    }
  }

  void note_gaps() {
    const auto lacks = [](const auto& entry) {
      return !entry.second.capacity || !entry.second.uplink.bandwidth;
    };
    if (std::any_of(machine_.gpus.begin(), machine_.gpus.end(), lacks)) {
      machine_.notes.emplace_back(
          "The source does not say which GPU this is. --gpu MODEL fills in its memory and links.");
    }
  }

  void assume_fast_links() {
    const GpuModel* model = model_of(machine_.gpus.begin()->second);
    if (model == nullptr || model->board != GpuModel::Board::meshed) {
      if (model == nullptr || model->lanes > 0) {
        machine_.notes.emplace_back(
            "The source would not list NVLinks even if there were some, and none are assumed.");
      }
      return;
    }
    machine_.notes.push_back(fmt::format(
        "The source omits NVLinks. Every {} board has them, so a switch is assumed.", model->name));
    for (const auto& [number, gpu] : machine_.gpus) {
      machine_.fast_links.push_back({.gpu = number, .to_fabric = true, .lanes = model->lanes});
    }
  }

  void assume_trunk() {
    machine_.notes.emplace_back(
        "The source does not list links between switches. They are assumed not to block.");
    double total = 0;
    for (const FastLink& link : machine_.fast_links) {
      if (link.to_fabric && link.other == 0 && link.bandwidth) total += link.bandwidth->value;
    }
    machine_.fabric_trunk = figure(total, Basis::assumed);
  }

  std::optional<std::size_t> top_switch(const Gpu& gpu) const {
    auto top = gpu.uplink.parent;
    while (top && machine_.switches[*top].parent) top = machine_.switches[*top].parent;
    return top;
  }

  // Sharing a host bridge is no evidence of peer access; sharing a PCIe switch is, on server GPUs.
  bool pcie_peers(const Gpu& a, const Gpu& b) const {
    if (options_.pcie_peers) return *options_.pcie_peers;
    const GpuModel* model = model_of(a);
    if (model != nullptr && model->board == GpuModel::Board::consumer) return false;
    return top_switch(a) && top_switch(a) == top_switch(b);
  }

  void assume_peers() {
    auto& peers = machine_.peers.emplace();
    const std::size_t fabric = machine_.gpus.rbegin()->first + 1;
    Groups reachable{fabric + 1};
    for (const FastLink& link : machine_.fast_links) {
      if (link.to_fabric || machine_.gpus_forward()) {
        reachable.join(link.gpu, link.to_fabric ? fabric : link.other);
      } else {
        peers.insert(std::minmax(link.gpu, link.other));
      }
    }
    for (const auto& [i, a] : machine_.gpus) {
      for (const auto& [j, b] : machine_.gpus) {
        if (i < j && (reachable.together(i, j) || pcie_peers(a, b))) peers.emplace(i, j);
      }
    }
    if (!options_.pcie_peers &&
        peers.size() < machine_.gpus.size() * (machine_.gpus.size() - 1) / 2) {
      machine_.notes.emplace_back(
          "no_peer is assumed: the source does not say. --pcie-peers yes lifts it.");
    }
  }

  Machine& machine_;
  const ImportOptions& options_;
  const GpuModel* named_;
};

}  // namespace

int Machine::fabrics() const {
  int count = 0;
  for (const FastLink& link : fast_links) {
    if (link.to_fabric) count = std::max(count, link.other + 1);
  }
  return count;
}

void complete(Machine& machine, const ImportOptions& options) { Completer{machine, options}.run(); }

}  // namespace memspace::topo
