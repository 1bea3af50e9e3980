#include "backends/cuda/mapping.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>

#include "backends/runtime/emulation.h"

namespace memspace::cuda {
namespace {

bool runs_as_gpu(const Device& device) { return device.kind != "cpu"; }

std::string describe_home(const Home& home) {
  if (home.kind == MemoryKind::managed) return "managed memory";
  if (home.kind == MemoryKind::pinned) return "pinned memory";
  if (home.kind == MemoryKind::registered) return "registered pageable memory";
  if (home.kind == MemoryKind::pageable) return "pageable memory";
  return fmt::format("device memory of GPU {}{}{}", home.gpu,
                     home.peers.empty() ? "" : " with peer access for GPU ",
                     fmt::join(home.peers, " and GPU "));
}

}  // namespace

bool Home::reached_by(Gpu user) const {
  if (kind != MemoryKind::device) return kind != MemoryKind::pageable;
  return user == gpu || std::ranges::find(peers, user) != peers.end();
}

int gpus_wanted(const Topology& topology) {
  return static_cast<int>(std::ranges::count_if(topology.devices(), runs_as_gpu));
}

bool spaces_can_share(const Topology& topology, SpaceId from, SpaceId to) {
  if (topology.memory_of(from) != topology.memory_of(to)) return false;
  const SpaceKind kind = topology.space(from).kind;
  if (kind == SpaceKind::pinned_host || kind == SpaceKind::managed) return true;
  const std::vector<DeviceId>& users = topology.space(to).devices;
  return std::ranges::all_of(users, [&](DeviceId user) {
    return topology.addresses(user, from) || (is_host(kind) && !runs_as_gpu(topology.device(user)));
  });
}

Mapping::Mapping(const Topology& topology, Gpus& gpus) {
  int placed = 0;
  for (const Device& device : topology.devices()) {
    devices_.push_back(runs_as_gpu(device) ? std::optional{placed++ % gpus.count()} : std::nullopt);
  }
  for (const Space& space : topology.spaces()) spaces_.push_back(place(space, gpus));
}

Home Mapping::place(const Space& space, Gpus& gpus) const {
  std::vector<Gpu> users;
  bool host_uses = false;
  for (const DeviceId device : space.devices) {
    const std::optional<Gpu> gpu = gpu_of(device);
    host_uses |= !gpu;
    if (gpu && std::ranges::find(users, *gpu) == users.end()) users.push_back(*gpu);
  }
  const Gpu first = users.empty() ? 0 : users.front();

  if (space.kind == SpaceKind::pinned_host) return {MemoryKind::pinned, first};
  if (space.kind == SpaceKind::unpinned_host) {
    if (users.empty()) return {MemoryKind::pageable};
    const bool registers = gpus.all(&GpuTraits::registers_host_memory);
    return {registers ? MemoryKind::registered : MemoryKind::pinned, first};
  }
  if (space.kind == SpaceKind::device && !host_uses) {
    std::erase(users, first);
    const auto connects = [&](Gpu user) { return gpus.connect(user, first); };
    if (std::ranges::all_of(users, connects)) {
      return {MemoryKind::device, first, std::move(users)};
    }
  }
  // Without concurrent access, any running kernel would bar the host from all managed memory.
  return {gpus.all(&GpuTraits::concurrent_managed) ? MemoryKind::managed : MemoryKind::pinned,
          first};
}

Remarks Mapping::remarks(const Topology& topology, Gpus& gpus) const {
  const auto in_another_context = [&](const Device& device) {
    return device.context != topology.devices()[0].context;
  };
  Remarks remarks{.emulated_rules = runtime::emulated_rules(
                      {.devices = gpus.count() < gpus_wanted(topology),
                       .contexts = std::ranges::any_of(topology.devices(), in_another_context)})};
  for (Gpu gpu = 0; gpu < gpus.count(); ++gpu) {
    std::vector<std::string> guests;
    for (std::size_t i = 0; i < devices_.size(); ++i) {
      if (devices_[i] == gpu) guests.push_back(topology.devices()[i].name);
    }
    if (guests.empty()) guests = {"only the CPUs' streams"};
    remarks.lines.push_back(fmt::format("GPU {}, {}, {} {}", gpu, gpus.describe(gpu),
                                        guests.size() > 1 ? "is shared by" : "runs",
                                        fmt::join(guests, ", ")));
  }
  std::vector<std::string> homes(spaces_.size());
  for (std::size_t i = 0; i < spaces_.size(); ++i) {
    homes[i] = topology.spaces()[i].name + " is " + describe_home(spaces_[i]);
  }
  remarks.lines.push_back(fmt::to_string(fmt::join(homes, ", ")));
  return remarks;
}

}  // namespace memspace::cuda
