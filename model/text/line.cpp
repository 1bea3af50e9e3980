#include "model/text/line.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "model/layout/cursor.h"
#include "model/text/text.h"
#include "topology/support/arithmetic.h"

namespace memspace::text {
namespace {

using layout::is_digit;

// Blanks part tokens, except inside brackets and next to `=` or `,`.
std::vector<std::string> tokens_of(std::string_view text) {
  std::vector<std::string> tokens;
  int depth = 0;
  bool gap = true, blank = false;
  for (const char c : text.substr(0, text.find('#'))) {
    if (std::isspace(static_cast<unsigned char>(c)) != 0) {
      gap = gap || depth <= 0;
      blank = true;
      continue;
    }
    const auto glues = [](char glue) { return glue == '=' || glue == ','; };
    const bool joined = !tokens.empty() && (glues(c) || c == '{' || glues(tokens.back().back()));
    if (gap && !joined) tokens.emplace_back();
    // Two numbers with no comma between them must not become one.
    if (std::exchange(blank, false) && !gap && is_digit(c) && is_digit(tokens.back().back()))
      tokens.back() += ' ';
    tokens.back() += c;
    gap = false;
    if (c == '[' || c == '{' || c == '(') ++depth;
    if (c == ']' || c == '}' || c == ')') --depth;
  }
  if (depth > 0) throw InputError{"a bracket is left open; close it on the same line"};
  return tokens;
}

}  // namespace

Line::Line(std::string_view text) {
  std::vector<std::string> tokens = tokens_of(text);
  if (tokens.empty()) return;
  const auto equals = tokens.front().find('=');
  if (equals != std::string::npos) result_ = tokens.front().substr(0, equals);
  verb_ = lower_case(tokens.front().substr(equals + 1));
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const auto split = tokens[i].find('=');
    if (split == std::string::npos) {
      words_.push_back(std::move(tokens[i]));
    } else {
      options_.emplace_back(lower_case(tokens[i].substr(0, split)), tokens[i].substr(split + 1));
    }
  }
}

std::string Line::word(std::string_view what) {
  if (!has_word()) throw InputError{fmt::format("'{}' lacks {}; add it", verb_, what)};
  return words_[next_word_++];
}

std::optional<std::string> Line::option(std::string_view key) {
  if (std::ranges::count(known_keys_, key) == 0) known_keys_.emplace_back(key);
  std::optional<std::string> found;
  for (const auto& [name, value] : options_) {
    if (name != key) continue;
    if (found) throw InputError{fmt::format("{}= is given twice; keep one", key)};
    found = value;
  }
  return found;
}

std::string Line::required_option(std::string_view key) {
  if (auto value = option(key)) return *value;
  throw InputError{fmt::format("'{}' lacks {}=; add it", verb_, key)};
}

std::optional<std::size_t> Line::choice(std::string_view key,
                                        const std::vector<std::string>& choices) {
  const auto value = option(key);
  if (!value) return std::nullopt;
  return parse_choice(*value, choices, fmt::format("value of {}=", key));
}

std::optional<bool> Line::flag(std::string_view key) {
  const auto index = choice(key, {"no", "yes", "false", "true"});
  if (!index) return std::nullopt;
  return *index % 2 == 1;
}

void Line::finish() const {
  if (has_word()) {
    throw InputError{
        fmt::format("'{}' is one word too many for '{}'; remove it, or write key=value",
                    words_[next_word_], verb_)};
  }
  for (const auto& [key, value] : options_) {
    if (std::find(known_keys_.begin(), known_keys_.end(), key) != known_keys_.end()) continue;
    throw InputError{fmt::format("'{}' has no option '{}' here; {}", verb_, key,
                                 known_keys_.empty() ? "remove it" : suggest(key, known_keys_))};
  }
}

std::size_t parse_choice(const std::string& word, const std::vector<std::string>& choices,
                         std::string_view what) {
  const auto found = std::find(choices.begin(), choices.end(), lower_case(word));
  if (found != choices.end()) return found - choices.begin();
  throw InputError{fmt::format("'{}' is no {}; {}", word, what, suggest(word, choices))};
}

std::vector<std::string> split_list(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::vector<std::string> items;
  while (!text.empty()) {
    const auto comma = std::min(text.find(','), text.size());
    items.emplace_back(text.substr(0, comma));
    text.remove_prefix(std::min(comma + 1, text.size()));
  }
  return items;
}

std::string parse_spelling(std::string_view text) {
  std::string name = lower_case(std::string{text});
  if (name.empty() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-.") != std::string::npos) {
    throw InputError{fmt::format(
        "'{}' is no name of a spelling; write letters, digits and _-. as in via=to", text)};
  }
  return name;
}

std::uint64_t parse_count(std::string_view text, std::uint64_t most) {
  const auto number = parse_number<std::uint64_t>(text);
  if (number && *number <= most) return *number;
  throw InputError{fmt::format("'{}' will not do; give a whole number from 0 to {}", text, most)};
}

Dims parse_offsets(std::string_view text) {
  Dims numbers;
  for (const std::string& item : split_list(text)) {
    const auto number = parse_number<std::int64_t>(item);
    if (!number || *number == INT64_MIN) {
      throw InputError{fmt::format(
          "'{}' is no whole number of 63 bits; give one for each axis, with commas between", item)};
    }
    numbers.push_back(*number);
  }
  if (numbers.size() > max_program_rank) {
    throw InputError{fmt::format("the list is for {} axes; an array may have {}", numbers.size(),
                                 max_program_rank)};
  }
  return numbers;
}

Dims parse_extents(std::string_view text) {
  Dims extents = parse_offsets(text);
  if (std::any_of(extents.begin(), extents.end(), [](std::int64_t n) { return n < 0; })) {
    throw InputError{fmt::format("'{}' has a negative extent; give each one in full", text)};
  }
  return extents;
}

}  // namespace memspace::text
