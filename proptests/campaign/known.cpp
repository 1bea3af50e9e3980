// The file of accepted failures.
#include <fmt/core.h>
#include <memspace/error.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <sstream>

#include "model/text/line.h"
#include "proptests/campaign/campaign.h"
#include "topology/support/every.h"
#include "topology/support/files.h"
#include "topology/yaml/entry.h"

namespace memspace {
namespace {

// The words of a cause, in lower case and with single blanks. It must start with a rule.
std::string checked_cause(const std::string& text) {
  std::vector<std::string> rules;
  for (std::size_t i = 0; i < rule_count; ++i) rules.emplace_back(to_string(static_cast<Rule>(i)));
  const std::vector<std::string> others = cause_words();
  std::istringstream words{text};
  std::string word;
  words >> word;
  std::string cause = rules[text::parse_choice(word, rules, "rule, with which a cause starts")];
  while (words >> word) cause += " " + others[text::parse_choice(word, others, "part of a cause")];
  return cause;
}

std::vector<std::string> words_for_types() {
  std::vector<std::string> words;
  for (const Type type : every<Type>(type_count)) words.emplace_back(to_string(type));
  return words;
}

std::string checked_narrowing(std::string_view key, std::string text) {
  text.erase(text.find_last_not_of(" \n") + 1);
  if (text.find_first_not_of("* ") == std::string::npos) {
    throw InputError{fmt::format("this '{}' is empty; give it words, or remove it", key)};
  }
  if (key == "version") version_is_in("", text);
  if (key == "type") return words_for_types()[text::parse_choice(text, words_for_types(), "type")];
  return key == "via" ? text::parse_spelling(text) : text;
}

// Adds a cause, and what narrows it, to what it has from its entry.
KnownFailure read_face(const topo::Entry& entry, KnownFailure face) {
  using topo::Yaml;
  const Yaml& cause = entry.need("cause");
  face.cause = entry.at(cause, [&] { return checked_cause(cause.text); });
  for (const auto& [key, narrowing] : narrowings) {
    const Yaml* given = entry.find(key);
    if (given == nullptr) continue;
    std::vector<const Yaml*> values;
    for (const Yaml::Ptr& value : given->items) values.push_back(&*value);
    if (given->kind != Yaml::Kind::list || values.empty()) values = {given};
    for (const Yaml* value : values) {
      if (value->kind == Yaml::Kind::map) {
        entry.fail(*value, "'{}' takes words, or a list; quote words that have a colon", key);
      }
      const std::string_view name = key;
      (face.*narrowing).push_back(entry.at(*value, [&] {
        return checked_narrowing(name, value->text);
      }));
    }
  }
  return face;
}

std::vector<KnownFailure> parse_known_failures(const std::string& text, const std::string& file,
                                               bool is_included = false) {
  using topo::Yaml;
  const Yaml::Ptr root = topo::parse_yaml(text, file);
  const topo::Entry top{*root, file, "a known-failures file", {"version", "include", "known"}};
  if (const Yaml* version = top.find("version")) top.number(*version, 1, 1);
  std::vector<KnownFailure> known;
  if (const Yaml* files = top.find("include")) {
    if (is_included) top.fail(*files, "an included file includes no other; list all in the first");
    if (files->kind != Yaml::Kind::list) top.fail(*files, "'include' is no list; write [a.yaml]");
    for (const Yaml::Ptr& item : files->items) {
      const std::string other = std::filesystem::path{file}.parent_path() / item->text;
      const auto read = [&] { return read_text(other, topo::max_yaml_bytes); };
      std::ranges::move(parse_known_failures(top.at(*item, read), other, true),
                        std::back_inserter(known));
    }
  }
  const Yaml* list = top.find("known");
  if (list == nullptr || list->kind == Yaml::Kind::nothing) return known;
  if (list->kind != Yaml::Kind::list) {
    top.fail(*list, "'known' is no list; start each entry with '- cause:'");
  }
  const auto included = std::ssize(known);
  for (const Yaml::Ptr& item : list->items) {
    const topo::Entry entry{*item,
                            file,
                            "a known failure",
                            {"cause", "reason", "message", "via", "type", "version", "also"}};
    entry.need("cause");
    std::string reason = entry.need("reason").text;
    reason.erase(reason.find_last_not_of(" \n") + 1);
    if (reason.empty()) entry.fail("the reason is empty; say why this failure is accepted");
    const KnownFailure first = known.emplace_back(read_face(entry, {.reason = reason}));
    const Yaml* others = entry.find("also");
    if (others == nullptr) continue;
    if (others->kind != Yaml::Kind::list)
      entry.fail(*others, "'also' is no list; start each of its items with '- cause:'");
    for (const Yaml::Ptr& other : others->items) {
      const topo::Entry face{
          *other, file, "an item of 'also'", {"cause", "message", "via", "type"}};
      known.push_back(read_face(face, {.reason = reason, .versions = first.versions}));
    }
  }
  // The first entry that fits gives the reason, and the file's own know better than those included.
  std::rotate(known.begin(), known.begin() + included, known.end());
  return known;
}

// JSON's strings and lists are YAML's too. An item of `also` has no reason or version of its own.
std::string entry_text(const KnownFailure& entry, const std::string& indent) {
  const auto yaml = [](const nlohmann::json& value) {
    return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  };
  std::string text = fmt::format("{}- cause: {}\n", indent, entry.cause);
  for (const auto& [key, narrowing] : narrowings) {
    const std::vector<std::string>& values = entry.*narrowing;
    if (values.empty()) continue;
    text += fmt::format("{}  {}: {}\n", indent, key,
                        values.size() == 1 ? yaml(values.front()) : yaml(values));
  }
  if (entry.reason.empty()) return text;
  return text + fmt::format("{}  reason: {}\n", indent, yaml(entry.reason));
}

}  // namespace

std::vector<KnownFailure> load_known_failures(const std::string& file) {
  return parse_known_failures(read_text(file, topo::max_yaml_bytes), file);
}

void add_known_failures(const std::string& file, const std::vector<KnownFailure>& entries) {
  std::string text = std::filesystem::exists(file) ? read_text(file, topo::max_yaml_bytes) : "";
  if (text.find_first_not_of(" \r\n") == std::string::npos) text = "version: 1\nknown:\n";
  std::vector<KnownFailure> known = parse_known_failures(text, file);
  if (!text.ends_with('\n')) text += '\n';
  // The file's own words and comments stay, so the entries go after them, as deep as its first.
  std::string indent = "  ";
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) {
    const std::size_t start = line.find_first_not_of(' ');
    if (start != std::string::npos && line.compare(start, 8, "- cause:") == 0) {
      indent.assign(start, ' ');
      break;
    }
  }
  const std::size_t before = known.size();
  int faces = 0;  // of the entry in hand
  for (const KnownFailure& entry : entries) {
    if (std::ranges::count(known, entry) > 0) continue;
    const bool follows = known.size() > before && known.back().reason == entry.reason &&
                         known.back().versions == entry.versions;
    known.push_back(entry);
    faces = follows ? faces + 1 : 1;
    if (faces == 2) text += indent + "  also:\n";
    text += follows ? entry_text({entry.cause, "", entry.messages, entry.vias, entry.types},
                                 indent + "    ")
                    : entry_text(entry, indent);
  }
  if (known.size() == before && std::filesystem::exists(file)) return;
  bool reads_back = false;
  try {
    reads_back = parse_known_failures(text, file).size() == known.size();
  } catch (const InputError&) {
    // The message below says more.
  }
  if (!reads_back) {
    throw InputError{file +
                     ": does not end in its list of entries, each starting with '- cause:', so "
                     "none can be added; name another file"};
  }
  write_whole(file, text);
}

}  // namespace memspace
