// What the matrix of nvidia-smi implies about NUMA nodes, PCIe switches and NVLinks.
#include <algorithm>

#include "topology/import/machine.h"
#include "topology/import/smi_matrix.h"
#include "topology/support/groups.h"

namespace memspace::topo {
namespace {

using SmiRows = std::vector<SmiRow>;

// NICs count as members: two GPUs that NVLink joins show their PCIe switch only through a NIC.
template <typename Joins>
Groups groups_where(const SmiRows& rows, Joins joins) {
  Groups groups{rows.front().cells.size()};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j < rows[i].cells.size(); ++j) {
      if (joins(i, j, rows[i].cells[j])) groups.join(i, j);
    }
  }
  return groups;
}

std::optional<int> stated_numa_node(const SmiRow& row) {
  return number_after("", row.numa_affinity.substr(0, row.numa_affinity.find_first_of(",-")));
}

void place_on_numa_nodes(const SmiRows& rows, Machine& machine) {
  const bool stated = std::all_of(rows.begin(), rows.end(), stated_numa_node);
  Groups near = groups_where(rows, [&](std::size_t i, std::size_t j, const std::string& cell) {
    if (j < rows.size() && !rows[i].cpu_affinity.empty() && !rows[j].cpu_affinity.empty()) {
      return rows[i].cpu_affinity == rows[j].cpu_affinity;
    }
    return cell != "sys" && (!cell.starts_with("nv") || rows[i].cpu_affinity.empty());
  });
  if (!stated)
    machine.notes.emplace_back(
        "The source numbers no NUMA nodes. GPUs that are near the same CPUs are given one.");
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Gpu& gpu = machine.gpus[rows[i].gpu];
    gpu.uplink.numa_node = stated ? *stated_numa_node(rows[i]) : near.number_of(i);
    machine.numa_nodes[gpu.uplink.numa_node];
    // Memory that is a NUMA node of the host is on NVLink-C2C, as in a Grace Hopper.
    gpu.coherent = number_after("", rows[i].gpu_numa_id).has_value();
    if (gpu.coherent) gpu.uplink.bandwidth = figure(450e9, Basis::assumed);
  }
}

// PXB puts GPUs under one tree of switches, PIX under one switch. A switch over one GPU is left
// out.
void place_under_switches(const SmiRows& rows, Machine& machine) {
  std::vector<std::size_t> size_above(rows.size(), 0);
  for (const bool one_switch : {false, true}) {
    Groups groups = groups_where(rows, [&](std::size_t, std::size_t, const std::string& cell) {
      return cell == "pix" || (cell == "pxb" && !one_switch);
    });
    std::map<int, std::vector<std::size_t>> members;
    for (std::size_t i = 0; i < rows.size(); ++i) members[groups.number_of(i)].push_back(i);
    for (const auto& [group, under] : members) {
      if (under.size() < 2 || under.size() == size_above[under.front()]) continue;
      machine.switches.push_back(machine.gpus[rows[under.front()].gpu].uplink);
      for (const std::size_t i : under) {
        machine.gpus[rows[i].gpu].uplink.parent = machine.switches.size() - 1;
        size_above[i] = under.size();
      }
    }
  }
}

// A row that adds up to more lanes than a GPU has is counting the same ones, through a switch.
void add_nvlinks(const SmiRows& rows, int lanes_per_gpu, Machine& machine) {
  const auto lanes = [&](std::size_t i, std::size_t j) {
    return number_after("nv", rows[i].cells[j]).value_or(0);
  };
  std::vector<bool> switched(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    int total = 0;
    int most = 0;
    for (std::size_t j = 0; j < rows.size(); ++j) {
      total += lanes(i, j);
      most = std::max(most, lanes(i, j));
    }
    switched[i] = total > lanes_per_gpu && most > 2 && total > most;
    if (switched[i])
      machine.fast_links.push_back({.gpu = rows[i].gpu, .to_fabric = true, .lanes = most});
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = i + 1; j < rows.size(); ++j) {
      if (lanes(i, j) == 0 || (switched[i] && switched[j])) continue;
      machine.fast_links.push_back(
          {.gpu = rows[i].gpu, .other = rows[j].gpu, .lanes = lanes(i, j)});
    }
  }
}

}  // namespace

std::optional<Machine> read_smi_matrix(const std::string& text, const std::string& origin,
                                       int lanes_per_gpu) {
  const auto rows = find_smi_matrix(text, origin);
  if (!rows) return std::nullopt;
  Machine machine{.source = "nvidia-smi topo -m"};
  place_on_numa_nodes(*rows, machine);
  place_under_switches(*rows, machine);
  add_nvlinks(*rows, lanes_per_gpu, machine);
  return machine;
}

}  // namespace memspace::topo
