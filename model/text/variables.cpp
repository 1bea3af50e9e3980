#include "model/text/variables.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>

#include "topology/support/arithmetic.h"
#include "topology/support/words.h"

namespace memspace::text {
namespace {

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

}  // namespace

std::string_view without_blanks(std::string_view text) {
  const auto first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

void TextVariables::define(std::string_view name, std::string value) {
  if (name.empty() || name.front() <= '9' || !std::ranges::all_of(name, is_name_character)) {
    throw InputError{fmt::format(
        "'{:.80}' cannot name a variable; use a letter, then letters, digits or _", name)};
  }
  if (value.size() > max_param_length) {
    throw InputError{
        fmt::format("'{}' is over {} characters long; shorten it", name, max_param_length)};
  }
  if (!values_.emplace(name, std::move(value)).second) {
    throw InputError{fmt::format("'{}' is already a param or an index; choose another name", name)};
  }
}

const std::string& TextVariables::value_of(std::string_view name) const {
  const auto found = values_.find(name);
  if (found != values_.end()) return found->second;
  std::vector<std::string> known;
  for (const auto& [other, value] : values_) known.push_back(other);
  throw InputError{
      fmt::format("'{:.80}' is no param or index; {}", name,
                  known.empty() ? "declare it with param NAME = VALUE" : suggest(name, known))};
}

std::int64_t TextVariables::number(std::string_view expression) const {
  std::string bare{expression};
  std::erase(bare, '$');
  return evaluate(bare, [&](std::string_view name) {
    const std::string& value = value_of(name);
    const auto whole = parse_number<std::int64_t>(value);
    if (!whole || value.size() > 18) {
      throw InputError{fmt::format("'{}' is '{}' where a number is needed; give it a whole number",
                                   name, value)};
    }
    return *whole;
  });
}

bool TextVariables::holds(std::string_view condition) const {
  const std::size_t at = condition.find_first_of("<>=!");
  if (at == std::string_view::npos) return number(condition) != 0;
  const std::string_view sign =
      condition.substr(at, condition.substr(at + 1).starts_with('=') ? 2 : 1);
  if (sign == "=" || sign == "!")
    throw InputError{fmt::format("'{}' does not compare; use one of < <= == != >= >", sign)};
  const std::int64_t left = number(condition.substr(0, at));
  const std::int64_t right = number(condition.substr(at + sign.size()));
  if (sign == "!=") return left != right;
  return left == right ? sign.ends_with('=') : sign.starts_with(left < right ? '<' : '>');
}

std::string TextVariables::without_dollars(std::string_view line) const {
  constexpr std::size_t most_growth = 1 << 16;
  const std::size_t longest = line.size() + most_growth;
  std::string result;
  for (std::size_t at = line.find('$'); at != std::string_view::npos; at = line.find('$')) {
    result += line.substr(0, at);
    line.remove_prefix(at + 1);
    std::size_t length = 0;
    if (line.starts_with('(')) {
      for (int depth = 0; length < line.size() && (length == 0 || depth > 0); ++length) {
        depth += line[length] == '(' ? 1 : line[length] == ')' ? -1 : 0;
      }
      result += std::to_string(number(line.substr(0, length)));
    } else {
      length = std::find_if_not(line.begin(), line.end(), is_name_character) - line.begin();
      result += value_of(line.substr(0, length));
    }
    line.remove_prefix(length);
    if (result.size() > longest)
      throw InputError{"params lengthen the line by over 64 KiB; shorten them"};
  }
  return result += line;
}

std::string TextVariables::subscripts(std::string_view list) const {
  std::string result;
  for (std::size_t start = 0; start <= list.size();) {
    const std::size_t end = std::min(list.find(',', start), list.size());
    const std::string_view item = list.substr(start, end - start);
    if (start > 0) result += ',';
    const bool literal = item.find_first_not_of("0123456789 \t") == std::string_view::npos;
    result += literal ? std::string{item} : std::to_string(number(item));
    start = end + 1;
  }
  return result;
}

std::string TextVariables::substitute(std::string_view line) const {
  if (values_.empty()) return std::string{line};
  const std::string text = without_dollars(line);
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    result += text[at];
    if (text[at] != '[' || at == 0 || !(is_name_character(text[at - 1]) || text[at - 1] == ']'))
      continue;
    const std::size_t close = text.find(']', at);
    if (close == std::string::npos) return result + text.substr(at + 1);
    result += subscripts(std::string_view{text}.substr(at + 1, close - at - 1));
    at = close - 1;
  }
  return result;
}

}  // namespace memspace::text
