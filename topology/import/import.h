// Turns other tools' descriptions of a machine, or this machine itself, into topology YAML.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace memspace::topo {

constexpr std::uint64_t max_import_bytes = 16 << 20;
constexpr std::size_t max_import_depth = 64;    // of XML elements
constexpr std::size_t max_import_parts = 1024;  // GPUs, NICs or NUMA nodes

// What the user knows and the source lacks.
struct ImportOptions {
  std::string name;
  std::string gpu_model;
  std::optional<std::uint64_t> gpu_memory;
  std::optional<std::uint64_t> host_memory;  // of each NUMA node
  std::optional<double> host_link;           // bytes a second, from a GPU towards its CPU
  std::optional<double> numa_link;
  std::optional<bool> pcie_peers;  // whether GPUs joined only by PCIe have peer access
  std::optional<int> gpus;         // how many a sum of measured rates is over
};

// Valid YAML, with a comment on the basis of each figure. Throws InputError.
std::string import_topology(const std::string& text, const std::string& origin,
                            const ImportOptions& options);

// A GPU of this machine as its runtime reports it. Rates are bytes a second, one way.
struct ProbedGpu {
  std::string model;
  std::string pci_bus_id;  // such as 0000:34:00.0
  std::uint64_t memory = 0;
  double memory_bandwidth = 0;  // reads and writes together
  struct Speed {
    double bandwidth = 0;
    double latency = 0;
  };
  Speed host;
  std::map<int, Speed> peers;  // by position in the list; only those with peer access
};

// This machine, from hwloc, with host memory measured here and the GPUs as given.
std::string probe_topology(const std::vector<ProbedGpu>& gpus, const std::string& gpu_note);

}  // namespace memspace::topo
