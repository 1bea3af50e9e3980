// Reads NUMA nodes, the PCIe tree, GPUs and their links from a loaded hwloc topology.
#include "topology/import/hwloc.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <cstdlib>

#include "topology/import/gpu_models.h"
#include "topology/import/smi_matrix.h"
#include "topology/support/groups.h"

namespace memspace::topo {
namespace {

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

std::vector<hwloc_obj_t> objects_of(hwloc_topology_t topology, hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> all;
  for (hwloc_obj_t object = nullptr;
       (object = hwloc_get_next_obj_by_type(topology, type, object)) != nullptr;)
    all.push_back(object);
  return all;
}

// One PCI function has several OS devices (cuda0, nvml0, card1), each with some of the facts.
std::string os_info(hwloc_obj_t pci, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    for (hwloc_obj_t os = pci->io_first_child; os != nullptr; os = os->next_sibling) {
      if (const char* value = hwloc_obj_get_info_by_name(os, key)) return value;
    }
  }
  return "";
}

double kib_info(hwloc_obj_t pci, std::initializer_list<const char*> keys) {
  return 1024.0 * static_cast<double>(std::strtoull(os_info(pci, keys).c_str(), nullptr, 10));
}

std::optional<int> os_number(hwloc_obj_t pci, std::initializer_list<const char*> stems) {
  for (const char* stem : stems) {
    for (hwloc_obj_t os = pci->io_first_child; os != nullptr; os = os->next_sibling) {
      if (const auto number = number_after(stem, text_of(os->name))) return number;
    }
  }
  return std::nullopt;
}

// By the drivers' numbers if each has its own, else in PCI order.
std::map<hwloc_obj_t, int> number_functions(const std::vector<hwloc_obj_t>& functions,
                                            std::initializer_list<const char*> stems) {
  std::set<int> stated;
  for (hwloc_obj_t pci : functions) {
    if (const auto number = os_number(pci, stems)) stated.insert(*number);
  }
  std::map<hwloc_obj_t, int> numbers;
  for (hwloc_obj_t pci : functions) {
    numbers.emplace(pci,
                    stated.size() == functions.size() ? *os_number(pci, stems) : numbers.size());
  }
  return numbers;
}

bool is_pci_bridge(hwloc_obj_t object) {
  return object->type == HWLOC_OBJ_BRIDGE &&
         object->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI;
}

Figure link_speed(hwloc_obj_t object) {
  float speed = 0;
  if (object->type == HWLOC_OBJ_PCI_DEVICE) speed = object->attr->pcidev.linkspeed;
  if (is_pci_bridge(object)) speed = object->attr->bridge.upstream.pci.linkspeed;
  return speed > 1e-3 && speed < 1e6 ? figure(speed * 1e9, Basis::read) : std::nullopt;
}

class HwlocReader {
 public:
  explicit HwlocReader(hwloc_topology_t topology) : topology_{topology} {}

  Machine read(std::optional<std::map<hwloc_obj_t, int>> gpus) && {
    gpus_ = gpus ? std::move(*gpus) : recognise_gpus();
    const auto cxl = recognise_cxl();
    read_numa_nodes();
    for (const auto& [pci, number] : cxl) mark_way_to(pci);
    if (gpu_nodes_.empty()) {
      for (const auto& [pci, number] : gpus_) mark_way_to(pci);
    }
    for (hwloc_obj_t pci : objects_of(topology_, HWLOC_OBJ_PCI_DEVICE)) {
      if (gpus_.contains(pci)) read_gpu(pci);
      if (cxl.contains(pci)) read_cxl(pci, cxl.at(pci));
    }
    machine_.lists_fast_links =
        read_matrix("NVLinkBandwidth", "NVLink") || read_matrix("XGMIBandwidth", "xGMI");
    if (!gpu_nodes_.empty()) attach_gpu_nodes();
    return std::move(machine_);
  }

 private:
  std::map<hwloc_obj_t, int> recognise_gpus() const {
    auto functions = objects_of(topology_, HWLOC_OBJ_PCI_DEVICE);
    std::erase_if(functions, [](hwloc_obj_t pci) {
      return !is_gpu(pci->attr->pcidev.class_id, pci->attr->pcidev.vendor_id) &&
             !os_number(pci, {"ze"});
    });
    return number_functions(functions, {"nvml", "cuda", "rsmi", "ze"});
  }

