#pragma once

#include <cstddef>
#include <vector>

namespace memspace {

// The first `count` values of an enumeration, or of a kind of id.
template <typename Enum>
std::vector<Enum> every(std::size_t count) {
  std::vector<Enum> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<Enum>(i);
  return values;
}

}  // namespace memspace
