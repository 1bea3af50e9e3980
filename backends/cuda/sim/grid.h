// Runs the threads of one launch, in a seeded order, and checks what they do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "backends/cuda/sim/memory.h"
#include "backends/cuda/sim/traffic.h"
#include "backends/cuda/sim/violation.h"

namespace memspace::cuda::sim {

struct Kernel;

// Addresses that a kernel may use, and the bytes behind them.
struct Region {
  std::uint64_t address = 0, size = 0;
  std::byte* bytes = nullptr;
};

class GlobalMemory {
 public:
  // The region that holds the address. Throws Violation.
  virtual Region map(std::uint64_t address) = 0;

 protected:
  ~GlobalMemory() = default;
};

struct Launch {
  const Kernel* kernel = nullptr;
  unsigned blocks = 0, threads = 0;
  std::size_t shared_bytes = 0;
  const void* parameters = nullptr;
};

// Stops at the first violation. Adds to `traffic` unless it is null.
std::optional<Violation> run_grid(const Launch& launch, GlobalMemory& memory, Dice& dice,
                                  Traffic* traffic);

// How often this thread's kernels have read the time.
std::uint64_t clock_looks();

}  // namespace memspace::cuda::sim
