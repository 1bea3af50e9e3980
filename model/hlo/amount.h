// Counts of bytes and of runs, which may be unknown.
#pragma once

#include <cstdint>
#include <optional>

namespace memspace::hlo {

// Nothing if a dimension has no bound, a group has no size, or the count passes 2^64.
using Amount = std::optional<std::uint64_t>;

inline Amount sum_of(Amount a, Amount b) {
  std::uint64_t sum = 0;
  return a && b && !__builtin_add_overflow(*a, *b, &sum) ? Amount{sum} : std::nullopt;
}

inline Amount product_of(Amount a, Amount b) {
  std::uint64_t product = 0;
  return a && b && !__builtin_mul_overflow(*a, *b, &product) ? Amount{product} : std::nullopt;
}

}  // namespace memspace::hlo
