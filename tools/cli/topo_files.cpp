// The commands that write a file: `topo import`, `topo probe` and `topo draw`.
#include <fmt/core.h>
#include <memspace/error.h>
#include <nlohmann/json.hpp>

#include "backends/cuda/probe.h"
#include "tools/cli/commands.h"
#include "tools/cli/topology_argument.h"
#include "topology/draw.h"
#include "topology/import/import.h"
#include "topology/measured/measurement.h"
#include "topology/support/files.h"
#include "topology/support/words.h"

namespace memspace::cli {
namespace {

struct Destination {
  std::string file;
  bool json = false;

  Option file_option(std::string help) { return {"-o,--output", std::move(help), &file}; }
  Option json_option() { return {"--json", "Print one JSON object that holds the text", &json}; }

  Exit deliver(const char* format, const std::string& text) const {
    if (!file.empty()) write_whole(file, text);
    if (json) {
      fmt::print("{}\n", nlohmann::json{{format, text}}.dump(
                             -1, ' ', false, nlohmann::json::error_handler_t::replace));
    } else if (file.empty()) {
      fmt::print("{}", text);
    }
    return Exit::agreed;
  }
};

struct ImportArguments {
  std::string file, name, gpu, gpu_memory, host_memory, host_link, numa_link, pcie_peers;
  std::optional<std::uint64_t> gpus;
  Destination destination;

  topo::ImportOptions options() const {
    topo::ImportOptions options{.name = name, .gpu_model = gpu};
    if (!gpu_memory.empty()) options.gpu_memory = parse_bytes(gpu_memory);
    if (!host_memory.empty()) options.host_memory = parse_bytes(host_memory);
    if (!host_link.empty()) options.host_link = parse_bandwidth(host_link);
    if (!numa_link.empty()) options.numa_link = parse_bandwidth(numa_link);
    warn_if_it_may_be_bits(gpu_memory, "--gpu-memory");
    warn_if_it_may_be_bits(host_memory, "--host-memory");
    warn_if_it_may_be_bits(host_link, "--host-link");
    warn_if_it_may_be_bits(numa_link, "--numa-link");
    if (gpus && (*gpus == 0 || *gpus > topo::max_measured_parts)) {
      throw InputError{
          fmt::format("--gpus cannot be {}; give 1 to {}", *gpus, topo::max_measured_parts)};
    }
    if (gpus) options.gpus = static_cast<int>(*gpus);
    if (pcie_peers.empty()) return options;
    options.pcie_peers = lower_case(pcie_peers) == "yes";
    if (!*options.pcie_peers && lower_case(pcie_peers) != "no") {
      throw InputError{fmt::format("--pcie-peers cannot be '{}'; give yes or no", pcie_peers)};
    }
    return options;
  }
};

std::string probe_this_machine() {
  std::vector<topo::ProbedGpu> gpus;
  std::string note;
  try {
    gpus = cuda::probe_gpus();
  } catch (const Unavailable& why) {
    const std::string_view message = why.what();
    note = fmt::format("No GPU was measured ({}).", message.substr(0, message.find_first_of(";.")));
  }
  return topo::probe_topology(gpus, note);
}

}  // namespace

Command topo_import_command() {
  const auto given = std::make_shared<ImportArguments>();
  return {
      "topo import",
      "Turn hwloc or NCCL XML, `nvidia-smi topo -m` or measured rates into a topology",
      {"memspace topo import configs/imports/four-gpus.txt --gpu a100 --host-memory 256GiB",
       "nvidia-smi topo -m | memspace topo import - -o mine.yaml"},
      {{"file", "The file, or - for standard input; its format is recognised", &given->file, true},
       {"--name", "The topology's name (default: the file's)", &given->name},
       {"--gpu", "The GPU model, such as h100 or as nvidia-smi names it, for what the file lacks",
        &given->gpu},
       {"--gpus", "How many GPUs there are, for nvbandwidth's SUM lines alone", &given->gpus},
       {"--gpu-memory", "The capacity of each GPU, such as 80GB", &given->gpu_memory},
       {"--host-memory", "The capacity of each NUMA node", &given->host_memory},
       {"--host-link", "The speed from a GPU towards its CPU, such as 25GB/s", &given->host_link},
       {"--numa-link", "The speed between NUMA nodes", &given->numa_link},
       {"--pcie-peers", "yes or no: whether GPUs joined only by PCIe have peer access",
        &given->pcie_peers},
       given->destination.file_option("Write the YAML here instead of printing it"),
       given->destination.json_option()},
      [given] {
        const topo::ImportOptions options = given->options();
        const std::string file = given->file == "-" ? "/dev/stdin" : given->file;
        return given->destination.deliver(
            "yaml", topo::import_topology(read_text(file, topo::max_import_bytes), file, options));
      }};
}

Command topo_probe_command() {
  const auto destination = std::make_shared<Destination>();
  return {"topo probe",
          "Describe this machine as a topology, with measured speeds",
          {"memspace topo probe", "memspace topo probe -o mine.yaml"},
          {destination->file_option("Write the YAML here instead of printing it"),
           destination->json_option()},
          [destination] { return destination->deliver("yaml", probe_this_machine()); }};
}

Command topo_draw_command() {
  struct Arguments {
    TopologyArgument topology;
    Destination destination;
    bool expand = false;
  };
  const auto given = std::make_shared<Arguments>();
  return {"topo draw",
          "Draw a topology as DOT or SVG",
          {"memspace topo draw two-gpus-one-pool -o pool.svg",
           "memspace topo draw dgx-1 --expand -o dgx-1.dot"},
          {given->topology.option("topology"),
           given->destination.file_option("A .svg or .dot file (default: print DOT)"),
           {"--expand", "Draw every part, instead of those that are alike once", &given->expand},
           given->topology.seed_option(),
           given->destination.json_option()},
          [given] {
            const std::string& file = given->destination.file;
            const std::string ending = lower_case(std::filesystem::path{file}.extension().string());
            if (!file.empty() && ending != ".svg" && ending != ".dot" && ending != ".gv") {
              throw InputError{
                  fmt::format("'{}' names no format that is drawn; end it in .svg or .dot", file)};
            }
            const std::string dot = topo::draw_dot(given->topology.load(), given->expand);
            return ending == ".svg" ? given->destination.deliver("svg", topo::dot_to_svg(dot))
                                    : given->destination.deliver("dot", dot);
          }};
}

}  // namespace memspace::cli
