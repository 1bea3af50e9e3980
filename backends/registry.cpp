#include "backends/registry.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include "backends/cpu/cpu.h"
#include "backends/cuda/backends.h"
#include "backends/pjrt/pjrt.h"
#include "backends/remote/remote.h"
#include "model/reference/model_backend.h"
#include "topology/support/words.h"

namespace memspace {
namespace {

BackendEntry adapter_entry(const std::string& library, const std::string& summary) {
  const auto make = [library](const Topology&, const std::string&, const BackendOptions& options) {
    return remote::make_adapter_backend(library, options.python);
  };
  return {library, summary, false, true, make, true};
}

}  // namespace

const std::vector<BackendEntry>& backend_entries() {
  static const std::vector<BackendEntry> entries{
      {"model", "The reference model", true, false,
       [](const Topology& topology, const std::string&, const BackendOptions&) {
         return make_model_backend(topology);
       }},

      {.name = "cpu",
       .summary = "the runtime on host memory, with queued work deferred by seed",
       .takes_topology = true,
       .make = [](const Topology& topology, const std::string&,
                  const BackendOptions&) { return make_cpu_backend(topology); }},

      {.name = "cuda",
       .summary = "the runtime on NVIDIA GPUs",
       .takes_topology = true,
       .real_device = true,
       .make =
           [](const Topology& topology, const std::string&, const BackendOptions&) {
             return make_runtime(topology, cuda::make_gpu_driver(topology));
           }},
      {.name = "cuda-sim",
       .summary = "the same driver and kernels on a simulated CUDA runtime; not a GPU",
       .takes_topology = true,
       .make =
           [](const Topology& topology, const std::string&, const BackendOptions&) {
             return make_runtime(topology, cuda::make_simulated_driver(topology));
           }},

      {"pjrt:PATH", "Any plugin of the PJRT C API", false, true,
       [](const Topology&, const std::string& path, const BackendOptions& options) {
         return pjrt::make_plugin_backend(path, options.plugin_options, options.capabilities_file);
       }},
      {"exec:COMMAND", "Any process that speaks the JSON-lines protocol", false, true,
       [](const Topology&, const std::string& command, const BackendOptions&) {
         return remote::make_exec_backend(command);
       }},
      adapter_entry("numpy", "NumPy arrays"),
      adapter_entry("jax", "JAX, on every memory of its local devices"),
      adapter_entry("torch", "PyTorch, on the CPU and its CUDA devices"),
      adapter_entry("dpctl", "dpctl.memory: three kinds of USM, in two contexts a device"),
      adapter_entry("cupy", "CuPy, on its GPUs"),
  };
  return entries;
}

const BackendEntry& find_backend(const std::string& name) {
  // "exec:COMMAND" and "exec:./mine" are both "exec:".
  const auto stem = [](const std::string& text) {
    const auto colon = text.find(':');
    return colon == std::string::npos ? text : text.substr(0, colon + 1);
  };
  std::vector<std::string> known;
  for (const BackendEntry& entry : backend_entries()) {
    if (stem(entry.name) == stem(name)) return entry;
    known.push_back(entry.name);
  }
  throw InputError{fmt::format("no backend is named '{}'; {}", name, suggest(name, known))};
}

BackendFactory backend_factory(const std::string& name, const BackendOptions& options) {
  const auto colon = name.find(':');
  const std::string argument = colon == std::string::npos ? "" : name.substr(colon + 1);
  return [&entry = find_backend(name), argument, options](const Topology& topology) {
    return entry.make(topology, argument, options);
  };
}

}  // namespace memspace
