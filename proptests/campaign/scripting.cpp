#include "proptests/campaign/scripting.h"

#include <fmt/core.h>

#include "model/judge/dry_run.h"

namespace memspace::campaigning {

ScriptRequest script_request(const Program& program, const CaseFailure& failure,
                             const Capabilities& capabilities, double op_timeout) {
  using namespace reference;
  const Rule rule = failure.cause.rule;
  ScriptRequest request{.schedule = program.schedule,
                        .claim = failure.claim,
                        .broken = fmt::format("{}: {}", to_string(rule), promise_of(rule)),
                        .message = failure.message.substr(0, failure.message.find('\n')),
                        .op_timeout = op_timeout};
  if (failure.fatal()) {
    request.claim = {failure.kind == CaseFailure::Kind::hang ? "returns" : "survives"};
  }
  const std::vector<std::string> labels = labels_of(program);
  const bool in_an_op = failure.cause.phase == Cause::Phase::op;
  judging::DryRun model{program, capabilities};
  for (StepIndex step = 0; step < program.steps.size(); ++step) {
    if (in_an_op && step > failure.seen_at) break;
    const Op& op = program.steps[step].op;
    const Plan plan = model.plan(op);
    if (plan.objection && plan.objection->kind != Objection::Kind::invalid) continue;
    const Support support = model.machine().support(op, plan);
    if (support == Support::undefined && step != failure.seen_at && step != failure.step) continue;
    const bool may_refuse = plan.objection || plan.may_refuse || support != Support::declared;
    request.lines.push_back({op, op.result ? labels[index_of(*op.result)] : "",
                             may_refuse && in_an_op && step == failure.step});
    // An op that is made to fail changes nothing. If a donor was not kept, the backend refuses its
    // name.
    if (!plan.objection && op.fail == 0) model.commit(op, plan, step, /*donor_kept=*/true);
  }
  // The crash came as everything was let go.
  if (!in_an_op) request.claim.kind = "ends";
  return request;
}

}  // namespace memspace::campaigning
