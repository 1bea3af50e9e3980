// Lists made from other lists.
#pragma once

#include <functional>
#include <type_traits>
#include <vector>

namespace memspace {

// What a function, or a pointer to a member, gives for each item.
template <typename Items, typename Function>
auto transformed(const Items& items, const Function& function) {
  std::vector<std::decay_t<decltype(std::invoke(function, *items.begin()))>> results;
  results.reserve(items.size());
  for (const auto& item : items) results.push_back(std::invoke(function, item));
  return results;
}

}  // namespace memspace
