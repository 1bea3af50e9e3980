// Where the driver changes from one way of moving bytes to another.
#pragma once

#include <cstdint>

#include "topology/support/dice.h"

namespace memspace::opencl {

struct Tuning {
  std::int64_t row_bytes = 64;     // from here, rows are left to OpenCL's rectangular copies
  std::int64_t cpu_run = 1 << 14;  // the elements in a row that a CPU's work-item takes
  bool shares_buffers = true;      // among devices with unified memory
  std::int64_t tile_extent = 8;    // from here on both axes, a transposition goes by tiles
  std::int64_t tile_side = 64;     // the most; local memory may allow less

  // Small arrays fall on both sides of these. Schedule 0 keeps the ordinary ones.
  static Tuning of(std::uint64_t schedule) {
    if (schedule == 0) return {};
    Dice dice{schedule};
    return {1 << dice.below(7), 1 + dice.below(1 << dice.below(15)), !dice.one_in(3),
            2 + dice.below(4), 2 << dice.below(6)};
  }
};

}  // namespace memspace::opencl
