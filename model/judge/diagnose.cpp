// From a symptom to the op that caused it, by running the program again while watching closely.
#include <algorithm>
#include <set>

#include "model/judge/runner.h"

namespace memspace {
namespace {

const Failure* first_with(const Verdict& verdict, Evidence evidence, StepIndex by) {
  for (const Failure& failure : verdict.failures) {
    if (failure.evidence == evidence && failure.seen_at <= by) return &failure;
  }
  return nullptr;
}

const Failure* fatal_failure(const Verdict& verdict) {
  return first_with(verdict, Evidence::fatal, std::numeric_limits<StepIndex>::max());
}

// The arrays whose values went into the one that a symptom showed in, and the steps that wrote
// them.
struct Origins {
  std::set<Name> arrays;
  std::set<StepIndex> writers;
};

// In the run just judged.
Origins origins_of(const Failure& symptom, const judging::Judge& judge) {
  if (symptom.evidence != Evidence::values) return {};
  std::set storages{judge.machine().ledger().find(*symptom.witness)->storage};
  Origins origins;
  for (StepIndex step = symptom.seen_at + 1; step-- > 0;) {
    const judging::History::Record& record = judge.history()[step];
    const reference::Entry* written = record.target ? record.target.array : record.result;
    if (written == nullptr || !written->has_storage() || !storages.contains(written->storage))
      continue;
    origins.arrays.insert(written->name);
    origins.writers.insert(step);
    if (record.source != nullptr) storages.insert(record.source->storage);
  }
  return origins;
}

// The first array to go wrong among the origins of a symptom.
const Failure* first_among(const Origins& origins, const Verdict& watched, StepIndex by) {
  const auto found = std::ranges::find_if(watched.failures, [&](const Failure& early) {
    return early.evidence == Evidence::values && early.seen_at <= by &&
           origins.arrays.contains(*early.witness);
  });
  return found != watched.failures.end() ? &*found : nullptr;
}

// An array that went wrong by itself, on its way into a symptom, is no echo of another.
void add_own_causes(const std::vector<Failure>& symptoms, const std::vector<Origins>& behind,
                    const Verdict& watched, std::vector<Failure>& traced) {
  for (std::size_t i = 0; i < symptoms.size(); ++i) {
    const Failure* found = first_among(behind[i], watched, symptoms[i].seen_at);
    if (found == nullptr || std::ranges::count(traced, found->step, &Failure::step) > 0) continue;
    traced.push_back({found->cause, found->step, symptoms[i].seen_at, symptoms[i].message,
                      Evidence::values, found->witness, symptoms[i].claim});
  }
}

// The greatest number in [low, high) that `holds` of, given that it holds of `low`.
template <typename Holds>
StepIndex last_where(StepIndex low, StepIndex high, Holds holds) {
  while (high - low > 1) {
    const StepIndex middle = low + (high - low) / 2;
    (holds(middle) ? low : high) = middle;
  }
  return low;
}

}  // namespace

// The symptom goes away when queues are drained after every step. Draining fewer of them finds the
// op that ran too late, and the last op before which it had to be done. The rule that promised
// that order is the one broken. In real time the symptom may come and go, and mislead the search.
// The blame then falls on an order that one of the `writers` behind the symptom relied on.
void Runner::blame_ordering(const Program& program, const Verdict& first,
                            const std::set<StepIndex>& writers, Failure& failure) {
  using reference::Action;
  using Kind = reference::Reliance::Kind;
  bool fatal = false;
  const auto run_with = [&](StepIndex until, StepIndex from) {
    Verdict verdict =
        fatal ? Verdict{} : run(program, {.serial_until = until, .serial_from = from});
    fatal = fatal || fatal_failure(verdict) != nullptr;
    return verdict;
  };
  const auto shows = [&](StepIndex until, StepIndex from) {
    return first_with(run_with(until, from), failure.evidence, failure.seen_at) != nullptr;
  };
  constexpr StepIndex never = std::numeric_limits<StepIndex>::max();
  const StepIndex end = failure.seen_at + 1;
  if (shows(end, never)) return;
  const StepIndex late = last_where(0, end, [&](StepIndex until) { return shows(until, never); });
  const StepIndex needed =
      last_where(late + 1, end, [&](StepIndex from) { return !shows(late, from); });

  const Verdict narrowed = run_with(late, never);
  const Verdict& verdict = narrowed.failures.empty() ? first : narrowed;
  const auto weight = [&](const reference::Reliance& reliance) {
    const Action action = spec_of(program.steps[reliance.at].op.kind()).action;
    const bool waits_for_all = action == Action::schedule || action == Action::show_usage;
    const int nearness = reliance.late == late && reliance.at <= needed                      ? 2
                         : writers.contains(reliance.late) && reliance.at <= failure.seen_at ? 1
                                                                                             : 0;
    return std::tuple{nearness, !waits_for_all, reliance.at, reliance.kind != Kind::queue_order};
  };
  const auto best =
      std::max_element(verdict.reliances.begin(), verdict.reliances.end(),
                       [&](const auto& a, const auto& b) { return weight(a) < weight(b); });
  if (best == verdict.reliances.end() || std::get<0>(weight(*best)) == 0) return;
  failure.step = best->kind == Kind::host_returned ? best->late : best->at;
  failure.cause = verdict.fates[failure.step].cause;
  const bool leaked = failure.evidence == Evidence::usage && best->kind == Kind::held;
  failure.cause.rule =
      judging::rule_broken(leaked ? judging::Aspect::release : judging::aspect_of(best->kind));
}

// The symptom does not show when every op runs alone and is waited for. If it does once groups are
// compiled, the last of them before it is to blame.
bool Runner::blame_compiler(const Program& program, RunOptions::Probe probe, Failure& failure) {
  const auto ends = [](const Step& step) { return closes_a_group(step.op); };
  if (ended_fatally() || std::ranges::none_of(program.steps, ends)) return false;
  const Verdict watched = run(program, {.probe = probe});
  const Failure* found = first_with(watched, failure.evidence, failure.seen_at);
  for (StepIndex step = found != nullptr ? found->seen_at + 1 : 0; step-- > 0;) {
    // The group that it is in has not run yet, and an earlier one has been looked at.
    if (opens_a_group(program.steps[step].op)) break;
    if (!ends(program.steps[step])) continue;
    failure.step = step;
    failure.cause = watched.fates[step].cause;
    failure.witness = found->witness;
    return true;
  }
  return false;
}

Verdict Runner::diagnose(const Program& program, const RunOptions& options) {
  Verdict verdict = run(program, options);
  if (verdict.failures.empty() || options.untraced || fatal_failure(verdict) != nullptr)
    return verdict;

  std::vector<Origins> behind;
  for (const Failure& failure : verdict.failures) behind.push_back(origins_of(failure, judge_));

  // One symptom of each kind is traced. Any others are likely to be its echoes.
  std::vector<Failure> traced;
  std::vector<Evidence> seen;
  for (std::size_t i = 0; i < verdict.failures.size(); ++i) {
    Failure failure = verdict.failures[i];
    const Evidence evidence = failure.evidence;
    const bool echo = std::find(seen.begin(), seen.end(), evidence) != seen.end();
    const bool plain = evidence == Evidence::direct || evidence == Evidence::probe;
    if (plain || (echo && evidence == Evidence::refusal)) traced.push_back(failure);
    if (plain || echo) continue;
    seen.push_back(evidence);

    const auto probe =
        evidence == Evidence::usage ? RunOptions::Probe::usage : RunOptions::Probe::values;
    const Verdict watched = run(program, {.probe = probe, .ungrouped = true});
    // Another bug may have spoilt an array that has nothing to do with this symptom.
    const Failure* found = first_among(behind[i], watched, failure.seen_at);
    // Memory that a move or a resize gave away may look right in one run, and wrong in the next.
    const bool given_away = evidence == Evidence::values &&
                            failure.cause.rule == judging::rule_broken(judging::Aspect::lifetime);
    if (found == nullptr && !given_away) found = first_with(watched, evidence, failure.seen_at);
    if (found != nullptr) {
      failure.cause = found->cause;
      failure.step = found->step;
      failure.witness = found->witness;
    } else if (!blame_compiler(program, probe, failure) && !verdict.reliances.empty() &&
               !ended_fatally()) {
      // A request that should have been refused may race with anything.
      const auto was_let_through = [&](const Failure& earlier) {
        return earlier.claim.kind == "refused";
      };
      if (std::ranges::any_of(traced, was_let_through)) continue;
      blame_ordering(program, verdict, behind[i].writers, failure);
    }
    traced.push_back(failure);
    if (evidence == Evidence::values) add_own_causes(verdict.failures, behind, watched, traced);
    if (const Failure* refused = first_with(watched, Evidence::probe, failure.seen_at)) {
      traced.push_back(*refused);
    }
    if (ended_fatally()) {
      traced.push_back(judge_.failures().back());
      break;
    }
  }
  verdict.failures = std::move(traced);
  return verdict;
}

}  // namespace memspace
