// Recognises the format of a file and imports it.
#include <fmt/core.h>
#include <memspace/error.h>
#include <memspace/topology.h>

#include <algorithm>
#include <filesystem>

#include "topology/calibrate/calibrate.h"
#include "topology/import/gpu_models.h"
#include "topology/import/machine.h"
#include "topology/import/xml.h"

namespace memspace::topo {
namespace {

void warn(const std::string& origin, const std::string& warning) {
  fmt::print(stderr, "{}: warning: {}\n", origin, warning);
}

Machine read_xml(const std::string& text, const std::string& origin) {
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string::npos)
    throw InputError{fmt::format("{}: is empty; {}", origin, import_formats)};
  if (text[start] != '<') {
    throw InputError{
        fmt::format("{}: is not XML and holds no matrix of GPUs or measured figure; {}", origin,
                    import_formats)};
  }
  const XmlFile file{text, origin};
  const std::string root = file.root().name();
  if (root == "system") return read_nccl(file);
  if (root == "topology") return read_hwloc(file);
  throw InputError{fmt::format("{}: is XML of another kind, starting with <{:.40}>; {}", origin,
                               root, import_formats)};
}

class Importer {
 public:
  Importer(const std::string& text, const std::string& origin, const ImportOptions& options)
      : text_{text}, origin_{origin}, options_{options} {}

  std::string import() {
    Machine machine = read();
    if (std::max(machine.gpus.size(), machine.numa_nodes.size()) > max_import_parts) {
      throw InputError{fmt::format("{}: has over {} GPUs or NUMA nodes; import one host", origin_,
                                   max_import_parts)};
    }
    apply_peer_access(readings_, machine);
    complete(machine, options_);
    for (const std::string& warning : machine.warnings) warn(origin_, warning);
    for (const std::string& note : readings_.notes) fmt::print(stderr, "{}\n", note);
    if (!readings_.has_figures())
      machine.notes.insert(machine.notes.end(), readings_.notes.begin(), readings_.notes.end());
    std::string yaml =
        machine_yaml(machine, options_.name.empty() ? std::filesystem::path{origin_}.stem().string()
                                                    : options_.name);
    const Topology topology = Topology::parse(yaml, "the topology imported from " + origin_);
    if (!readings_.has_figures()) return yaml;
    try {
      return fitted(topology, machine);
    } catch (const InputError& error) {
      do_without_measurements(error);
      return yaml;
    }
  }

 private:
  // A report that holds a matrix may hold anything else too, and the matrix is still good.
  void do_without_measurements(const InputError& error) {
    if (!from_matrix_) throw error;
    warn(origin_, fmt::format("only the matrix is used: {}", error.what()));
    readings_ = {};
  }

  std::optional<Machine> read_matrix() const {
    constexpr int most_lanes = 18;
    const int lanes = options_.gpu_model.empty() ? 0 : gpu_model_named(options_.gpu_model).lanes;
    return read_smi_matrix(text_, origin_, lanes > 0 ? lanes : most_lanes);
  }

  // XML comes last, because a bug report may well start with HTML.
  Machine read() {
    std::optional<Machine> machine = read_matrix();
    from_matrix_ = machine.has_value();
    try {
      read_measurements(text_, origin_, options_.gpus, readings_);
    } catch (const InputError& error) {
      do_without_measurements(error);
    }
    if (options_.pcie_peers == false && !from_matrix_) turn_peer_access_off();
    if (machine) {
      for (auto& [number, gpu] : machine->gpus) {
        if (readings_.gpus.contains(number)) gpu.model = readings_.gpus.at(number);
      }
      return *machine;
    }
    leave_out_misleading(readings_);
    if (readings_.has_figures() || (!readings_.tools.empty() && !readings_.gpus.empty()))
      return machine_of(readings_);
    if (!readings_.notes.empty()) throw InputError{readings_.notes.front()};
    return read_xml(text_, origin_);
  }

  void turn_peer_access_off() {
    if (!readings_.xgmi.empty()) return;
    for (Measurement& one : readings_.measurements) {
      const auto [from, to] = one.timed.front();
      if (one.timed.front().between_gpus() && !one.peers_off &&
          readings_.are_peers(from.number, to.number).value_or(true))
        one.left_out = "--pcie-peers no turns peer access off";
    }
    readings_.peer_access.clear();
    readings_.no_peer_access = true;
  }

  std::string fitted(const Topology& topology, const Machine& machine) {
    Description description = topology.graph().description;
    // With one node nothing needs to pass through it, and peers keep to the links found for them.
    if (!from_matrix_ && machine.numa_nodes.size() == 1 && !machine.fast_links.empty())
      description.spaces.front().forwards = false;
    readings_.notes.insert(readings_.notes.end(), machine.notes.begin(), machine.notes.end());
    const Calibration calibration =
        calibrate(make_topology(description), readings_, {.staged = StagedCopies::first});
    const auto missed = std::ranges::count_if(calibration.comparisons, [](const Comparison& one) {
      return one.measurement.lone() && one.unexplained();
    });
    if (missed > 0) {
      warn(origin_, fmt::format("{} of the one-way rates come back over 5% off; the YAML's first "
                                "lines say which",
                                missed));
    }
    Remarks remarks{.given = {static_cast<double>(options_.gpu_memory.value_or(0)),
                              static_cast<double>(options_.host_memory.value_or(0)),
                              options_.host_link.value_or(0), options_.numa_link.value_or(0)}};
    for (const auto& [number, gpu] : machine.gpus)
      remarks.models[fmt::format("gpu{}", number)] = gpu.model;
    return calibrated_yaml(calibration, remarks);
  }

  const std::string& text_;
  const std::string& origin_;
  const ImportOptions& options_;
  Readings readings_;
  bool from_matrix_ = false;
};

}  // namespace

std::string import_topology(const std::string& text, const std::string& origin,
                            const ImportOptions& options) {
  return Importer{text, origin, options}.import();
}

}  // namespace memspace::topo
