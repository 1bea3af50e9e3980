// The command that plants each fault in turn and says how soon it is found.
#include <fmt/core.h>
#include <memspace/error.h>
#include <nlohmann/json.hpp>

#include <cstdio>
#include <map>
#include <memory>

#include "backends/registry.h"
#include "proptests/faults/hunt.h"
#include "tools/cli/commands.h"
#include "topology/support/words.h"

namespace memspace::cli {
namespace {

struct FaultsArguments {
  std::vector<std::string> names;
  std::string backend = "cpu", topology = "random", time;
  std::optional<std::uint64_t> seed, seeds, cases;
  bool list = false, shipped = false, queues = false, programs = false, json = false;
};

std::vector<const Fault*> chosen_faults(const FaultsArguments& arguments) {
  std::vector<const Fault*> chosen;
  for (const std::string& name : arguments.names) chosen.push_back(&find_fault(name));
  if (!chosen.empty()) return chosen;
  for (const Fault& fault : fault_catalogue()) {
    const bool of_queues = fault.needs == Fault::Needs::runtime && is_of_ordering(fault.rule);
    if ((fault.shipped || !arguments.shipped) && (of_queues || !arguments.queues))
      chosen.push_back(&fault);
  }
  return chosen;
}

nlohmann::ordered_json fault_json(const Fault& fault) {
  return {{"name", fault.name},
          {"rule", to_string(fault.rule)},
          {"summary", fault.summary},
          {"shipped", fault.shipped},
          {"culprits", fault.culprits}};
}

Exit list_faults(const FaultsArguments& arguments) {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const Fault* fault : chosen_faults(arguments)) {
    list.push_back(fault_json(*fault));
    if (arguments.json) continue;
    fmt::print("{} ({})\n    {}\n", fault->name, to_string(fault->rule), fault->summary);
  }
  if (arguments.json) fmt::print("{}\n", nlohmann::ordered_json{{"faults", list}}.dump());
  return Exit::agreed;
}

Campaign hunting_campaign(const FaultsArguments& arguments) {
  Campaign campaign{{{arguments.backend, backend_factory(arguments.backend)}}};
  if (arguments.topology != "random") use_topology(campaign, arguments.topology);
  if (arguments.cases == 0) throw InputError{"--cases is 0; give 1 or more"};
  campaign.cases = arguments.cases;
  if (!arguments.time.empty() || !arguments.cases)
    campaign.seconds = parse_seconds(arguments.time.empty() ? "10s" : arguments.time);
  // In virtual time no op is slow, so the fault that hangs need not be waited for long.
  if (!find_backend(arguments.backend, {}).real_device) campaign.op_timeout = 0.5;
  return campaign;
}

// The id of the rule; with several seeds, of each rule, and how many seeds broke it.
std::string rules_blamed(const std::vector<Hunt>& hunts) {
  std::map<Rule, int> counts;
  for (const Hunt& one : hunts) {
    if (one.finding) ++counts[one.finding->rule];
  }
  std::string text;
  for (const auto& [rule, count] : counts) {
    text += fmt::format("{}{}", text.empty() ? "" : ", ", to_string(rule));
    if (counts.size() > 1) text += fmt::format(" {}", count);
  }
  return text;
}

constexpr std::string_view fault_row = "{:<42} {:>7} {:>13} {:>13} {:>6}  {}\n";

void print_hunts(const Fault& fault, const std::vector<Hunt>& hunts, bool programs) {
  const HuntFigures f = figures_of(hunts);
  const auto cell = [&](const std::string& median, const std::string& most) {
    return f.most_cases == 0 ? "-" : hunts.size() == 1 ? median : median + "/" + most;
  };
  fmt::print(fault_row, fault.name, fmt::format("{} of {}", f.succeeded, f.hunts),
             cell(fmt::format("{:.2f}", f.median_seconds), fmt::format("{:.2f}", f.most_seconds)),
             cell(std::to_string(f.median_cases), std::to_string(f.most_cases)),
             cell(std::to_string(f.median_ops), std::to_string(f.most_ops)), rules_blamed(hunts));
  for (const Hunt& one : hunts) {
    if (!one.finding) fmt::print("  seed {}: not found in {} cases\n", one.seed, one.cases);
    if (one.finding && !one.succeeded()) {
      fmt::print(
          "  seed {}: {}\n", one.seed,
          one.passes_without ? "this did not fail again" : "this fails without the fault too");
    }
    if (one.finding && (programs || !one.succeeded())) fmt::print("{}\n", one.finding->program);
  }
  std::fflush(stdout);
}

nlohmann::ordered_json hunt_json(const Hunt& one) {
  nlohmann::ordered_json json{
      {"seed", one.seed}, {"found", one.finding.has_value()}, {"cases", one.cases}};
  if (const auto& finding = one.finding) {
    json.update({{"seconds", finding->seconds},
                 {"ops", finding->ops},
                 {"reproduced", finding->reproduced},
                 {"queues", one.uses_queues},
                 {"rule", to_string(finding->rule)},
                 {"cause", finding->cause},
                 {"blamed_op", one.blamed_op()},
                 {"passes_without", one.passes_without},
                 {"program", finding->program}});
  }
  return json;
}

void print_totals(const FaultsArguments& arguments, const HuntFigures& f,
                  const nlohmann::ordered_json& faults) {
  if (arguments.json) {
    const nlohmann::ordered_json all{{"backend", arguments.backend},
                                     {"topology", arguments.topology},
                                     {"hunts", f.hunts},
                                     {"found", f.succeeded},
                                     {"median_seconds", f.median_seconds},
                                     {"most_seconds", f.most_seconds},
                                     {"median_ops", f.median_ops},
                                     {"most_ops", f.most_ops},
                                     {"most_ops_without_queues", f.most_ops_without_queues},
                                     {"faults", faults}};
    fmt::print("{}\n", all.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    return;
  }
  fmt::print("\nFound {} of {} on {}, with topology {}.\n", f.succeeded, f.hunts, arguments.backend,
             arguments.topology);
  if (f.succeeded == 0) return;
  fmt::print("Time to find: median {:.2f} s, most {:.2f} s.\n", f.median_seconds, f.most_seconds);
  fmt::print("Shrunk programs: median {} ops, most {} ({} without queues).\n", f.median_ops,
             f.most_ops, f.most_ops_without_queues);
}

Exit hunt_faults(const FaultsArguments& arguments) {
  const std::vector<const Fault*> chosen = chosen_faults(arguments);
  const std::uint64_t seeds = arguments.seeds.value_or(1);
  if (seeds == 0) throw InputError{"--seeds is 0; give 1 or more"};
  Campaign campaign = hunting_campaign(arguments);
  if (!arguments.json) {
    if (seeds > 1) fmt::print("Each figure is the median/the most over {} seeds.\n", seeds);
    fmt::print(fault_row, "fault", "found", "seconds", "cases", "ops", "blamed on");
    std::fflush(stdout);
  }

  std::vector<Hunt> all;
  nlohmann::ordered_json faults = nlohmann::ordered_json::array();
  bool interrupted = false;
  for (auto fault = chosen.begin(); fault != chosen.end() && !interrupted; ++fault) {
    std::vector<Hunt> hunts;
    nlohmann::ordered_json& entry = faults.emplace_back(fault_json(**fault));
    entry["hunts"] = nlohmann::ordered_json::array();
    for (std::uint64_t nth = 0; nth < seeds; ++nth) {
      campaign.seed = arguments.seed.value_or(1) + nth;
      Hunt one = hunt(**fault, campaign);
      interrupted = one.interrupted;
      if (interrupted) break;
      entry["hunts"].push_back(hunt_json(one));
      hunts.push_back(std::move(one));
    }
    if (!arguments.json && !hunts.empty()) print_hunts(**fault, hunts, arguments.programs);
    all.insert(all.end(), hunts.begin(), hunts.end());
  }
  const HuntFigures figures = figures_of(all);
  print_totals(arguments, figures, faults);
  return figures.succeeded == figures.hunts && !interrupted ? Exit::agreed : Exit::broken;
}

}  // namespace

Command faults_command() {
  const auto a = std::make_shared<FaultsArguments>();
  return {"faults",
          "Plant each known fault in turn, and say how soon a campaign finds it",
          {"memspace faults", "memspace faults --list",
           "memspace faults same-space-copy-aliases --seeds 20 --backend cuda-sim"},
          {{"NAME", "The faults to plant (default: all)", &a->names},
           {"--list", "Only say what each fault does", &a->list},
           {"--shipped", "Only the faults that public runtimes have shipped", &a->shipped},
           {"--queues", "Only the faults in the order and lifetime of queued work", &a->queues},
           {"--backend", "The backend to plant them in (default cpu)", &a->backend},
           {"--topology", "A YAML file, a shipped topology, or random (the default)", &a->topology},
           {"--seed", "The first seed (default 1)", &a->seed},
           {"--seeds", "How many seeds to try each fault with (default 1)", &a->seeds},
           {"--time", "When to give up on one fault and seed (default 10s)", &a->time},
           {"--cases", "Give up after so many cases, and without --time no sooner", &a->cases},
           {"--programs", "Print each shrunk program", &a->programs},
           {"--json", "Print one JSON object", &a->json}},
          [a] { return a->list ? list_faults(*a) : hunt_faults(*a); }};
}

}  // namespace memspace::cli
