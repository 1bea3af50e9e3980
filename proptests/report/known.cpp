#include "proptests/report/known.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <sstream>

namespace memspace {
namespace {

// Whether the parts of the pattern between its stars are in the text, in that order.
bool has_pattern(const std::string& text, const std::string& pattern) {
  std::istringstream parts{pattern};
  std::size_t at = 0;
  for (std::string part; std::getline(parts, part, '*'); at += part.size()) {
    at = text.find(part, at);
    if (at == std::string::npos) return false;
  }
  return true;
}

// The first line, with a star for each word that has a digit: a name, a number or a shape.
std::string pattern_of(const std::string& message) {
  constexpr std::size_t longest = 160;
  std::istringstream line{message.substr(0, message.find('\n'))};
  std::string pattern;
  for (std::string word; pattern.size() < longest && std::getline(line, word, ' ');) {
    const auto varies = [](unsigned char c) { return std::isdigit(c) != 0 || c > '~' || c < ' '; };
    if (std::ranges::none_of(word, varies)) {
      pattern += word + " ";
    } else if (!pattern.ends_with("* ")) {
      pattern += "* ";
    }
  }
  return pattern.substr(0, pattern.size() - (pattern.empty() ? 0 : 1));
}

// The numbers with which it starts, as in 2.16.0+cu130. `text` keeps the rest.
std::vector<unsigned> take_release(std::string_view& text) {
  std::vector<unsigned> numbers;
  for (unsigned number = 0; numbers.empty() || text.starts_with('.');) {
    const char* first = text.data() + (numbers.empty() ? 0 : 1);
    const auto [end, error] = std::from_chars(first, text.data() + text.size(), number);
    if (error != std::errc{}) break;
    numbers.push_back(number);
    text.remove_prefix(end - text.data());
  }
  return numbers;
}

bool version_meets(std::string_view version, std::string clause) {
  std::erase(clause, ' ');
  const std::string relation = clause.substr(0, clause.find_first_not_of("<>="));
  std::string_view rest = std::string_view{clause}.substr(relation.size());
  const std::vector<unsigned> bound = take_release(rest);
  const bool below = relation == "<" || relation == "<=";
  const bool above = relation == ">" || relation == ">=";
  const bool equal = relation.empty() || relation == "==" || relation == "<=" || relation == ">=";
  if (bound.empty() || !(rest.empty() || rest == ".*") || !(below || above || equal)) {
    throw InputError{
        fmt::format("'{}' is no range of versions; write one such as \"2.4\", \"<2.5.1\" or "
                    "\">=0.5, <0.7\"",
                    clause)};
  }
  std::vector<unsigned> release = take_release(version);
  if (release.empty()) return false;
  release.resize(bound.size());
  return release == bound ? equal : release < bound ? below : above;
}

template <typename Fits>
bool allows(const std::vector<std::string>& choices, const Fits& fits) {
  return choices.empty() || std::ranges::any_of(choices, fits);
}

}  // namespace

bool version_is_in(const std::string& version, const std::string& range) {
  std::istringstream clauses{range + ","};
  bool within = true;
  for (std::string clause; std::getline(clauses, clause, ',');) {
    within = version_meets(version, clause) && within;
  }
  return within;
}

bool KnownFailure::has_cause(std::string_view whole_cause) const {
  const std::string padded = fmt::format(" {} ", whole_cause);
  std::istringstream words{cause};
  for (std::string word; words >> word;) {
    if (padded.find(" " + word + " ") == std::string::npos) return false;
  }
  return true;
}

bool KnownFailure::has_version(const std::string& version) const {
  return allows(versions, [&](const std::string& range) { return version_is_in(version, range); });
}

bool KnownFailure::matches(const Symptom& symptom) const {
  return has_cause(symptom.cause) && has_version(symptom.version) &&
         allows(messages,
                [&](const std::string& words) { return has_pattern(symptom.message, words); }) &&
         allows(vias, [&](const std::string& via) { return via == symptom.via; }) &&
         allows(types, [&](const std::string& type) { return type == symptom.type; });
}

bool KnownFailure::is_narrowed() const {
  return !messages.empty() || !vias.empty() || !types.empty() || !versions.empty();
}

const KnownFailure* accepting(const std::vector<KnownFailure>& known, const Symptom& symptom) {
  const auto found = std::ranges::find_if(
      known, [&](const KnownFailure& entry) { return entry.matches(symptom); });
  return found == known.end() ? nullptr : &*found;
}

void Variety::add(const Symptom& symptom) {
  add(Variety{{pattern_of(symptom.message)}, {symptom.via}, {symptom.type}});
}

void Variety::add(const Variety& other) {
  messages.insert(other.messages.begin(), other.messages.end());
  vias.insert(other.vias.begin(), other.vias.end());
  types.insert(other.types.begin(), other.types.end());
  // One more than an entry lists is enough to tell that there are too many.
  while (messages.size() > most_messages + 1) messages.erase(std::prev(messages.end()));
}

}  // namespace memspace
