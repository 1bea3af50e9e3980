// The names of a topology file: `$i`, ranges such as gpu0..7, and patterns such as gpu*.
// Everything here throws InputError without a file or line.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace memspace::topo {

constexpr std::size_t max_names = 200'000;  // devices, spaces and switches together
constexpr std::size_t max_name_length = 128;
constexpr std::size_t max_mentions = 4'000'000;  // of names, with ranges and patterns expanded

// Replaces $i, $PARAM, and $(EXPRESSION) of those. Without an index, i is an error.
std::string with_index(const std::string& text, std::optional<std::int64_t> index,
                       const std::map<std::string, std::string>& parameters = {});
// The length of the letters, digits and underscores that the text starts with.
std::size_t word_length(std::string_view text);

// gpu0..7 or gpu0..gpu7, both ends included.
struct NameRange {
  std::string stem;
  std::int64_t first = 0;
  std::int64_t last = 0;

  static std::optional<NameRange> parse(const std::string& text);
  std::string at(std::int64_t index) const { return stem + std::to_string(index); }
};

// The names with each run of three or more written as a range.
std::vector<std::string> with_ranges(const std::vector<std::string>& names);
// The same on one line, for people to read.
std::string brief_list(const std::vector<std::string>& names);

// Names are distinct whatever their letter case, and are found in any.
class Names {
 public:
  enum class Sort : std::uint8_t { device, space, node };  // a node is a space or a switch

  // Spaces must be declared before switches, which are declared as nodes.
  void declare(const std::string& name, Sort sort, int line);
  // The ids that a name, range or pattern stands for; never none.
  std::vector<std::uint32_t> resolve(const std::string& text, Sort sort);
  std::optional<int> line_of(const std::string& name) const;

 private:
  struct Declared {
    Sort sort;
    std::uint32_t id;
    int line;
    bool is(Sort wanted) const {
      return sort == wanted || (sort == Sort::space && wanted == Sort::node);
    }
  };

  std::uint32_t resolve_one(const std::string& name, Sort sort);
  std::vector<std::uint32_t> resolve_pattern(const std::string& pattern, Sort sort);
  [[noreturn]] void unknown(const std::string& text, Sort sort) const;
  void count_mention();

  std::map<std::string, Declared> declared_;  // by name in lower case
  std::uint32_t devices_ = 0;
  std::uint32_t nodes_ = 0;
  std::size_t mentions_ = 0;
};

}  // namespace memspace::topo
