// How a topology's devices and spaces lie on the platform.
#pragma once

#include <memspace/backend.h>
#include <memspace/topology.h>

#include <vector>

#include "backends/opencl/allocator.h"

namespace memspace::opencl {

struct Placement {
  explicit Placement(const Topology& topology);

  std::vector<Site> sites;  // by device; a CPU's queue waits for events on device 0
  std::vector<Home> homes;  // by space
  Remarks remarks;
};

}  // namespace memspace::opencl
