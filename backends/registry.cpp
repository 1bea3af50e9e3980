#include "backends/registry.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "backends/cpu/cpu.h"
#include "backends/cuda/backends.h"
#include "backends/opencl/backend.h"
#include "backends/pin.h"
#include "backends/pjrt/pjrt.h"
#include "backends/remote/remote.h"
#include "model/reference/model_backend.h"
#include "topology/support/words.h"

namespace memspace {
namespace {

// For a backend that needs nothing but a topology.
BackendEntry own_entry(const std::string& name, const std::string& summary,
                       const BackendFactory& make, bool real_device = false) {
  return {name, summary, true, real_device,
          [make](const std::string&, const BackendOptions&) { return make; }};
}

BackendEntry opencl_entry() {
  BackendEntry entry = own_entry(
      "opencl", "the runtime on OpenCL devices",
      [](const Topology& on) { return make_runtime(on, opencl::make_driver(on)); }, true);
  entry.require_device = opencl::require_device;
  return entry;
}

BackendEntry adapter_entry(const std::string& library, const std::string& summary) {
  const auto prepare = [library](const std::string&, const BackendOptions& options) {
    return [library, python = options.python](const Topology&) {
      return remote::make_adapter_backend(library, python);
    };
  };
  return {library, summary, false, true, prepare, true};
}

BackendEntry telling(BackendEntry entry, bool tells = true) {
  entry.tells_its_devices = tells;
  return entry;
}

BackendFactory prepare_plugin(const std::string& path, const BackendOptions& options) {
  // A probe is timed by the wall clock, which on a busy machine runs on while the plugin waits.
  pjrt::Plugin plugin{path, options.plugin_options, Seconds{3 * options.op_timeout}};
  if (!options.capabilities_file.empty()) {
    plugin.pin = std::bind_front(&Pin::read, Pin{options.capabilities_file, false});
  }
  return pjrt::plugin_factory(plugin);
}

BackendFactory prepare_command(const std::string& command, const BackendOptions& /*options*/) {
  return [command](const Topology&) { return remote::make_exec_backend(command); };
}

BackendEntry file_entry(const std::string& file) {
  std::error_code ignored;
  if (!file.ends_with(".py")) {
    throw InputError{fmt::format(
        "no backend is named '{0}'; the name of an adapter's file ends in .py. Write exec:{0} for "
        "a program, or pjrt:{0} for a plugin",
        file)};
  }
  if (!std::filesystem::is_regular_file(file, ignored)) {
    throw InputError{
        fmt::format("there is no adapter file {}; check the path",
                    std::filesystem::absolute(file, ignored).lexically_normal().string())};
  }
  return adapter_entry(file, "An adapter's file");
}

// The adapters of "a+b". A + in the path of a file that exists parts nothing.
std::vector<std::string> members_of(const std::string& name) {
  std::vector<std::string> members;
  std::error_code ignored;
  for (std::string rest = name;;) {
    std::size_t end = rest.size();
    const std::size_t first = std::min(rest.find('+'), end);
    while (end > first && !std::filesystem::is_regular_file(rest.substr(0, end), ignored))
      end = rest.rfind('+', end - 1);
    members.push_back(rest.substr(0, end));
    if (end == rest.size()) return members;
    rest.erase(0, end + 1);
  }
}

}  // namespace

std::string usual_python() {
  const char* chosen = std::getenv("MEMSPACE_PYTHON");
  return chosen != nullptr && *chosen != '\0' ? chosen : "python3";
}

const std::vector<BackendEntry>& backend_entries() {
  static const std::vector<BackendEntry> entries{
      own_entry("model", "The reference model",
                [](const Topology& on) { return make_model_backend(on); }),
      own_entry("cpu", "the runtime on host memory, with queued work deferred by seed",
                [](const Topology& on) { return make_cpu_backend(on); }),
      own_entry(
          "cuda", "the runtime on NVIDIA GPUs",
          [](const Topology& on) { return make_runtime(on, cuda::make_gpu_driver(on)); }, true),
      own_entry(
          "cuda-sim", "the same driver and kernels on a simulated CUDA runtime; not a GPU",
          [](const Topology& on) { return make_runtime(on, cuda::make_simulated_driver(on)); }),
      opencl_entry(),
      {.name = "pjrt:PATH",
       .summary = "Any plugin of the PJRT C API",
       .real_device = true,
       .prepare = prepare_plugin,
       .why_absent = pjrt::why_absent()},
      {"exec:COMMAND", "Any process that speaks the JSON-lines protocol", false, true,
       prepare_command},
      telling(adapter_entry("numpy", "NumPy arrays")),
      telling(adapter_entry("jax", "JAX, on every memory of its local devices")),
      telling(adapter_entry("torch", "PyTorch, on the CPU and its CUDA devices")),
      adapter_entry("dpctl", "dpctl.memory: three kinds of USM, in two contexts a device"),
      adapter_entry("cupy", "CuPy, on its GPUs"),
      telling(adapter_entry("warp", "NVIDIA Warp")),
      telling(adapter_entry("mlx", "MLX")),
      telling(adapter_entry("tinygrad", "tinygrad")),
      adapter_entry("dpnp", "dpnp, on SYCL devices"),
  };
  return entries;
}

std::vector<BackendEntry> added_entries(const std::string& python) {
  // Asking starts an interpreter, and a command looks its backend up several times.
  static std::map<std::string, std::vector<std::string>> names;
  if (!names.contains(python)) names[python] = remote::added_adapters(python);
  std::vector<BackendEntry> entries;
  for (const std::string& name : names[python]) {
    if (std::ranges::count(backend_entries(), name, &BackendEntry::name) > 0) continue;
    entries.push_back(adapter_entry(name, "An adapter from another package"));
  }
  return entries;
}

BackendEntry find_backend(const std::string& name, const BackendOptions& options) {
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
  const std::vector<std::string> members = members_of(name);
  if (members.size() == 1 && (name.ends_with(".py") || stem(name).find('/') != std::string::npos))
    return file_entry(name);
  for (const BackendEntry& entry : added_entries(options.python)) {
    if (entry.name == name) return entry;
    known.push_back(entry.name);
  }
  if (members.size() > 1) {
    for (const std::string& member : members) check_member(member, options);
    const auto tells = [&](const std::string& member) {
      return find_backend(member, options).tells_its_devices;
    };
    return telling(adapter_entry(name, "Several adapters in one process"),
                   std::ranges::all_of(members, tells));
  }
  throw InputError{fmt::format("no backend is named '{}'; {}", name, suggest(name, known))};
}

void check_member(const std::string& name, const BackendOptions& options) {
  if (name.empty()) throw InputError{"a + needs an adapter on each side, as in numpy+torch"};
  if (!find_backend(name, options).restarts_itself) {
    throw InputError{fmt::format(
        "{} is no Python adapter, and only those can exchange arrays; write numpy+torch, say",
        name)};
  }
}

BackendFactory backend_factory(const std::string& name, const BackendOptions& options) {
  const auto colon = name.find(':');
  const std::string argument = colon == std::string::npos ? "" : name.substr(colon + 1);
  const BackendEntry entry = find_backend(name, options);
  if (options.capabilities_file.empty()) return entry.prepare(argument, options);
  const Pin pin{options.capabilities_file, entry.takes_topology};
  return pin.around(entry.prepare(argument, options));
}

}  // namespace memspace
