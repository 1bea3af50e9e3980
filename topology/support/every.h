#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace memspace {

// The first `count` values of an enumeration, or of a kind of id.
template <typename Enum>
std::vector<Enum> every(std::size_t count) {
  std::vector<Enum> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<Enum>(i);
  return values;
}

template <typename Enum>
std::vector<std::string> words_for(std::size_t count) {
  std::vector<std::string> words;
  for (const Enum value : every<Enum>(count)) words.emplace_back(to_string(value));
  return words;
}

}  // namespace memspace
