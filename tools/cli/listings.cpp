// The commands that list the rules, the backends, and what libraries make of each other's arrays.
#include <fmt/core.h>
#include <memspace/error.h>
#include <nlohmann/json.hpp>

#include <memory>

#include "backends/remote/remote.h"
#include "model/rules.h"
#include "tools/cli/backend_flags.h"
#include "tools/cli/commands.h"
#include "topology/support/every.h"
#include "topology/support/files.h"
#include "topology/support/words.h"

namespace memspace::cli {
namespace {

using Listing = nlohmann::ordered_json;

struct ListArguments {
  std::string name;
  std::vector<std::string> adapters;
  BackendOptions options;
  bool json = false;
};

void print_listing(const char* key, const Listing& list) {
  fmt::print("{}\n", Listing{{key, list}}.dump(2, ' ', false, Listing::error_handler_t::replace));
}

std::filesystem::path example_of(const std::string& id) {
  return data_folder() / "configs/programs" / (id + ".prog");
}

Exit list_rules(const ListArguments& arguments) {
  Listing list = Listing::array();
  std::vector<std::string> ids;
  for (const Rule rule : every<Rule>(rule_count)) {
    const std::string& id = ids.emplace_back(to_string(rule));
    if (!arguments.name.empty() && lower_case(arguments.name) != id) continue;
    list.push_back(
        {{"id", id}, {"promise", promise_of(rule)}, {"example", example_of(id).string()}});
    if (arguments.json) continue;
    fmt::print("{:<19}{}\n", id, promise_of(rule));
    if (!arguments.name.empty()) {
      fmt::print("\n{}:\n\n{}", example_of(id).string(), read_text(example_of(id), UINT16_MAX));
    }
  }
  if (list.empty()) {
    throw InputError{
        fmt::format("no rule is named '{}'; {}", arguments.name, suggest(arguments.name, ids))};
  }
  if (arguments.json) print_listing("rules", list);
  return Exit::agreed;
}

Exit list_backends(const ListArguments& arguments) {
  Listing list = Listing::array();
  for (const BackendEntry& entry :
       joined({backend_entries(), added_entries(arguments.options.python)})) {
    Listing& item = list.emplace_back(Listing{{"name", entry.name}, {"summary", entry.summary}});
    std::optional<std::string> why_not = entry.why_absent;
    if (why_not) {
      item["available"] = false;
    } else if (entry.name.find(':') == std::string::npos) {
      why_not = why_unavailable(entry.name, arguments.options);
      item["available"] = !why_not;
    }
    if (why_not) item["why_not"] = *why_not;
    if (arguments.json) continue;
    fmt::print("{:<13} {}\n", entry.name, entry.summary);
    if (why_not) fmt::print("{:<14}unavailable: {}\n", "", why_not->substr(0, why_not->find('\n')));
  }
  if (arguments.json) print_listing("backends", list);
  return Exit::agreed;
}

Exit list_exchanges(const ListArguments& arguments) {
  for (const std::string& name : arguments.adapters) check_member(name, arguments.options);
  return static_cast<Exit>(
      remote::print_exchange_table(arguments.adapters, arguments.options.python, arguments.json));
}

}  // namespace

std::vector<Command> listing_commands() {
  const auto arguments = std::make_shared<ListArguments>();
  return {{"rules",
           "List the rules, or show one with its example",
           {"memspace rules", fmt::format("memspace rules {}", to_string(Rule{}))},
           {{"RULE", "A rule's id", &arguments->name},
            {"--json", "Print one JSON object", &arguments->json}},
           [arguments] { return list_rules(*arguments); }},
          {"backends",
           "List the backends, and say which cannot run here and why",
           {"memspace backends", "memspace backends --python .venv/bin/python"},
           {{"--python", "The interpreter of the Python adapters", &arguments->options.python},
            {"--json", "Print one JSON object", &arguments->json}},
           [arguments] { return list_backends(*arguments); }},
          {"exchange",
           "For each pair of Python libraries, show what shares, copies, is refused or is wrong",
           {"memspace exchange", "memspace exchange numpy torch --python .venv/bin/python"},
           {{"ADAPTER", "Two or more; by default, all that can run", &arguments->adapters},
            {"--python", "The interpreter of the Python adapters", &arguments->options.python},
            {"--json", "Print one JSON object", &arguments->json}},
           [arguments] { return list_exchanges(*arguments); }}};
}

}  // namespace memspace::cli
