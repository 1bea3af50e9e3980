// Failures that someone has accepted.
#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace memspace {

// What an entry can ask about a failure.
struct Symptom {
  std::string cause, message;
  std::string via, type;  // of the op to blame; empty if it has none
  std::string version;    // of the library; empty if the backend does not say
  bool operator==(const Symptom&) const = default;
};

// Words left out of the cause match anything, and so does a list that is empty.
struct KnownFailure {
  std::string cause;
  std::string reason;
  std::vector<std::string> messages, vias, types, versions;  // one of each must fit

  bool has_cause(std::string_view whole_cause) const;
  bool has_version(const std::string& version) const;
  bool matches(const Symptom& symptom) const;
  bool is_narrowed() const;
  bool operator==(const KnownFailure&) const = default;
};

// The lists, by their keys in a file and in a report.
inline constexpr std::array narrowings{
    std::pair{"message", &KnownFailure::messages}, std::pair{"via", &KnownFailure::vias},
    std::pair{"type", &KnownFailure::types}, std::pair{"version", &KnownFailure::versions}};

// The first entry that matches, or null.
const KnownFailure* accepting(const std::vector<KnownFailure>& known, const Symptom& symptom);

// For a range such as "2.4" or ">=0.5, <0.7". Throws InputError if it is none.
bool version_is_in(const std::string& version, const std::string& range);

// What all the failures of one finding had, from which an entry for them is made.
struct Variety {
  static constexpr std::size_t most_messages = 4;
  std::set<std::string> messages, vias, types;  // the messages with * for what varies

  void add(const Symptom& symptom);
  void add(const Variety& other);
};

}  // namespace memspace
