// Flags in mapped pinned memory, each of which keeps a spin kernel running until the host clears
// it.
#pragma once

#include <memspace/driver.h>

#include <cstdint>
#include <span>

#include "backends/cuda/allocator.h"
#include "backends/cuda/queue.h"

namespace memspace::cuda {

class Gates {
 public:
  explicit Gates(Allocator& allocator);

  Gate close(Queue& queue, double seconds);
  void open(Gate gate);
  void open_all();

 private:
  // The ticket of a closed gate, or 0. No ticket comes twice, so a kernel that starts late does not
  // take the next gate in its slot for its own.
  std::span<std::uint64_t> slots_;
  std::uint64_t last_ticket_ = 0;
};

}  // namespace memspace::cuda
