// Recognises the format of a file and imports it.
#include <fmt/core.h>
#include <memspace/error.h>
#include <memspace/topology.h>

#include <filesystem>

#include "topology/import/gpu_models.h"
#include "topology/import/machine.h"
#include "topology/import/xml.h"

namespace memspace::topo {
namespace {

Machine read_any(const std::string& text, const std::string& origin, const ImportOptions& options) {
  constexpr int most_lanes = 18;
  const int lanes = options.gpu_model.empty() ? 0 : gpu_model_named(options.gpu_model).lanes;
  // First, because a bug report that holds a matrix may well start with HTML.
  if (auto machine = read_smi_matrix(text, origin, lanes > 0 ? lanes : most_lanes)) return *machine;
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string::npos)
    throw InputError{fmt::format("{}: is empty; {}", origin, import_formats)};
  if (text[start] != '<') {
    throw InputError{
        fmt::format("{}: is not XML and holds no matrix of GPUs; {}", origin, import_formats)};
  }
  const XmlFile file{text, origin};
  const std::string root = file.root().name();
  if (root == "system") return read_nccl(file);
  if (root == "topology") return read_hwloc(file);
  throw InputError{fmt::format("{}: is XML of another kind, starting with <{:.40}>; {}", origin,
                               root, import_formats)};
}

}  // namespace

std::string import_topology(const std::string& text, const std::string& origin,
                            const ImportOptions& options) {
  Machine machine = read_any(text, origin, options);
  if (std::max(machine.gpus.size(), machine.numa_nodes.size()) > max_import_parts) {
    throw InputError{fmt::format("{}: has over {} GPUs or NUMA nodes; import one host", origin,
                                 max_import_parts)};
  }
  complete(machine, options);
  for (const std::string& warning : machine.warnings)
    fmt::print(stderr, "{}: warning: {}\n", origin, warning);
  std::string yaml = machine_yaml(
      machine, options.name.empty() ? std::filesystem::path{origin}.stem().string() : options.name);
  Topology::parse(yaml, "the topology imported from " + origin);
  return yaml;
}

}  // namespace memspace::topo
