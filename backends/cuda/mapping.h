// How a topology's devices and spaces lie on the GPUs at hand.
#pragma once

#include <memspace/backend.h>
#include <memspace/topology.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "backends/cuda/gpus.h"

namespace memspace::cuda {

enum class MemoryKind : std::uint8_t { device, managed, pinned, registered, pageable };

struct Home {
  MemoryKind kind = MemoryKind::pageable;
  Gpu gpu = 0;             // that allocates it
  std::vector<Gpu> peers;  // the others whose kernels reach it, if it is device memory

  bool on_host() const { return kind != MemoryKind::device && kind != MemoryKind::managed; }
  bool host_reaches() const { return kind != MemoryKind::device; }
  bool reached_by(Gpu user) const;
};

// The number of devices that run as GPUs: all but the CPUs.
int gpus_wanted(const Topology& topology);

// Whatever the hardware, every device of `to` can use memory that was allocated for `from`.
bool spaces_can_share(const Topology& topology, SpaceId from, SpaceId to);

class Mapping {
 public:
  // Enables the peer access that the topology needs.
  Mapping(const Topology& topology, Gpus& gpus);

  // None for a CPU.
  std::optional<Gpu> gpu_of(DeviceId device) const { return devices_[index_of(device)]; }
  const Home& home(SpaceId space) const { return spaces_[index_of(space)]; }
  Remarks remarks(const Topology& topology, Gpus& gpus) const;

 private:
  Home place(const Space& space, Gpus& gpus) const;

  std::vector<std::optional<Gpu>> devices_;
  std::vector<Home> spaces_;
};

}  // namespace memspace::cuda
