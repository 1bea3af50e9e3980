// The file of accepted failures.
#include <fmt/core.h>
#include <memspace/error.h>

#include <sstream>

#include "model/text/line.h"
#include "proptests/campaign/campaign.h"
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

}  // namespace

std::vector<KnownFailure> load_known_failures(const std::string& file) {
  using topo::Yaml;
  const Yaml::Ptr root = topo::parse_yaml(read_text(file, topo::max_yaml_bytes), file);
  const topo::Entry top{*root, file, "a known-failures file", {"version", "known"}};
  if (const Yaml* version = top.find("version")) top.number(*version, 1, 1);
  const Yaml* list = top.find("known");
  if (list == nullptr || list->kind == Yaml::Kind::nothing) return {};
  if (list->kind != Yaml::Kind::list) {
    top.fail(*list, "'known' is no list; start each entry with '- cause:'");
  }
  std::vector<KnownFailure> known;
  for (const Yaml::Ptr& item : list->items) {
    const topo::Entry entry{*item, file, "a known failure", {"cause", "reason"}};
    const Yaml& cause = entry.need("cause");
    std::string reason = entry.need("reason").text;
    reason.erase(reason.find_last_not_of(" \n") + 1);
    if (reason.empty()) entry.fail("the reason is empty; say why this failure is accepted");
    known.push_back({entry.at(cause, [&] { return checked_cause(cause.text); }), reason});
  }
  return known;
}

}  // namespace memspace