  // Those that are online as a NUMA node are read as that.
  std::map<hwloc_obj_t, int> recognise_cxl() const {
    std::string online;
    for (hwloc_obj_t node : objects_of(topology_, HWLOC_OBJ_NUMANODE))
      online += text_of(hwloc_obj_get_info_by_name(node, "CXLDevice")) + ",";
    auto functions = objects_of(topology_, HWLOC_OBJ_PCI_DEVICE);
    std::erase_if(functions, [&](hwloc_obj_t pci) {
      const auto& at = pci->attr->pcidev;
      return os_info(pci, {"CXLRAMSize", "CXLPMEMSize"}).empty() ||
             online.find(fmt::format("{:04x}:{:02x}:{:02x}.{:x}", at.domain, at.bus, at.dev,
                                     at.func)) != std::string::npos;
    });
    return number_functions(functions, {"mem"});
  }

  bool is_power() const {
    const auto packages = objects_of(topology_, HWLOC_OBJ_PACKAGE);
    return text_of(hwloc_obj_get_info_by_name(hwloc_get_root_obj(topology_), "Architecture"))
               .starts_with("ppc") ||
           (!packages.empty() &&
            text_of(hwloc_obj_get_info_by_name(packages.front(), "CPUModel")).starts_with("POWER"));
  }

  // Linux on POWER9 numbers the GPUs' memories down from 255; newer hwloc labels them.
  bool is_gpu_memory(hwloc_obj_t node) const {
    return !gpus_.empty() &&
           (text_of(node->subtype) == "GPUMemory" || (node->os_index >= 248 && is_power()));
  }

  Figure stated_bandwidth(hwloc_obj_t node) const {
    hwloc_location best{};
    hwloc_uint64_t mib = 0;
    hwloc_memattr_get_best_initiator(topology_, HWLOC_MEMATTR_ID_BANDWIDTH, node, 0, &best, &mib);
    return figure(static_cast<double>(mib) * 0x1p20, Basis::read);
  }

  void read_numa_nodes() {
    for (hwloc_obj_t node : objects_of(topology_, HWLOC_OBJ_NUMANODE)) {
      const Figure capacity = figure(node->attr->numanode.local_memory, Basis::read);
      if (is_gpu_memory(node)) {
        if (capacity) gpu_nodes_.push_back(capacity);
      } else if (node->os_index <= 1'000'000) {
        machine_.numa_nodes[static_cast<int>(node->os_index)] = {capacity, stated_bandwidth(node),
                                                                 text_of(node->subtype)};
      }
    }
    if (machine_.numa_nodes.empty())
      throw InputError{"hwloc shows no host memory; export the whole machine with lstopo"};
  }

  int numa_node_of(hwloc_obj_t io) const {
    hwloc_const_nodeset_t near = hwloc_get_non_io_ancestor_obj(topology_, io)->nodeset;
    for (const auto& [number, node] : machine_.numa_nodes) {
      if (hwloc_bitmap_isset(near, number) != 0) return number;
    }
    return machine_.numa_nodes.begin()->first;
  }

  void mark_way_to(hwloc_obj_t object) {
    for (; object->parent->type == HWLOC_OBJ_BRIDGE; object = object->parent)
      ways_down_[object->parent].insert(object);
  }

  // Only a bridge at which ways part is a switch; a chain of bridges is as fast as its slowest
  // link.
  Uplink uplink_of(hwloc_obj_t object) {
    Uplink uplink{.numa_node = numa_node_of(object), .bandwidth = link_speed(object)};
    for (hwloc_obj_t above = object->parent; is_pci_bridge(above); above = above->parent) {
      if (ways_down_[above].size() > 1) {
        if (!switches_.contains(above)) {
          const Uplink further = uplink_of(above);
          switches_[above] = machine_.switches.size();
          machine_.switches.push_back(further);
        }
        uplink.parent = switches_[above];
        break;
      }
      const Figure speed = link_speed(above);
      if (speed && (!uplink.bandwidth || speed < uplink.bandwidth)) uplink.bandwidth = speed;
    }
    return uplink;
  }

  void read_gpu(hwloc_obj_t pci) {
    machine_.gpus[gpus_.at(pci)] = {
        .uplink = uplink_of(pci),
        .pci_device = pci->attr->pcidev.device_id,
        .model = os_info(pci, {"GPUModel"}),
        .capacity = figure(kib_info(pci, {"CUDAGlobalMemorySize", "RSMIVRAMSize",
                                          "LevelZeroHBMSize", "OpenCLGlobalMemorySize"}),
                           Basis::read),
        .own_link = link_speed(pci)};
  }

