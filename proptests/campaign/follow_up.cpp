#include "proptests/campaign/follow_up.h"

#include <algorithm>

#include "proptests/campaign/pairing.h"
#include "proptests/campaign/saving.h"
#include "proptests/shrink/shrink.h"

namespace memspace::campaigning {
namespace {

constexpr int most_replays = 3;
constexpr Seconds time_for_replays{1};
// Every candidate that still hangs costs the whole limit, so the limit is cut while shrinking.
constexpr double share_of_limit_to_shrink_a_hang = 0.1;

bool is_plainer(const CaseFailure& again, const CaseFailure& first) {
  Cause under_one_rule = again.cause;
  under_one_rule.rule = first.cause.rule;
  return again.subject == first.subject &&
         may_turn_out(first.cause.rule, again.cause.rule, under_one_rule == first.cause);
}

}  // namespace

Finding FollowUp::finding_of(const CaseFailure& failure, const Program* program) const {
  Finding finding{campaign_.subjects[failure.subject].name, failure.cause.rule,
                  to_string(failure.cause), failure.message};
  finding.fatal = failure.fatal();
  const auto known = std::ranges::find_if(
      campaign_.known, [&](const KnownFailure& entry) { return entry.matches(finding.cause); });
  if (known != campaign_.known.end()) finding.accepted_because = known->reason;
  if (program == nullptr) return finding;

  const std::string& own = worker_.info().own_topologies[failure.subject];
  const bool shipped = campaign_.topology && campaign_.topology->yaml() == program->topology.yaml();
  const bool in_an_op = failure.cause.phase == Cause::Phase::op;
  finding.ops = program->steps.size();
  finding.program = annotated(
      own.empty() ? *program : translated(*program, Topology::parse(own, finding.backend)),
      shipped ? campaign_.shipped_topology_name : "", finding, in_an_op ? failure.step : UINT32_MAX,
      in_an_op ? failure.seen_at : UINT32_MAX);
  return finding;
}

std::vector<CaseFailure> FollowUp::rerun(const Program& program, const CaseFailure& chased,
                                         const Worker::Request& request) {
  std::vector<CaseFailure> failures = worker_.run(program, request).failures;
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
  return failures;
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
    return again.same_cause(failure) && again.kind == failure.kind;
  });
  if (found == failures.end()) {
    found = std::ranges::find_if(
        failures, [&](const CaseFailure& again) { return is_plainer(again, failure); });
  }
  if (found != failures.end()) failure = *found;
  return found != failures.end();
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
  const ShrinkRequest request{
      .still_fails =
          [&](const Program& candidate) { return recurs(candidate, failure, op_timeout); },
      .out_of_time = [&] { return must_end() || Clock::now() - began > budget; },
      .blamed = failure.step,
      .seen_at = failure.seen_at,
      .witness = failure.witness,
      .shrink_topology = !campaign_.topology && !has_own_topology};
  const Program shrunk = failure.seen_at < whole.steps.size() ? shrink(whole, request) : whole;

  int replays = 0;
  int reproduced = 0;
  for (const auto until = Clock::now() + time_for_replays;
       replays < most_replays && Clock::now() < until && !must_end(); ++replays) {
    reproduced += recurs(shrunk, failure, campaign_.op_timeout) ? 1 : 0;
  }
  // Under the cut limit, an op that is merely slow may have passed for the hang.
  const bool misled = hangs && reproduced == 0;
  if (misled) failure = first;
  Finding finding = finding_of(failure, misled ? &whole : &shrunk);
  finding.file = unshrunk.file;
  save_for_now(campaign_, finding);
  finding.replays = replays;
  finding.reproduced = reproduced;
  return finding;
}

}  // namespace memspace::campaigning
