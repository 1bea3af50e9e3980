// What a source says about a machine, in terms common to all formats.
#pragma once

#include <set>

#include "topology/import/import.h"
#include "topology/measured/measurement.h"

namespace memspace::topo {

enum class Basis : std::uint8_t { read, measured, given, assumed };

struct Known {
  double value = 0;
  Basis basis = Basis::read;
  auto operator<=>(const Known&) const = default;
};
using Figure = std::optional<Known>;

// Sources write 0 for what they do not know.
template <typename Number>
Figure figure(Number value, Basis basis) {
  return value > 0 ? Figure{Known{static_cast<double>(value), basis}} : std::nullopt;
}

// How something hangs on the PCIe tree.
struct Uplink {
  int numa_node = 0;
  std::optional<std::size_t> parent;  // among Machine::switches; absent if directly on the CPU
  Figure bandwidth;
  Figure latency;
};

struct HostMemory {
  Figure capacity;
  Figure bandwidth;
  std::string sort;  // such as MCDRAM
};

struct Gpu {
  Uplink uplink;
  unsigned pci_device = 0;
  std::string model;  // as the source names it
  Figure capacity;
  Figure bandwidth;
  bool coherent = false;            // it and the CPU address each other's memory
  bool uplink_is_coherent = false;  // the source gave that link, not the PCIe link beside it
  int lanes_to_cpu = 0;             // NVLinks
  Figure own_link;                  // the speed of its PCIe port, whatever lies above
};

struct CxlMemory {
  Uplink uplink;
  Figure capacity;
  std::string sort;
};

// NVLink or xGMI, from a GPU to another or to a fabric switch. Sources give a speed or a count.
struct FastLink {
  int gpu = 0;
  int other = 0;
  bool to_fabric = false;
  int lanes = 0;
  Figure bandwidth;
  Figure latency;
};

struct Machine {
  std::string source;
  std::map<int, HostMemory> numa_nodes;  // these three by the number that the source gives
  std::map<int, Gpu> gpus;
  std::map<int, CxlMemory> cxl;
  std::vector<Uplink> switches;  // parents first
  std::vector<FastLink> fast_links;
  std::string fast_link_name = "NVLink";
  std::string fabric_name = "nvswitch";
  bool lists_fast_links = true;    // false if the source would be silent even if there were some
  bool every_pair_linked = false;  // by a link that is known to be direct
  double slowest_peers = 0;        // the least rate measured between two; 0 if none was
  Figure numa_link;
  Figure fabric_trunk;                                 // between fabric switches
  std::optional<std::set<std::pair<int, int>>> peers;  // pairs with peer access, the lower first
  std::vector<std::string> notes;
  std::vector<std::string> warnings;  // notes that go to standard error too

  int fabrics() const;
  // xGMI carries a transfer through other GPUs; NVLink does not.
  bool gpus_forward() const { return fast_link_name == "xGMI" && !every_pair_linked; }
};

class XmlFile;

// The readers throw InputError. The last gives nothing if the text holds no matrix.
Machine read_nccl(const XmlFile& file);
Machine read_hwloc(const XmlFile& file);
std::optional<Machine> read_smi_matrix(const std::string& text, const std::string& origin,
                                       int lanes_per_gpu);

// With the links that the measured rates imply, but not yet their speeds.
Machine machine_of(const Readings& readings);
// Sets `peers`, if the readings say of every pair whether it has peer access.
void apply_peer_access(const Readings& readings, Machine& machine);

// Fills gaps from the options, then from what is known of the GPU model.
void complete(Machine& machine, const ImportOptions& options);

std::string machine_yaml(const Machine& machine, const std::string& name);
// Text from a source as it may stand in a comment, which it must not end.
std::string one_line(std::string text);

}  // namespace memspace::topo
