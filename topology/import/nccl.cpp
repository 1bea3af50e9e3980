// Reads the topology XML of NCCL and RCCL, as dumped or as cloud vendors write it.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "topology/import/gpu_models.h"
#include "topology/import/machine.h"
#include "topology/import/xml.h"
#include "topology/support/words.h"

namespace memspace::topo {
namespace {

constexpr unsigned nvswitch_class = 0x0680;
constexpr unsigned cpu_bridge_class = 0x068001;  // a POWER CPU's end of an NVLink

unsigned pci_class(pugi::xml_node node, const char* attribute) {
  return node.attribute(attribute).as_uint() >> 8;
}

bool is_gpu_node(pugi::xml_node node) {
  return std::string_view{node.name()} == "pci" &&
         (node.child("gpu") ||
          is_gpu(pci_class(node, "class"), node.attribute("vendor").as_uint()));
}

class NcclReader {
 public:
  explicit NcclReader(const XmlFile& file) : file_{file} {}

  Machine read() && {
    for (const pugi::xml_node cpu : file_.root().children("cpu")) {
      // A machine without NUMA says -1.
      const int node = std::max(0, whole_number(cpu, "numaid", -1));
      machine_.numa_nodes[node];
      for (const pugi::xml_node pci : cpu.children("pci")) walk(pci, {.numa_node = node});
    }
    if (machine_.numa_nodes.empty()) {
      file_.fail(file_.root(), fmt::format("<system> has no <cpu>; {}", import_formats));
    }
    number_gpus();
    for (const auto& [number, pci] : elements_) {
      read_fast_links(number, pci.child("gpu"));
      read_coherent_link(machine_.gpus[number], pci.child("gpu"));
    }
    if (left_out_a_link_) {
      machine_.notes.emplace_back(
          "Links that name their own GPU, or a target that is no GPU of the file, are left out.");
    }
    return std::move(machine_);
  }

 private:
  int whole_number(pugi::xml_node node, const char* attribute, int least) const {
    constexpr int most = 1'000'000;
    const char* text = node.attribute(attribute).value();
    char* end = nullptr;
    const long value = std::strtol(text, &end, 10);
    if (end == text || *end != '\0' || value < least || value > most) {
      file_.fail(
          node,
          fmt::format("{}=\"{:.40}\" of <{}> is not allowed; give a whole number from {} to {}",
                      attribute, text, node.name(), least, most));
    }
    return static_cast<int>(value);
  }

  Figure pcie_bandwidth(pugi::xml_node pci) const {
    const std::string_view speed = pci.attribute("link_speed").value();
    if (speed.find(',') != std::string_view::npos)
      file_.fail(pci, "link_speed has a comma; use a decimal point");
    const double transfers = pci.attribute("link_speed").as_double();  // in GT/s
    const int lanes = pci.attribute("link_width").as_int();
    if (!(transfers >= 1 && transfers <= 1024) || lanes > 1024) return std::nullopt;
    const double coding = transfers < 8 ? 8.0 / 10 : 128.0 / 130;
    return figure(transfers * 1e9 * coding * lanes / 8, Basis::read);
  }

  void walk(pugi::xml_node pci, Uplink uplink) {
    uplink.bandwidth = pcie_bandwidth(pci);
    if (is_gpu_node(pci)) {
      found_.emplace_back(pci, uplink);
    } else if (pci.find_node(is_gpu_node)) {
      machine_.switches.push_back(uplink);
      uplink.parent = machine_.switches.size() - 1;
      for (const pugi::xml_node child : pci.children("pci")) walk(child, uplink);
    }
  }

  void number_gpus() {
    const bool numbered = std::all_of(found_.begin(), found_.end(), [](const auto& entry) {
      return !entry.first.child("gpu").attribute("dev").empty();
    });
    for (const auto& [pci, uplink] : found_) {
      const int number =
          numbered ? whole_number(pci.child("gpu"), "dev", 0) : static_cast<int>(elements_.size());
      if (!elements_.emplace(number, pci).second) {
        file_.fail(pci,
                   fmt::format("two GPUs have dev=\"{}\"; import the file of one host", number));
      }
      by_bus_id_[lower_case(pci.attribute("busid").value())] = number;
      machine_.gpus[number] = {.uplink = uplink, .pci_device = pci.attribute("device").as_uint()};
    }
    // Vendors' files have no <gpu>: NCCL adds those, with their links, as it starts.
    machine_.lists_fast_links = numbered;
  }

  void read_fast_links(int number, pugi::xml_node gpu) {
    int to_fabric = 0;
    for (const pugi::xml_node link : gpu.children()) {
      const std::string_view sort = link.name();
      if (sort != "nvlink" && sort != "xgmi") continue;
      if (sort == "xgmi") machine_.fast_link_name = "xGMI";
      const int lanes = whole_number(link, "count", 0);
      const auto target = by_bus_id_.find(lower_case(link.attribute("target").value()));
      if (link.attribute("tclass").as_uint() == cpu_bridge_class) {
        int& to_cpu = machine_.gpus[number].lanes_to_cpu;
        to_cpu = std::min(to_cpu + lanes, 1 << 30);
      } else if (pci_class(link, "tclass") == nvswitch_class) {
        to_fabric = std::min(to_fabric + lanes, 1 << 30);
      } else if (target == by_bus_id_.end() || target->second == number) {
        left_out_a_link_ = true;
      } else if (lanes > 0 && joined_.insert(std::minmax(number, target->second)).second) {
        machine_.fast_links.push_back({.gpu = number, .other = target->second, .lanes = lanes});
      }
    }
    if (to_fabric > 0)
      machine_.fast_links.push_back({.gpu = number, .to_fabric = true, .lanes = to_fabric});
  }

  // NVLink-C2C, or NVLink to the CPU, carries the data in place of the PCIe link that is listed.
  void read_coherent_link(Gpu& gpu, pugi::xml_node element) const {
    double megabytes = 0;  // a second
    for (const pugi::xml_node link : element.children("c2c"))
      megabytes += 1.0 * whole_number(link, "bw", 0) * whole_number(link, "count", 0);
    if (megabytes == 0 && gpu.lanes_to_cpu == 0) return;
    gpu.coherent = gpu.uplink_is_coherent = true;
    gpu.uplink = {.numa_node = gpu.uplink.numa_node,
                  .bandwidth = figure(megabytes * 1e6, Basis::read)};
  }

  const XmlFile& file_;
  Machine machine_{.source = "NCCL XML"};
  std::vector<std::pair<pugi::xml_node, Uplink>> found_;
  std::map<int, pugi::xml_node> elements_;
  std::map<std::string, int> by_bus_id_;
  std::set<std::pair<int, int>> joined_;
  bool left_out_a_link_ = false;
};

}  // namespace

Machine read_nccl(const XmlFile& file) { return NcclReader{file}.read(); }

}  // namespace memspace::topo
