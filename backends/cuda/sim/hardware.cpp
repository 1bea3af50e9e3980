#include "backends/cuda/sim/hardware.h"

#include <algorithm>

#include "topology/support/dice.h"

namespace memspace::cuda::sim {

Hardware Hardware::of(std::uint64_t schedule, int gpus_wanted) {
  Hardware hardware{.gpus = std::clamp(gpus_wanted, 1, most_gpus)};
  if (schedule == 0) return hardware;
  Dice dice{schedule ^ 0x6861726477617265};
  if (dice.one_in(4)) hardware.gpus = 1 + static_cast<int>(dice.below(hardware.gpus));
  if (dice.one_in(3)) hardware.peers = dice.next();
  if (dice.one_in(8)) hardware.most_peers = static_cast<int>(dice.below(2));
  if (dice.one_in(3)) hardware.max_threads = 1U << dice.below(8);
  if (dice.one_in(2)) hardware.max_blocks = 1 + dice.below(3);
  hardware.pools = !dice.one_in(3);
  hardware.concurrent_managed = !dice.one_in(4);
  hardware.registers_host_memory = !dice.one_in(4);
  hardware.registrations_share_pages = dice.one_in(2);
  hardware.reuses_addresses = dice.one_in(2);
  hardware.stalls = dice.one_in(8);
  return hardware;
}

}  // namespace memspace::cuda::sim
