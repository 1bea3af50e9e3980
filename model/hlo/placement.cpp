#include "model/hlo/placement.h"

#include <cmath>
#include <tuple>

#include "model/hlo/amount.h"
#include "topology/support/every.h"

namespace memspace::hlo {
namespace {

// Infinite if there is no route, or its speed is unknown.
double seconds_between(const Topology& topology, SpaceId from, SpaceId to) {
  constexpr std::uint64_t typical_bytes = 64 << 20;
  try {
    return topology.route(from, to, typical_bytes).seconds.value_or(HUGE_VAL);
  } catch (const InputError&) {
    return HUGE_VAL;
  }
}

}  // namespace

Placement::Placement(const Module& module, std::int64_t devices, Topology topology)
    : topology_{std::move(topology)} {
  const auto is_cpu = [](const Device& device) { return device.kind == "cpu"; };
  const bool only_cpus = std::ranges::all_of(topology_.devices(), is_cpu);
  for (const DeviceId id : every<DeviceId>(topology_.devices().size())) {
    if (only_cpus || !is_cpu(topology_.device(id))) devices_.push_back(id);
  }
  if (std::ssize(devices_) < devices) {
    throw InputError{
        fmt::format("{}: the module runs on {} devices and {} has {}; give a larger topology",
                    module.file, devices, topology_.name(), devices_.size())};
  }
  devices_.resize(static_cast<std::size_t>(devices));
}

const Device& Placement::device(std::int64_t number) const {
  return topology_.device(devices_[static_cast<std::size_t>(number)]);
}

std::optional<SpaceId> Placement::space(std::int64_t device, std::int64_t color) {
  const auto [found, is_new] = spaces_.try_emplace({device, color});
  if (is_new) found->second = nearest(devices_[static_cast<std::size_t>(device)], color);
  return found->second;
}

std::optional<SpaceId> Placement::nearest(DeviceId device, std::int64_t color) const {
  const SpaceId home = topology_.device(device).default_space;
  if (color == 0) return home;
  std::vector<SpaceId> addressed, others;
  for (const SpaceId id : every<SpaceId>(topology_.spaces().size())) {
    if (topology_.space(id).color == color)
      (topology_.addresses(device, id) ? addressed : others).push_back(id);
  }
  // A device can copy to host memory that it does not address, but has no use for another's own.
  const auto& candidates = addressed.empty() && color == host_space ? others : addressed;
  if (candidates.empty()) return std::nullopt;
  return std::ranges::min(candidates, {}, [&](SpaceId id) {
    const double seconds = seconds_between(topology_, id, home);
    // XLA's host memory is pinned.
    return std::tuple{std::isinf(seconds), topology_.space(id).kind == SpaceKind::unpinned_host,
                      seconds};
  });
}

std::vector<Shortage> Placement::shortages(const std::vector<Peak>& peaks) {
  std::map<SpaceId, std::uint64_t> needs;
  for (const Peak& peak : peaks) {
    for (std::int64_t number = 0; number < devices(); ++number) {
      const auto place = space(number, peak.space);
      if (!place) continue;
      std::uint64_t& needed = needs[topology_.memory_of(*place)];
      needed = sum_of(needed, peak.bytes).value_or(UINT64_MAX);
    }
  }
  std::vector<Shortage> found;
  for (const auto& [memory, needed] : needs) {
    const std::uint64_t capacity = topology_.space(memory).capacity.value_or(UINT64_MAX);
    if (needed > capacity) found.push_back({memory, needed, capacity});
  }
  return found;
}

}  // namespace memspace::hlo
