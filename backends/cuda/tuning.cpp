#include "backends/cuda/tuning.h"

#include "topology/support/dice.h"

namespace memspace::cuda {

Tuning Tuning::of(std::uint64_t schedule) {
  Dice dice{schedule ^ 0x74756e696e67};
  if (schedule == 0 || dice.one_in(16)) return {};
  return {.bulk_bytes = std::uint64_t{1} << dice.below(12),
          .tile_extent = 2 + dice.below(4),
          .wide_index = std::uint64_t{1} << dice.below(16),
          .chunk_bytes = 1 + dice.below(1 << dice.below(12)),
          // Seldom, since starting threads takes longer than a case.
          .threads_from = dice.one_in(16) ? 256 : Tuning{}.threads_from};
}

}  // namespace memspace::cuda
