#include "topology/yaml/names.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <memspace/error.h>

#include <algorithm>

#include "topology/support/arithmetic.h"
#include "topology/support/words.h"

namespace memspace::topo {
namespace {

// Splits gpu12 into gpu and 12.
std::optional<std::pair<std::string, std::int64_t>> split_number(const std::string& text) {
  const std::size_t start = text.find_last_not_of("0123456789") + 1;
  if (start == text.size() || text.size() - start > 9) return std::nullopt;
  return std::pair{text.substr(0, start), std::stoll(text.substr(start))};
}

std::size_t closing_parenthesis(const std::string& text, std::size_t open) {
  int depth = 0;
  for (std::size_t at = open; at < text.size(); ++at) {
    if (text[at] == '(') ++depth;
    if (text[at] == ')' && --depth == 0) return at;
  }
  throw InputError{fmt::format("'{}' has a '$(' that is not closed; add ')'", text)};
}

void check_spelling(const std::string& name) {
  const auto reserved = [](unsigned char c) {
    return c <= ' ' || c == 127 || std::string_view{"#=*$,[]{}"}.find(c) != std::string_view::npos;
  };
  if (name.empty() || name.size() > max_name_length || name.find("..") != std::string::npos ||
      std::any_of(name.begin(), name.end(), reserved)) {
    throw InputError{
        fmt::format("'{:.140}' cannot be a name, since programs could not spell it; use 1 "
                    "to {} characters without blanks, '..' or any of #=*$,[]{{}}",
                    name, max_name_length)};
  }
}

}  // namespace

std::size_t word_length(std::string_view text) {
  const auto ends = [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; };
  return static_cast<std::size_t>(std::ranges::find_if(text, ends) - text.begin());
}

std::string with_index(const std::string& text, std::optional<std::int64_t> index,
                       const std::map<std::string, std::string>& parameters) {
  const Variables variables = [&](std::string_view name) {
    if (const auto found = parameters.find(lower_case(name)); found != parameters.end()) {
      if (const auto number = parse_number<std::int64_t>(found->second)) return *number;
      throw InputError{
          fmt::format("'{}' does arithmetic on {}, which is '{}'; give it a whole number", text,
                      name, found->second)};
    }
    if (lower_case(name) != "i") {
      std::vector<std::string> known{"i"};
      for (const auto& parameter : parameters) known.push_back(parameter.first);
      throw InputError{fmt::format("'{}' uses '{}', which is neither i nor under 'params'; {}",
                                   text, name, suggest(name, known))};
    }
    if (!index)
      throw InputError{
          fmt::format("'{}' uses i in an entry that is not repeated; add 'count'", text)};
    return *index;
  };
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '$' || at + 1 == text.size()) {
      result += text[at];
      continue;
    }
    const std::string_view rest = std::string_view{text}.substr(at + 1);
    std::string_view word = rest.substr(0, word_length(rest));
    if (const auto found = parameters.find(lower_case(word)); found != parameters.end()) {
      result += found->second;
    } else {
      if (rest[0] == '(') {
        word = rest.substr(0, closing_parenthesis(text, at + 1) - at);
      } else if (std::isalpha(static_cast<unsigned char>(rest[0])) == 0 || rest[0] == 'i' ||
                 rest[0] == 'I') {
        word = rest.substr(0, 1);  // so that gpu$i_hbm is gpu0_hbm
      }
      result += std::to_string(evaluate(word, variables));
    }
    at += word.size();
  }
  return result;
}

std::optional<NameRange> NameRange::parse(const std::string& text) {
  const std::size_t dots = text.find("..");
  if (dots == std::string::npos) return std::nullopt;
  const auto first = split_number(text.substr(0, dots));
  const auto last = split_number(text.substr(dots + 2));
  if (!first || !last || first->second > last->second ||
      (!last->first.empty() && lower_case(last->first) != lower_case(first->first))) {
    throw InputError{fmt::format("'{}' is not a range; write it like gpu0..7", text)};
  }
  NameRange range{first->first, first->second, last->second};
  if (range.at(range.first) != text.substr(0, dots)) {
    throw InputError{fmt::format("the range '{}' has leading zeros; write it like gpu0..7", text)};
  }
  return range;
}

