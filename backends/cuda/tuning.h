// Where the driver changes from one way of moving bytes to another.
#pragma once

#include <cstdint>

namespace memspace::cuda {

struct Tuning {
  std::uint64_t bulk_bytes = 1 << 16;  // from here, a dense copy or fill is left to CUDA's own
  std::uint64_t tile_extent = 16;      // from here on both axes, a transposition goes by tiles
  std::uint64_t wide_index = std::uint64_t{1} << 31;  // from this count or offset, 64-bit indices
  std::uint64_t chunk_bytes = 4 << 20;   // of pageable memory on its way through pinned memory
  std::uint64_t threads_from = 1 << 20;  // from these bytes, threads share a host function

  // Thresholds so low that small arrays fall on both sides of them. Schedule 0, and a few others,
  // keep the ordinary ones.
  static Tuning of(std::uint64_t schedule);
};

}  // namespace memspace::cuda
