#include "proptests/report/bugs.h"

#include <algorithm>
#include <sstream>

#include "model/rules/definition.h"
#include "proptests/report/report.h"
#include "topology/support/every.h"

namespace memspace {
namespace {

using Words = std::set<std::string>;

// Where operands are, and the sizes at which shrinking ends, say nothing of a bug.
constexpr std::array commonplace{Feature::basic,       Feature::from_host,   Feature::from_buffer,
                                 Feature::into_host,   Feature::into_buffer, Feature::same_space,
                                 Feature::cross_space, Feature::other_host,  Feature::write_shared,
                                 Feature::empty,       Feature::scalar};
// Whole classes of bugs need these, so two that both do may yet be unrelated.
constexpr std::array settings{Feature::sharded, Feature::queued, Feature::grouped, Feature::alias,
                              Feature::may_alias};

// A bug in how an array is walked shows with many of these, and shrinking ends at any one.
constexpr std::array arrangements{
    Feature::permuted,    Feature::strided,      Feature::negative_strides, Feature::zero_strides,
    Feature::odd_strides, Feature::window,       Feature::layout,           Feature::select,
    Feature::transpose,   Feature::reshape,      Feature::broadcast,        Feature::retype,
    Feature::bitcast,     Feature::other_holders};

Words names_of(Features features) {
  // To find no room is one more way for an op to fail.
  if (features[index_of(Feature::refuse_capacity)])
    features.reset(index_of(Feature::refuse_capacity)).set(index_of(Feature::fail));
  for (const Feature feature : commonplace) features[index_of(feature)] = false;
  Words names;
  for (const Feature feature : every<Feature>(feature_count)) {
    if (features[index_of(feature)]) names.emplace(to_string(feature));
  }
  return names;
}

Words without_settings(Words names) {
  for (const Feature feature : settings) names.erase(std::string{to_string(feature)});
  return names;
}

bool meet(const Words& a, const Words& b) {
  return std::ranges::any_of(a, [&](const std::string& word) { return b.contains(word); });
}

// Whether both need one option or trait that is no mere arrangement.
bool share_an_option(Words a, const Words& b) {
  for (const Feature feature : arrangements) a.erase(std::string{to_string(feature)});
  return meet(a, b);
}

struct CauseWords {
  std::string rule, op, from;
  bool transfers = false, sharded = false;
};

CauseWords words_of(const Finding& finding) {
  std::istringstream text{finding.trigger.cause.empty() ? finding.cause : finding.trigger.cause};
  CauseWords words;
  text >> words.rule >> words.op;
  for (std::string word; text >> word;) {
    if (word.starts_with("from=")) words.from = word;
    words.transfers = words.transfers || word.ends_with("-space");
    words.sharded = words.sharded || word == "sharded";
  }
  return words;
}

bool is_refusal(const Finding& finding) {
  return finding.message.starts_with(judging::refused_though_valid);
}

bool is_of_a_pending_hold(const Finding& finding) {
  return finding.rule == judging::rule_broken(judging::Aspect::lifetime) &&
         finding.trigger.of_op.contains(std::string{to_string(Feature::queued)});
}

// The more the two differ in rule and op, the more their triggers must have in common.
bool explains(const Finding& plainer, const Finding& other) {
  const CauseWords a = words_of(plainer), b = words_of(other);
  if (plainer.backend != other.backend || plainer.fatal != other.fatal || a.sharded != b.sharded ||
      plainer.script.side != other.script.side) {
    return false;
  }
  if (a.op == b.op && is_refusal(plainer) && plainer.message == other.message) return true;
  // One allocator serves every op.
  if (is_of_a_pending_hold(plainer) && is_of_a_pending_hold(other)) return true;
  const Words needs = without_settings(plainer.trigger.of_program);
  const Words others = without_settings(other.trigger.of_program);
  if (a.op != b.op) {
    const Words own = without_settings(plainer.trigger.of_op);
    return a.rule == b.rule && !own.empty() &&
           (own == without_settings(other.trigger.of_op) ||
            share_an_option(own, other.trigger.of_op));
  }
  if (a.rule != b.rule)
    return !needs.empty() &&
           (std::ranges::includes(others, needs) || share_an_option(needs, others));
  if (meet(needs, others)) return true;
  // An upload and a copy between buffers are different code in every runtime.
  return needs.empty() && others.empty() && (a.from == b.from || !a.transfers);
}

}  // namespace

Trigger trigger_of(const Cause& cause, StepIndex blamed, const std::vector<Features>& features) {
  Features all;
  for (const Features& of_step : features) all |= of_step;
  return {to_string(cause), blamed < features.size() ? names_of(features[blamed]) : Words{},
          names_of(all)};
}

// A finding is compared with the first of each bug alone, so one that resembles two bugs does not
// join them.
std::vector<Bug> bugs_among(std::vector<const Finding*> findings) {
  std::ranges::sort(findings, {}, [](const Finding* finding) {
    const Trigger& trigger = finding->trigger;
    return std::tuple{without_settings(trigger.of_program).size(), trigger.of_program.size(),
                      finding->cause != trigger.cause, finding->ops, finding->key()};
  });
  std::vector<Bug> bugs;
  for (const Finding* finding : findings) {
    const auto found = std::ranges::find_if(
        bugs, [&](const Bug& bug) { return explains(*bug.front(), *finding); });
    (found != bugs.end() ? *found : bugs.emplace_back()).push_back(finding);
  }
  std::ranges::sort(bugs, {}, [](const Bug& bug) { return bug.front()->key(); });
  return bugs;
}

}  // namespace memspace
