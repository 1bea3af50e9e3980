// The ways in which the generator chooses. Each file names its probabilities at its top.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

#include "topology/support/dice.h"

namespace memspace::generating {

class Dice : public memspace::Dice {
 public:
  using memspace::Dice::Dice;

  // Both ends included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    const auto count = static_cast<std::uint64_t>(high - low) + 1;
    return low + static_cast<std::int64_t>(count <= UINT32_MAX ? below(count) : next() % count);
  }
  bool chance(double probability) {
    return static_cast<double>(next() >> 32) < probability * 0x1p32;
  }
  bool coin() { return one_in(2); }  // between two ways, neither of which deserves more

  template <typename Items>
  const auto& pick(const Items& items) {
    return items[below(std::size(items))];
  }
  template <typename Item>
  Item any_of(std::initializer_list<Item> items) {
    return items.begin()[below(items.size())];
  }
  // std::shuffle differs from one standard library to the next.
  template <typename Items>
  void shuffle(Items& items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }
};

}  // namespace memspace::generating
