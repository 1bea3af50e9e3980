// One map of a topology file, read key by key, with errors that point to the line.
#pragma once

#include <fmt/core.h>
#include <memspace/error.h>

#include "topology/graph.h"
#include "topology/support/words.h"
#include "topology/yaml/names.h"
#include "topology/yaml/tree.h"

namespace memspace::topo {

constexpr std::int64_t max_count = 65'536;
constexpr std::size_t max_value_length = 1024;

class Entry {
 public:
  // Refuses anything but a map with some of these keys. `what` is such as "a device".
  Entry(const Yaml& map, const std::string& origin, std::string_view what,
        const std::vector<std::string>& keys, const ParameterValues* parameters = nullptr);

  // The entry once for each value of i that its count, or the range that is its name, gives.
  std::vector<Entry> repeats() const;

  int line() const { return map_->line; }
  const Yaml* find(std::string_view key) const { return map_->find(key); }
  const Yaml& need(std::string_view key) const;
  std::string name() const;

  std::string text(const Yaml& value) const;  // with i and params replaced
  std::int64_t number(const Yaml& value, std::int64_t least, std::int64_t most) const;
  bool flag(std::string_view key) const;
  // The ids that a name, range or pattern stands for, or a list of those.
  std::vector<std::uint32_t> ids(const Yaml& value, Names& names, Names::Sort sort) const;
  std::uint32_t one_id(const Yaml& value, Names& names, Names::Sort sort) const;

  // Absent if the key is, or says "unknown".
  template <typename T>
  std::optional<T> quantity(std::string_view key, T (*parse)(std::string_view)) const {
    const Yaml* value = find(key);
    if (value == nullptr) return std::nullopt;
    const std::string written = text(*value);
    if (lower_case(written) == "unknown") return std::nullopt;
    const T parsed = at(*value, [&] { return parse(written); });
    warn_if_it_may_be_bits(written, *origin_ + ":" + std::to_string(value->line));
    return parsed;
  }

  template <typename... Values>
  [[noreturn]] void fail(const Yaml& where, fmt::format_string<Values...> message,
                         Values&&... values) const {
    throw InputError{*origin_, where.line, fmt::format(message, std::forward<Values>(values)...)};
  }
  template <typename... Values>
  [[noreturn]] void fail(fmt::format_string<Values...> message, Values&&... values) const {
    fail<Values...>(*map_, message, std::forward<Values>(values)...);
  }

  // Runs a step whose errors have no line yet.
  template <typename Step>
  auto at(const Yaml& where, Step step) const -> decltype(step()) {
    try {
      return step();
    } catch (const InputError& error) {
      fail(where, "{}", error.what());
    }
  }

 private:
  const std::string& raw_text(const Yaml& value) const;

  const Yaml* map_;
  const std::string* origin_;
  std::string_view what_;
  const ParameterValues* parameters_;
  std::optional<std::int64_t> index_;
};

}  // namespace memspace::topo
