// Where a module's devices and memory spaces are on a machine.
#pragma once

#include <memspace/topology.h>

#include <map>

#include "model/hlo/peaks.h"

namespace memspace::hlo {

// A memory that the peaks of all the devices in it do not fit.
struct Shortage {
  SpaceId memory;
  std::uint64_t needed, capacity;
};

class Placement {
 public:
  // The module's devices are the machine's accelerators in order, or its CPUs if it has none.
  // Throws InputError if it has too few.
  Placement(const Module& module, std::int64_t devices, Topology topology);

  const Topology& topology() const { return topology_; }
  std::int64_t devices() const { return std::ssize(devices_); }
  const Device& device(std::int64_t number) const;
  // S(0) is the device's default space, and S(n) the nearest that has the color n.
  std::optional<SpaceId> space(std::int64_t device, std::int64_t color);
  std::vector<Shortage> shortages(const std::vector<Peak>& peaks);

 private:
  std::optional<SpaceId> nearest(DeviceId device, std::int64_t color) const;

  Topology topology_;
  std::vector<DeviceId> devices_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::optional<SpaceId>> spaces_;
};

}  // namespace memspace::hlo
