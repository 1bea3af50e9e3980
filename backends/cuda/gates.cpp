#include "backends/cuda/gates.h"

#include <algorithm>
#include <atomic>

namespace memspace::cuda {

// The allocator takes the block back when it ends.
Gates::Gates(Allocator& allocator) {
  constexpr std::size_t count = Driver::most_closed_gates, width = sizeof(std::uint64_t);
  std::byte* block = allocator.allocate_staging(count * width, width);
  if (block == nullptr) throw DriverError{"no pinned memory is left for gates"};
  slots_ = {reinterpret_cast<std::uint64_t*>(block), count};
  open_all();
}

Gate Gates::close(Queue& queue, double seconds) {
  const auto slot = std::ranges::find(slots_, 0U);
  if (slot == slots_.end()) throw DriverError{"too many gates are closed"};
  std::atomic_ref{* slot} = ++last_ticket_;
  queue.busy(seconds, {reinterpret_cast<const std::byte*>(&*slot), last_ticket_});
  return static_cast<Gate>(slot - slots_.begin());
}

void Gates::open(Gate gate) { std::atomic_ref{slots_[index_of(gate)]} = 0; }

void Gates::open_all() {
  for (std::uint64_t& slot : slots_) std::atomic_ref{slot} = 0;
}

}  // namespace memspace::cuda
