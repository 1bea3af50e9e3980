#include "backends/opencl/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>

#include "backends/runtime/emulation.h"

namespace memspace::opencl {
namespace {

std::string describe_home(const Home& home) {
  if (home.kind == MemoryKind::pinned) return "pinned memory";
  if (home.kind == MemoryKind::pageable) return "pageable memory";
  return fmt::format("{} of device {} in context {}",
                     home.kind == MemoryKind::shared ? "shared virtual memory" : "buffers",
                     home.site.device, home.site.context);
}

}  // namespace

Placement::Placement(const Topology& topology) {
  const Platform& platform = Platform::get();
  const auto is_cpu = [&](DeviceId device) { return topology.device(device).kind == "cpu"; };
  std::map<std::string, int> contexts;
  std::vector<std::vector<std::string>> guests(platform.devices.size());
  std::size_t placed = 0;
  for (const Device& device : topology.devices()) {
    const int context = contexts.try_emplace(device.context, contexts.size()).first->second;
    Site& site = sites.emplace_back(Site{context % Platform::most_contexts});
    if (device.kind == "cpu") continue;
    site.device = static_cast<int>(placed++ % guests.size());
    guests[site.device].push_back(device.name);
  }
  remarks.lines.push_back(platform.name + ", " + platform.version);
  for (std::size_t i = 0; i < guests.size() && !guests[i].empty(); ++i) {
    remarks.lines.push_back(fmt::format("device {}, {}, {} {}", i, platform.device_names[i],
                                        guests[i].size() > 1 ? "is shared by" : "runs",
                                        fmt::join(guests[i], ", ")));
  }

  std::vector<std::string> described;
  for (const Space& space : topology.spaces()) {
    const auto user = std::ranges::find_if_not(space.devices, is_cpu);
    Home& home = homes.emplace_back();
    if (user != space.devices.end()) home.site = sites[index_of(*user)];
    if (space.kind == SpaceKind::device && std::ranges::none_of(space.devices, is_cpu)) {
      home.kind = MemoryKind::buffer;
    } else if (space.kind != SpaceKind::unpinned_host) {
      const bool shared = space.kind != SpaceKind::pinned_host && platform.fine_svm;
      home.kind = shared ? MemoryKind::shared : MemoryKind::pinned;
    }
    described.push_back(space.name + " is " + describe_home(home));
  }
  remarks.lines.push_back(fmt::to_string(fmt::join(described, ", ")));

  remarks.emulated_rules = runtime::emulated_rules(
      {.devices = placed > guests.size(), .contexts = contexts.size() > Platform::most_contexts});
}

}  // namespace memspace::opencl