std::vector<std::string> with_ranges(const std::vector<std::string>& names) {
  std::vector<std::string> brief;
  for (std::size_t i = 0; i < names.size();) {
    const auto start = split_number(names[i]);
    std::int64_t run = 0;
    while (start && i + run < names.size() &&
           names[i + run] == start->first + std::to_string(start->second + run)) {
      ++run;
    }
    brief.push_back(run < 3 ? names[i] : fmt::format("{}..{}", names[i], start->second + run - 1));
    i += run < 3 ? 1 : run;
  }
  return brief;
}

std::string brief_list(const std::vector<std::string>& names) {
  return fmt::to_string(fmt::join(with_ranges(names), ", "));
}

void Names::declare(const std::string& name, Sort sort, int line) {
  check_spelling(name);
  if (declared_.size() == max_names) {
    throw InputError{fmt::format(
        "there are over {} devices, spaces and switches; model a part of the machine", max_names)};
  }
  const std::uint32_t id = sort == Sort::device ? devices_++ : nodes_++;
  const auto [entry, fresh] = declared_.try_emplace(lower_case(name), Declared{sort, id, line});
  if (fresh) return;
  throw InputError{
      fmt::format("the name '{}' is already used on line {}; {}", name, entry->second.line,
                  entry->second.line == line ? "put $i in the name of a repeated entry"
                                             : "give every device, space and switch its own")};
}

std::vector<std::uint32_t> Names::resolve(const std::string& text, Sort sort) {
  if (text.find('*') != std::string::npos) return resolve_pattern(text, sort);
  const auto range = NameRange::parse(text);
  if (!range) return {resolve_one(text, sort)};
  std::vector<std::uint32_t> ids;
  for (std::int64_t i = range->first; i <= range->last; ++i)
    ids.push_back(resolve_one(range->at(i), sort));
  return ids;
}

std::optional<int> Names::line_of(const std::string& name) const {
  const auto found = declared_.find(lower_case(name));
  return found == declared_.end() ? std::nullopt : std::optional{found->second.line};
}

std::uint32_t Names::resolve_one(const std::string& name, Sort sort) {
  count_mention();
  const auto found = declared_.find(lower_case(name));
  if (found == declared_.end() || !found->second.is(sort)) unknown(name, sort);
  return found->second.id;
}

std::vector<std::uint32_t> Names::resolve_pattern(const std::string& pattern, Sort sort) {
  const std::string lower = lower_case(pattern);
  const std::string prefix = lower.substr(0, lower.find('*'));
  std::vector<std::uint32_t> ids;
  for (auto it = declared_.lower_bound(prefix);
       it != declared_.end() && it->first.starts_with(prefix); ++it) {
    count_mention();
    if (it->second.is(sort) && fnmatch(lower.c_str(), it->first.c_str(), FNM_NOESCAPE) == 0) {
      ids.push_back(it->second.id);
    }
  }
  if (ids.empty()) unknown(pattern, sort);
  std::sort(ids.begin(), ids.end());
  return ids;
}

void Names::unknown(const std::string& text, Sort sort) const {
  std::vector<std::string> known;
  for (const auto& [name, declared] : declared_) {
    if (declared.is(sort)) known.push_back(name);
  }
  const char* wanted = sort == Sort::device  ? "device"
                       : sort == Sort::space ? "space"
                                             : "space or switch";
  const auto other = declared_.find(lower_case(text));
  const bool is_device = other != declared_.end() && other->second.sort == Sort::device;
  throw InputError{fmt::format("'{}' {} {}; {}", text,
                               is_device ? "is a device, not a" : "names no", wanted,
                               suggest(text, known))};
}

void Names::count_mention() {
  if (++mentions_ > max_mentions) {
    throw InputError{
        fmt::format("ranges and patterns expand to over {} names; narrow them", max_mentions)};
  }
}

}  // namespace memspace::topo
