// Describes this machine: its structure from hwloc, its speeds by measurement.
#include <memspace/error.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>

#include "topology/import/hwloc.h"

namespace memspace::topo {
namespace {

// Memory on one NUMA node, as far as the system lets us choose.
auto block_on(hwloc_topology_t topology, hwloc_obj_t node, std::size_t size) {
  void* bytes = hwloc_alloc_membind(topology, size, node->nodeset, HWLOC_MEMBIND_BIND,
                                    HWLOC_MEMBIND_BYNODESET);
  if (bytes == nullptr) throw Unavailable{"there is not enough free memory to measure with"};
  std::memset(bytes, 1, size);
  const auto release = [=](char* block) { hwloc_free(topology, block, size); };
  return std::unique_ptr<char, decltype(release)>{static_cast<char*>(bytes), release};
}

// Bytes a second copied by the target's own cores: the best of a few runs, larger than the caches.
double copy_rate(hwloc_topology_t topology, int from, int to) {
  constexpr int runs = 3;
  hwloc_obj_t source_node = hwloc_get_numanode_obj_by_os_index(topology, from);
  hwloc_obj_t target_node = hwloc_get_numanode_obj_by_os_index(topology, to);
  const auto memory =
      std::min(source_node->attr->numanode.local_memory, target_node->attr->numanode.local_memory);
  const std::size_t size = std::clamp<std::size_t>(memory / 16, 1 << 20, 512 << 20);
  const auto source = block_on(topology, source_node, size);
  const auto target = block_on(topology, target_node, size);
  const std::size_t threads = std::clamp(hwloc_bitmap_weight(target_node->cpuset), 1, 32);
  const std::size_t part = size / threads;
  double best = 0;
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::jthread> workers;
    for (std::size_t i = 0; i < threads; ++i) {
      workers.emplace_back([&, i] {
        hwloc_set_cpubind(topology, target_node->cpuset, HWLOC_CPUBIND_THREAD);
        std::memcpy(target.get() + i * part, source.get() + i * part, part);
      });
    }
    workers.clear();
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    best = std::max(best, static_cast<double>(part * threads) / took.count());
  }
  return best;
}

void measure_host(hwloc_topology_t topology, Machine& machine) {
  const int first = machine.numa_nodes.begin()->first;
  for (auto& [number, node] : machine.numa_nodes) {
    node.bandwidth =
        figure(2 * copy_rate(topology, number, number), Basis::measured);  // read and written
    if (number == first) continue;
    const Figure across = figure(copy_rate(topology, first, number), Basis::measured);
    if (!machine.numa_link || across < machine.numa_link) machine.numa_link = across;
  }
}

// With three or more GPUs all at one speed the links may be a mesh or a switch. A switch promises
// less.
bool look_switched(const std::vector<ProbedGpu>& gpus, const std::vector<FastLink>& links) {
  if (gpus.size() < 3 || links.size() != gpus.size() * (gpus.size() - 1) / 2) return false;
  const auto [slowest, fastest] = std::ranges::minmax_element(links, {}, &FastLink::bandwidth);
  return fastest->bandwidth->value < 1.2 * slowest->bandwidth->value;
}

void add_peer_links(const std::vector<ProbedGpu>& gpus, Machine& machine) {
  std::vector<FastLink> links;
  machine.peers.emplace();
  for (int i = 0; i < std::ssize(gpus); ++i) {
    for (const auto& [j, speed] : gpus[i].peers) {
      if (j <= i) continue;
      machine.peers->emplace(i, j);
      // No faster than the host link: the PCIe tree carries it.
      if (speed.bandwidth <= 1.2 * gpus[i].host.bandwidth) continue;
      links.push_back({.gpu = i,
                       .other = j,
                       .bandwidth = figure(speed.bandwidth, Basis::measured),
                       .latency = figure(speed.latency, Basis::measured)});
    }
  }
  if (look_switched(gpus, links)) {
    machine.notes.emplace_back(
        "All pairs of GPUs are about as fast, so a switch is assumed rather than a mesh.");
    const FastLink pair = links.front();
    links.clear();
    for (int i = 0; i < std::ssize(gpus); ++i) {
      links.push_back(
          {.gpu = i,
           .to_fabric = true,
           .bandwidth = pair.bandwidth,
           .latency = figure(pair.latency.value_or(Known{}).value / 2, Basis::measured)});
    }
  }
  machine.fast_links = std::move(links);
  machine.lists_fast_links = true;
}

void add_gpus(const std::vector<ProbedGpu>& gpus, Machine& machine) {
  for (int i = 0; i < std::ssize(gpus); ++i) {
    // In a container hwloc may not see the PCI function.
    Gpu& gpu =
        machine.gpus.try_emplace(i, Gpu{.uplink = {.numa_node = machine.numa_nodes.begin()->first}})
            .first->second;
    gpu.model = gpus[i].model;
    gpu.capacity = figure(gpus[i].memory, Basis::read);
    gpu.bandwidth = figure(gpus[i].memory_bandwidth, Basis::measured);
    gpu.uplink.bandwidth = figure(gpus[i].host.bandwidth, Basis::measured);
    gpu.uplink.latency = figure(gpus[i].host.latency, Basis::measured);
  }
  add_peer_links(gpus, machine);
}

}  // namespace

std::string probe_topology(const std::vector<ProbedGpu>& gpus, const std::string& gpu_note) {
  const Hwloc topology = new_hwloc();
  if (hwloc_topology_load(topology.get()) != 0)
    throw Unavailable{"libhwloc cannot read this machine; check that /sys is mounted"};
  std::optional<std::map<hwloc_obj_t, int>> functions;
  if (!gpus.empty()) functions.emplace();
  for (int i = 0; i < std::ssize(gpus); ++i) {
    if (hwloc_obj_t pci =
            hwloc_get_pcidev_by_busidstring(topology.get(), gpus[i].pci_bus_id.c_str()))
      functions->emplace(pci, i);
  }
  Machine machine = machine_of(topology.get(), functions);
  machine.source = "a probe of this machine";
  if (!gpu_note.empty()) machine.notes.push_back(gpu_note);
  measure_host(topology.get(), machine);
  if (!gpus.empty()) add_gpus(gpus, machine);
  complete(machine, {});
  return machine_yaml(machine, "this-machine");
}

}  // namespace memspace::topo
