// Counts of the calls that take a real runtime long, or that may close a race's window.
#pragma once

#include <cstdint>
#include <string_view>

namespace memspace::cuda::sim {

struct Costs {
  std::uint64_t calls = 0;
  std::uint64_t work = 0;     // copies, fills, kernels and host functions
  std::uint64_t waits = 0;    // of the host, for one stream or event
  std::uint64_t handles = 0;  // streams, events and pools that are made or destroyed
  // Calls that may wait for every stream: those that load a kernel, and those that allocate, free
  // or register memory outside a pool.
  std::uint64_t fences = 0;
  std::uint64_t fences_in_flight = 0;  // while the host had yet to see some work finish
  std::uint64_t full_spins = 0;        // kernels that watched the clock until their time was over

  void count(std::string_view call, bool in_flight);
};

}  // namespace memspace::cuda::sim
