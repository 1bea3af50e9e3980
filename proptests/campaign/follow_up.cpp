#include "proptests/campaign/follow_up.h"

#include <algorithm>

#include "model/text/text.h"
#include "proptests/campaign/blame.h"
#include "proptests/campaign/pairing.h"
#include "proptests/campaign/race.h"
#include "proptests/campaign/saving.h"
#include "proptests/shrink/edits.h"

namespace memspace::campaigning {
namespace {

constexpr int most_replays = 3;
constexpr Seconds time_for_replays{1}, time_for_replays_of_a_race{5};
constexpr Seconds least_time_to_shrink_a_race{20};
// Every candidate that still hangs costs the whole limit, so the limit is cut while shrinking.
constexpr double share_of_limit_to_shrink_a_hang = 0.1;

bool is_plainer(const CaseFailure& again, const CaseFailure& first) {
  Cause under_one_rule = again.cause;
  under_one_rule.rule = first.cause.rule;
  // A fault that needs no sharding is best shown without.
  if (first.cause.span == Cause::Span::sharded && again.cause.span != first.cause.span) {
    under_one_rule.span = first.cause.span;
    if (again.cause.rule == first.cause.rule)
      return again.subject == first.subject && under_one_rule == first.cause;
  }
  return again.subject == first.subject &&
         may_turn_out(first.cause.rule, again.cause.rule, under_one_rule == first.cause);
}

// Only `fates`, those of a run, know of a layout that the backend chose.
Trigger trigger_in(const Program& program, const CaseFailure& failure,
                   const std::vector<Fate>& fates = {}) {
  std::vector<Features> features;
  for (const auto& step : shrinking::survey(program).steps) features.push_back(step.features);
  for (std::size_t step = 0; step < fates.size(); ++step) features[step] |= fates[step].features;
  Cause cause = failure.cause;
  // Where a result goes is settled before anything is read.
  if (cause.rule == judging::rule_broken(judging::Aspect::space)) cause.from = {};
  return trigger_of(cause, failure.step, features);
}

void point_at(ShrinkRequest& request, const CaseFailure& failure) {
  request.blamed = failure.step;
  request.seen_at = failure.seen_at;
  request.witness = failure.witness;
}

void pin_spellings(Program& program, const std::vector<std::string>& used) {
  for (std::size_t step = 0; step < used.size(); ++step) program.steps[step].op.via = used[step];
}

}  // namespace

Finding FollowUp::finding_of(const CaseFailure& failure, const Program* program) const {
  Finding finding{campaign_.subjects[failure.subject].name, failure.cause.rule,
                  to_string(failure.cause), failure.message};
  finding.fatal = failure.fatal();
  Symptom symptom = failure.symptom(worker_.info().versions[failure.subject]);
  if (const KnownFailure* known = accepting(campaign_.known, symptom)) {
    finding.accepted_because = known->reason;
  }
  finding.variety.add(symptom);
  finding.via = symptom.via;
  finding.type = symptom.type;
  finding.version = symptom.version;
  if (program == nullptr) return finding;

  const std::string& own = worker_.info().own_topologies[failure.subject];
  const bool shipped = campaign_.topology && campaign_.topology->yaml() == program->topology.yaml();
  const bool in_an_op = failure.cause.phase == Cause::Phase::op;
  if (worker_.info().write_scripts[failure.subject]) {
    finding.write_script = [&worker = worker_, failure, shown = *program] {
      return worker.write_script(shown, failure);
    };
  }
  finding.ops = program->steps.size();
  if (in_an_op) finding.trigger = trigger_in(*program, failure);
  finding.program = annotated(
      own.empty() ? *program : translated(*program, Topology::parse(own, finding.backend)),
      shipped ? campaign_.shipped_topology_name : "", finding, in_an_op ? failure.step : UINT32_MAX,
      in_an_op ? failure.seen_at : UINT32_MAX);
  return finding;
}

std::vector<CaseFailure> FollowUp::rerun(const Program& program, const CaseFailure& chased,
                                         const Worker::Request& request) {
  RunResult result = worker_.run(program, request);
  vias_ = std::move(result.vias);
  std::vector<CaseFailure>& failures = result.failures;
  for (const CaseFailure& other : failures) {
    const Rule rule = other.cause.rule;
    // A failure that is accepted stands for no other.
    const bool alike = rule == chased.cause.rule && other.kind == chased.kind &&
                       other.cause.phase == chased.cause.phase && !is_accepted(chased);
    const bool only_hurried =
        other.kind == CaseFailure::Kind::hang && request.op_timeout < campaign_.op_timeout;
    if (alike || only_hurried || is_plainer(other, chased) || is_plainer(chased, other)) continue;
    if (std::ranges::count(others_, rule, &Finding::rule) > 0) continue;
    if (Finding finding = finding_of(other, &program); !finding.accepted_because) {
      others_.push_back(std::move(finding));
    }
  }
  return std::move(failures);
}

void FollowUp::trace_to_queued_op(const Program& program, double op_timeout, CaseFailure& fatal) {
  const auto is_queued = [](const Step& step) { return step.op.queue.has_value(); };
  if (std::ranges::none_of(program.steps, is_queued)) return;
  const auto repeats = [&] {
    return std::ranges::any_of(rerun(program, fatal, {op_timeout}),
                               [&](const CaseFailure& again) { return again.same_cause(fatal); });
  };
  for (const CaseFailure& again :
       rerun(program, fatal, {.op_timeout = op_timeout, .serially = true})) {
    const bool was_pending = again.cause.phase == Cause::Phase::op && again.step <= fatal.step &&
                             is_queued(program.steps[again.step]);
    if (!again.fatal() || again.subject != fatal.subject || !was_pending) continue;
    // A crash that comes only once is not the work of one that is known to come every time.
    if (is_accepted(again) && !is_accepted(fatal) && !repeats()) return;
    fatal.cause = again.cause;
    fatal.step = again.step;
    fatal.via = again.via;
    fatal.type = again.type;
    return;
  }
}

bool FollowUp::recurs(const Program& program, CaseFailure& failure, double op_timeout) {
  std::vector<CaseFailure> failures = rerun(program, failure, {op_timeout});
  for (CaseFailure& again : failures) {
    if (again.fatal() && failure.fatal() && !again.same_cause(failure)) {
      trace_to_queued_op(program, op_timeout, again);
    }
  }
  auto found = std::ranges::find_if(failures, [&](const CaseFailure& again) {
    // A narrow entry of the known file must not come to excuse it.
    return again.same_cause(failure) && again.kind == failure.kind &&
           is_accepted(again) == is_accepted(failure);
  });
  if (found == failures.end()) {
    found = std::ranges::find_if(
        failures, [&](const CaseFailure& again) { return is_plainer(again, failure); });
  }
  if (found != failures.end()) failure = *found;
  return found != failures.end();
}

void FollowUp::settle_blame(const Program& program, CaseFailure& failure) {
  if (is_accepted(failure) || signals_.interrupted) return;
  failure = settled(program, failure, [&](const Program& changed) {
    return worker_.run(changed, {.op_timeout = campaign_.op_timeout, .with_fates = true});
  });
}

// Shrinking keeps a cause, and with it whatever only that cause needs. Here the op may lose its
// mode, its spaces and its rule, so that the causes of one bug come to one program.
Trigger FollowUp::plainest_trigger(const Program& shrunk, const CaseFailure& failure,
                                   ShrinkRequest request) {
  CaseFailure plainest = failure;
  const auto is_alike = [&](const CaseFailure& again) {
    return again.subject == failure.subject && again.kind == failure.kind &&
           again.cause.op == failure.cause.op && again.cause.from == failure.cause.from &&
           (again.cause.rule == failure.cause.rule || again.claim.kind == failure.claim.kind) &&
           !is_accepted(again);
  };
  request.still_fails = [&](const Program& candidate) {
    const std::vector<CaseFailure> failures = rerun(candidate, failure, {campaign_.op_timeout});
    const auto found = std::ranges::find_if(failures, is_alike);
    if (found != failures.end()) plainest = *found;
    return found != failures.end();
  };
  request.shrink_topology = false;
  point_at(request, failure);
  const Program program = shrink(shrunk, request);
  settle_blame(program, plainest);
  return observed_trigger(program, plainest);
}

Trigger FollowUp::observed_trigger(const Program& program, const CaseFailure& failure) {
  if (failure.fatal()) return trigger_in(program, failure);
  const Worker::Request request{
      .op_timeout = campaign_.op_timeout, .untraced = true, .with_fates = true};
  return trigger_in(program, failure, worker_.run(program, request).fates);
}

// Whether a failure in real time goes away once queues are drained after every op.
bool FollowUp::may_be_a_race(const Program& program, const CaseFailure& failure) {
  if (worker_.stall_seconds() == 0 || failure.fatal()) return false;
  const RunResult serial = worker_.run(
      program, {.op_timeout = campaign_.op_timeout, .serially = true, .untraced = true});
  return std::ranges::count(serial.failures, failure.seen_at, &CaseFailure::seen_at) == 0;
}

// A program that loses the race every time, shrunk, with `failure` as it shows there.
std::optional<Program> FollowUp::shrunk_race(const Program& program, CaseFailure& failure,
                                             ShrinkRequest request) {
  Race race{worker_, campaign_.op_timeout, std::move(request)};
  std::optional<Program> shrunk = race.shrunk(program);
  if (!shrunk) return std::nullopt;
  for (const CaseFailure& again : worker_.run(*shrunk, {campaign_.op_timeout}).failures) {
    // An entry of the known file must not come to excuse it.
    if (again.fatal() || is_accepted(again) != is_accepted(failure)) continue;
    failure = again;
    return shrunk;
  }
  return std::nullopt;
}

// An empty array or a scalar is short to write, so the shrinker never takes one away.
Program FollowUp::without_circumstance(const Program& shrunk, CaseFailure& failure,
                                       ShrinkRequest request, double op_timeout) {
  Program fuller = shrunk;
  shrinking::fill_out(fuller);
  CaseFailure there = failure;
  if (step_lines(fuller) == step_lines(shrunk) || !recurs(fuller, there, op_timeout) ||
      there.same_cause(failure) || there.claim.kind != failure.claim.kind) {
    return shrunk;
  }
  point_at(request, failure = there);
  return shrink(fuller, request);
}

// Shrinking has kept the op that was blamed at first sight. If the experiments clear it, it may go.
Program FollowUp::without_bystanders(const Program& shrunk, CaseFailure& failure,
                                     ShrinkRequest request) {
  CaseFailure culprit = failure;
  settle_blame(shrunk, culprit);
  if (culprit.same_cause(failure)) return shrunk;
  request.still_fails = [&](const Program& candidate) {
    for (const CaseFailure& again : worker_.run(candidate, {campaign_.op_timeout}).failures) {
      if (again.claim.kind != culprit.claim.kind || is_accepted(again)) continue;
      CaseFailure traced = again;
      settle_blame(candidate, traced);
      if (!traced.same_cause(culprit)) continue;
      failure = again;
      return true;
    }
    return false;
  };
  point_at(request, culprit);
  return shrink(shrunk, request);
}

Finding FollowUp::shrunk_finding(const Program& program, CaseFailure& failure, Seconds budget) {
  const Clock::time_point began = Clock::now();
  const auto must_end = [&] { return signals_.interrupted || worker_.stopped(); };
  const CaseFailure first = failure;
  Program whole = program;
  whole.labels.clear();
  // It is on disk at once, in case shrinking is cut short.
  Finding unshrunk = finding_of(failure, &whole);
  save_for_now(campaign_, unshrunk);

  const bool hangs = failure.kind == CaseFailure::Kind::hang;
  const double op_timeout = campaign_.op_timeout * (hangs ? share_of_limit_to_shrink_a_hang : 1);
  const bool has_own_topology =
      !std::ranges::all_of(worker_.info().own_topologies, &std::string::empty);
  ShrinkRequest request{
      .still_fails =
          [&](const Program& candidate) { return recurs(candidate, failure, op_timeout); },
      .out_of_time = [&] { return must_end() || Clock::now() - began > budget; },
      .blamed = failure.step,
      .seen_at = failure.seen_at,
      .witness = failure.witness,
      .shrink_topology = !campaign_.topology && !has_own_topology,
      .prefer_first_places = has_own_topology};
  const bool shrinks = failure.seen_at < whole.steps.size();
  const bool races = shrinks && may_be_a_race(whole, failure);
  // Each of its candidates waits for a stall.
  if (races && !campaign_.shrink_seconds) budget = std::max(budget, least_time_to_shrink_a_race);
  const std::optional<Program> raced = races ? shrunk_race(whole, failure, request) : std::nullopt;
  Program shrunk = raced ? *raced : shrinks ? shrink(whole, request) : whole;
  if (shrinks && is_of_circumstance(failure.cause.rule))
    shrunk = without_circumstance(shrunk, failure, request, op_timeout);
  if (shrinks && !raced && !request.out_of_time())
    shrunk = without_bystanders(shrunk, failure, request);

  int replays = 0;
  int reproduced = 0;
  for (const auto until = Clock::now() + (raced ? time_for_replays_of_a_race : time_for_replays);
       replays < most_replays && Clock::now() < until && !must_end(); ++replays) {
    if (!recurs(shrunk, failure, campaign_.op_timeout)) continue;
    ++reproduced;
    if (failure.subject < vias_.size()) pin_spellings(shrunk, vias_[failure.subject]);
  }
  // Under the cut limit, an op that is merely slow may have passed for the hang.
  const bool misled = hangs && reproduced == 0;
  if (misled) failure = first;
  const bool steady = shrinks && !hangs && replays > 0 && reproduced == replays;
  const Cause& cause = failure.cause;
  const bool may_be_plainer = cause.mode.value_or(Mode::copy) != Mode::copy ||
                              cause.span == Cause::Span::cross_space ||
                              is_of_circumstance(cause.rule);
  std::optional<Trigger> trigger;
  if (steady && !raced && may_be_plainer && !campaign_.stop_at_first_failure)
    trigger = plainest_trigger(shrunk, failure, request);
  if (steady) settle_blame(shrunk, failure);
  if (steady && !raced && !trigger) trigger = observed_trigger(shrunk, failure);
  Finding finding = finding_of(failure, misled ? &whole : &shrunk);
  if (trigger) finding.trigger = *trigger;
  finding.file = unshrunk.file;
  if (failure.same_cause(first)) finding.variety.add(unshrunk.variety);
  save_for_now(campaign_, finding);
  finding.replays = replays;
  finding.reproduced = reproduced;
  return finding;
}

}  // namespace memspace::campaigning
