#include "tools/cli/backend_flags.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <cstdlib>

#include "proptests/campaign/replay.h"
#include "proptests/faults/faults.h"
#include "tools/cli/arguments.h"

namespace memspace::cli {
namespace {

// In virtual time no op is slow, unless the machine is busy; a real runtime may have to compile.
constexpr double usual_op_timeout = 2;
constexpr double real_op_timeout = 30;

bool is_plugin(const std::string& name) { return name.starts_with("pjrt:"); }

}  // namespace

std::vector<Option> BackendFlags::flags() {
  return {
      {"--fault", "Plant one of `memspace faults --list`; may be repeated", &faults},
      {"--known", "A file of accepted failures, which do not fail the run", &known_file},
      {"--op-timeout", "When an op has hung (default 2s; on real devices 30s)", &op_timeout},
      {"--devices", "How many devices to shard over: JAX's CPUs, or GPUs of our own backends",
       &devices},
      {"--python", "The interpreter of a Python adapter", &options.python},
      {"--plugin-option", "KEY=VALUE, for a PJRT client; may be repeated", &options.plugin_options},
      {"--capabilities", "A file of capabilities that the backend must have",
       &options.capabilities_file}};
}

Subject BackendFlags::subject(const std::string& name,
                              const std::vector<std::string>& planted) const {
  std::string flags = "--backend " + shell_word(name);
  const auto add = [&](const char* flag, const std::string& value) {
    flags += fmt::format(" {} {}", flag, shell_word(value));
  };
  for (const std::string& fault : planted) add("--fault", fault);
  if (devices) add("--devices", std::to_string(*devices));
  if (options.python != BackendOptions{}.python) add("--python", options.python);
  for (const std::string& option : options.plugin_options) add("--plugin-option", option);
  // Of a plugin and another backend, a pin is the plugin's.
  BackendOptions own = options;
  if (!is_plugin(name) && std::ranges::any_of(names, is_plugin)) own.capabilities_file.clear();
  if (!own.capabilities_file.empty()) add("--capabilities", own.capabilities_file);
  if (!op_timeout.empty()) add("--op-timeout", op_timeout);
  // A planted fault that breaks down may leave the worker in any state.
  const bool restarts_itself = find_backend(name, options).restarts_itself && planted.empty();
  return {name, with_faults(backend_factory(name, own), planted), flags,
          find_backend(name, options).restarts_itself || name.starts_with("exec:"),
          restarts_itself};
}

std::optional<std::string> why_unavailable(const std::string& name, const BackendOptions& options) {
  try {
    const auto require_device = find_backend(name, options).require_device;
    // In a worker too, since it loads a vendor's library.
    const BackendFactory only_look = [&](const Topology& topology) {
      require_device();
      return backend_factory("model")(topology);
    };
    try_to_start({.subjects = {{name, require_device ? only_look : backend_factory(name, options)}},
                  .topology = Topology::load("one-gpu")});
    return std::nullopt;
  } catch (const Unavailable& error) {
    return error.what();
  }
}

std::string BackendFlags::best_backend() {
  const auto why_no_gpu = why_unavailable("cuda", {});
  if (!why_no_gpu) {
    why_chosen = "chose cuda, since this machine has a GPU";
    return "cuda";
  }
  const auto why_not = why_unavailable("cuda-sim", {});
  why_chosen = why_not ? "chose cpu, since " + *why_not
                       : "chose cuda-sim, since this machine has no usable GPU (" +
                             why_no_gpu->substr(0, why_no_gpu->find("; --backend")) + ")";
  return why_not ? "cpu" : "cuda-sim";
}

bool BackendFlags::any_real_device() const {
  return std::ranges::any_of(
      names, [&](const std::string& name) { return find_backend(name, options).real_device; });
}

bool BackendFlags::all_tell_their_devices() const {
  return std::ranges::all_of(names, [&](const std::string& name) {
    const BackendEntry entry = find_backend(name, options);
    return entry.tells_its_devices || !entry.real_device;
  });
}

void BackendFlags::check_topology(const std::string& topology) const {
  if (devices && !topology.empty())
    throw InputError{"--devices and --topology each say what the machine is; keep one"};
  for (const std::string& name : names) {
    if (topology.empty() || topology == "random" || find_backend(name, options).takes_topology)
      continue;
    throw InputError{fmt::format("{} reports its own topology; leave out --topology", name)};
  }
}

// Another process finds the number in its environment, and our own backends get a topology.
void BackendFlags::ask_for_devices(Campaign& campaign) const {
  within("--devices", *devices, Sharding::max_devices);
  const auto takes_topology = [&](const std::string& name) {
    return find_backend(name, options).takes_topology;
  };
  for (const std::string& name : names) {
    const bool shipped = std::ranges::count(backend_entries(), name, &BackendEntry::name) > 0;
    if (!takes_topology(name) && name != "jax" && (shipped || is_plugin(name)))
      throw InputError{fmt::format("{} has the devices that it has; leave out --devices", name)};
  }
  setenv("MEMSPACE_DEVICES", std::to_string(*devices).c_str(), 1);
  if (!std::ranges::all_of(names, takes_topology)) return;
  campaign.topology = Topology::parse(fmt::format(R"(version: 1
name: {0}-gpus
devices: [{{name: cpu, kind: cpu, default: ram}}, {{name: gpu$i, count: {0}, kind: gpu, default: hbm$i}}]
spaces:
  - {{name: ram, kind: unpinned_host, devices: [cpu]}}
  - {{name: pinned, kind: pinned_host, devices: [cpu, gpu*]}}
  - {{name: hbm$i, count: {0}, kind: device, devices: [gpu$i]}}
)",
                                                  *devices),
                                      "--devices");
}

Campaign BackendFlags::campaign() {
  Campaign campaign{.faults = faults, .known_file = known_file};
  if (!known_file.empty()) campaign.known = load_known_failures(known_file);
  if (!options.plugin_options.empty() && std::ranges::none_of(names, is_plugin)) {
    throw InputError{"--plugin-option is only for a pjrt:PATH backend; leave it out"};
  }
  if (!op_timeout.empty()) options.op_timeout = positive_seconds("--op-timeout", op_timeout);
  for (std::string& name : names) {
    if (name.empty()) name = best_backend();
  }
  if (devices) ask_for_devices(campaign);
  for (const std::string& name : names) {
    campaign.subjects.push_back(
        subject(name, &name == &names.back() ? faults : std::vector<std::string>{}));
  }
  if (names.size() == 2 && names.front() == names.back())
    campaign.subjects.back().name += " (second)";
  campaign.op_timeout = !op_timeout.empty() ? options.op_timeout
                        : any_real_device() ? real_op_timeout
                                            : usual_op_timeout;
  return campaign;
}

}  // namespace memspace::cli
