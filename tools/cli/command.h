// A command, declared as data so that only main.cpp has to compile the argument parser.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace memspace::cli {

enum class Exit : std::uint8_t {
  agreed = 0,
  broken = 1,
  bad_input = 2,
  unavailable = 3,
  interrupted = 130
};

struct Option {
  // "--seed" or "-o,--output"; without dashes, a positional argument.
  std::string names;
  std::string help;
  // Kept alive by Command::run. A bool is a flag.
  std::variant<bool*, std::string*, std::vector<std::string>*, std::optional<std::uint64_t>*> value;
  bool required = false;
};

template <typename Item = Option>
std::vector<Item> joined(std::initializer_list<std::vector<Item>> groups) {
  std::vector<Item> all;
  for (const auto& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

struct Command {
  std::string name;  // "check", or under a group, "topo show"
  std::string summary;
  std::vector<std::string> examples;  // whole command lines
  std::vector<Option> options;
  std::function<Exit()> run;  // may throw InputError or Unavailable
};

}  // namespace memspace::cli
