// The simulated runtime's seeded choices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "topology/support/dice.h"

namespace memspace::cuda::sim {

inline void scramble(std::byte* bytes, std::size_t size, Dice& dice) {
  std::uint64_t noise = dice.next();
  const std::uint64_t step = dice.next() | 1;
  for (; size >= sizeof noise; bytes += sizeof noise, size -= sizeof noise, noise += step) {
    std::memcpy(bytes, &noise, sizeof noise);
  }
  if (size > 0) std::memcpy(bytes, &noise, size);
}

}  // namespace memspace::cuda::sim
