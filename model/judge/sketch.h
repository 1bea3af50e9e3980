// Estimates how many distinct numbers it has been given, in a fixed space: a HyperLogLog.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "topology/support/dice.h"

namespace memspace {

// Its state depends on the set of numbers alone, so two sketches add up to exactly that of their
// union. The standard error is 3%. Plain data, so that processes can share it.
class Sketch {
 public:
  void add(std::uint64_t number) {
    const std::uint64_t hash = Dice{number}.next();
    std::uint8_t& rank = ranks_[hash % ranks_.size()];
    rank = std::max<std::uint8_t>(rank, std::min(std::countl_zero(hash) + 1, highest_rank));
  }
  Sketch& operator+=(const Sketch& other);
  bool operator==(const Sketch&) const = default;
  std::uint64_t distinct() const;

  // 1,024 digits of base 36.
  std::string text() const;
  static std::optional<Sketch> parse(std::string_view text);

 private:
  static constexpr int highest_rank = 35;

  // For each class of hashes, one more than the most leading zeros that any had.
  std::array<std::uint8_t, 1024> ranks_{};
};

}  // namespace memspace