  void read_cxl(hwloc_obj_t pci, int number) {
    const double ram = kib_info(pci, {"CXLRAMSize"});
    const double persistent = kib_info(pci, {"CXLPMEMSize"});
    machine_.cxl[number] = {uplink_of(pci), figure(ram + persistent, Basis::read),
                            persistent == 0 ? "CXL RAM"
                            : ram == 0      ? "CXL persistent memory"
                                            : "CXL RAM and persistent memory"};
  }

  void attach_gpu_nodes() {
    machine_.notes.emplace_back("NUMA nodes that are the GPUs' memory appear as hbm, not as ram.");
    std::map<int, std::vector<int>> by_socket;
    std::size_t next = 0;
    for (auto& [number, gpu] : machine_.gpus) {
      gpu.coherent = true;
      if (gpu_nodes_.size() == machine_.gpus.size()) gpu.capacity = gpu_nodes_[next++];
      by_socket[gpu.uplink.numa_node].push_back(number);
    }
    if (!is_power()) return;
    // A GPU's six NVLinks of 25 GB/s are split evenly among its CPU and that CPU's other GPUs.
    for (const auto& [socket, numbers] : by_socket) {
      const Figure share = figure(
          150e9 / static_cast<double>(std::max<std::size_t>(numbers.size(), 2)), Basis::assumed);
      for (const int a : numbers) {
        machine_.gpus[a].uplink.bandwidth = share;
        for (const int b : numbers) {
          if (a < b && !machine_.lists_fast_links)
            machine_.fast_links.push_back({.gpu = a, .other = b, .bandwidth = share});
        }
      }
    }
    machine_.lists_fast_links = true;
  }

  std::optional<int> gpu_of(hwloc_obj_t object) const {
    if (object == nullptr) return std::nullopt;
    const auto found = gpus_.find(object->type == HWLOC_OBJ_OS_DEVICE ? object->parent : object);
    return found == gpus_.end() ? std::nullopt : std::optional{found->second};
  }

  bool read_matrix(const char* matrix_name, const char* link_name) {
    unsigned count = 1;
    hwloc_distances_s* matrix = nullptr;
    if (hwloc_distances_get_by_name(topology_, matrix_name, &count, &matrix, 0) != 0 || count == 0)
      return false;
    machine_.fast_link_name = link_name;
    read_links(*matrix);
    hwloc_distances_release(topology_, matrix);
    return true;
  }

  // A transfer is spread over all the switches of a board, so they count as one.
  void read_links(const hwloc_distances_s& matrix) {
    const std::size_t size = matrix.nbobjs;
    Groups boards{size};
    std::map<int, std::pair<std::size_t, double>> on_fabric;  // by GPU: its row and its bandwidth
    std::set<std::pair<int, int>> joined;
    for (std::size_t i = 0; i < size * size; ++i) {
      const auto gpu = gpu_of(matrix.objs[i / size]);
      hwloc_obj_t target = matrix.objs[i % size];
      const double bandwidth = static_cast<double>(matrix.values[i]) * 1e6;
      if (!gpu || target == nullptr || bandwidth == 0) continue;
      if (const auto other = gpu_of(target)) {
        if (*gpu == *other || !joined.insert(std::minmax(*gpu, *other)).second) continue;
        machine_.fast_links.push_back(
            {.gpu = *gpu, .other = *other, .bandwidth = figure(bandwidth, Basis::read)});
      } else if (target->type == HWLOC_OBJ_PCI_DEVICE) {
        boards.join(i / size, i % size);
        on_fabric[*gpu] = {i / size, on_fabric[*gpu].second + bandwidth};
      }
    }
    for (const auto& [gpu, port] : on_fabric) {
      machine_.fast_links.push_back({.gpu = gpu,
                                     .other = boards.number_of(port.first),
                                     .to_fabric = true,
                                     .bandwidth = figure(port.second, Basis::read)});
    }
  }

  hwloc_topology_t topology_;
  Machine machine_;
  std::map<hwloc_obj_t, int> gpus_;
  std::vector<Figure> gpu_nodes_;  // the capacities of NUMA nodes that are GPU memory
  std::map<hwloc_obj_t, std::set<hwloc_obj_t>> ways_down_;
  std::map<hwloc_obj_t, std::size_t> switches_;
};

}  // namespace

Machine machine_of(hwloc_topology_t topology, std::optional<std::map<hwloc_obj_t, int>> gpus) {
  return HwlocReader{topology}.read(std::move(gpus));
}

}  // namespace memspace::topo
