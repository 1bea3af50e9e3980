// A length split into pieces of nearly one size.
#pragma once

#include <algorithm>
#include <cstdint>

namespace memspace::cpu {

// All but the last piece are of `size`, which is at most `most` and at least 1. It is a multiple of
// `grain`, if `most` allows.
struct Chunks {
  Chunks() = default;
  Chunks(std::int64_t whole, std::int64_t most, std::int64_t grain) : length{whole} {
    grain = most < grain ? 1 : grain;
    const std::int64_t wanted = (whole - 1) / std::max<std::int64_t>(most / grain * grain, 1) + 1;
    size = ((whole - 1) / wanted / grain + 1) * grain;
    pieces = (whole - 1) / size + 1;
  }
  std::int64_t size_of(std::int64_t piece) const { return std::min(size, length - piece * size); }

  std::int64_t length = 1, size = 1, pieces = 1;
};

}  // namespace memspace::cpu
