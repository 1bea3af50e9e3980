// Gathers the definitions in model/rules/, and answers questions about them.
#include "model/rules.h"

#include <fmt/format.h>

#include <array>

#include "model/rules/definition.h"
#include "topology/support/every.h"

namespace memspace {
namespace judging {
namespace {

const Definition& definition_of(Rule rule) {
  static const auto all = []<std::size_t... i>(std::index_sequence<i...>) {
    return std::array{define<static_cast<Rule>(i)>()...,
                      Definition{"expect", "The program's own expectations hold.", {}, {Check{}}}};
  }
  (std::make_index_sequence<rule_count>{});
  return all[index_of(rule)];
}

// For each aspect, its checks in the order in which their rules are blamed.
auto checks_by_aspect() {
  std::array<std::vector<std::pair<Rule, Check>>, aspect_count> found;
  for (const Rule rule : every<Rule>(rule_count)) {
    for (const Check& check : definition_of(rule).checks) {
      found[index_of(check.aspect)].emplace_back(rule, check);
    }
  }
  for (auto& checks : found) {
    std::ranges::stable_sort(checks, std::greater{}, [](const auto& one) {
      return one.second.applies == otherwise ? -1 : definition_of(one.first).standing.precedence;
    });
  }
  return found;
}

// An observation belongs to the most specific rule. Right values alone confirm every rule at once.
template <typename Visit>
void for_each_answer(Aspect aspect, const Facts& op, bool matched, Visit visit) {
  static const auto checks = checks_by_aspect();
  for (const auto& [rule, check] : checks[index_of(aspect)]) {
    if (check.applies != otherwise && !check.applies(op)) continue;
    visit(rule, check.answer(op, matched));
    if (!matched || aspect != Aspect::values) return;
  }
}

}  // namespace

Rule rule_broken(Aspect aspect, const Facts& op) {
  std::optional<Rule> broken;
  for_each_answer(aspect, op, false, [&](Rule rule, Answer /*broken*/) { broken = rule; });
  return broken.value();
}

Rules rules_held(Aspect aspect, const Facts& op) {
  Rules held;
  for_each_answer(aspect, op, true, [&](Rule rule, Answer answer) {
    if (answer == Answer::held) held[index_of(rule)] = true;
  });
  return held;
}

bool Capability::declared_by(const Capabilities& capabilities) const {
  for (std::size_t i = 0; i < op_kind_count; ++i) {
    const auto kind = static_cast<OpKind>(i);
    if (op.value_or(kind) == kind && capabilities.declares(kind, Feature::basic) &&
        capabilities.declares(kind, feature)) {
      return true;
    }
  }
  return false;
}

Need one_of(const std::vector<Capability>& capabilities, std::string lack) {
  std::vector<std::string> names;
  for (const auto& [feature, op] : capabilities) {
    names.push_back(
        fmt::format("'{}'", feature == Feature::basic ? to_string(*op) : to_string(feature)));
    if (op && feature != Feature::basic) names.back().append(" for ").append(to_string(*op));
  }
  if (lack.empty()) {
    lack = fmt::format("the backend lacks the capabilit{} {}", names.size() > 1 ? "ies" : "y",
                       fmt::join(names, ", "));
  }
  return {lack, [capabilities](const Setting& setting) {
            return setting.capabilities == nullptr ||
                   std::ranges::any_of(capabilities, [&](const Capability& one) {
                     return one.declared_by(*setting.capabilities);
                   });
          }};
}

Need topology_with(bool (*trait)(const Topology&), const std::string& lack) {
  return {"the topology has " + lack, [trait](const Setting& setting) {
            return setting.topology == nullptr || trait(*setting.topology);
          }};
}

Need reported(Detail detail) {
  constexpr std::array words{"space", "layout", "address"};
  return {fmt::format("the backend reports no buffer's {}", words[index_of(detail)]),
          [detail](const Setting& setting) { return !setting.withheld[index_of(detail)]; }};
}

}  // namespace judging

using judging::definition_of;

std::string_view to_string(Rule rule) { return definition_of(rule).id; }

std::string_view promise_of(Rule rule) { return definition_of(rule).promise; }

std::optional<Rule> find_rule(std::string_view id) {
  for (const Rule rule : every<Rule>(rule_count + 1)) {
    if (to_string(rule) == id) return rule;
  }
  return std::nullopt;
}

std::optional<std::string> why_unobservable(Rule rule, const Setting& setting) {
  for (const judging::Need& need : definition_of(rule).needs) {
    if (!need.met(setting)) return need.lack;
  }
  return std::nullopt;
}

bool rests_on(Rule rule, Emulated hardware) {
  return definition_of(rule).standing.rests_on == hardware;
}

bool is_of_circumstance(Rule rule) {
  return definition_of(rule).standing.family == judging::Standing::Family::circumstance;
}

bool is_of_ordering(Rule rule) {
  return definition_of(rule).standing.family == judging::Standing::Family::ordering;
}

bool may_turn_out(Rule first, Rule plainer, bool same_op) {
  using enum judging::Standing::Family;
  const judging::Standing& was = definition_of(first).standing;
  const judging::Standing& now = definition_of(plainer).standing;
  if (was.family == ordering) return now.family == ordering;
  return same_op && was.family == circumstance &&
         (now.family != circumstance || now.precedence < was.precedence);
}

}  // namespace memspace
