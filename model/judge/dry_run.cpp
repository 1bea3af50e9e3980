#include "model/judge/dry_run.h"

#include "model/judge/judge.h"
#include "model/op_types.h"

namespace memspace::judging {

DryRun::DryRun(const Program& program, const Capabilities& capabilities)
    : machine_{program.topology, capabilities} {
  for (const Step& step : program.steps) {
    visit_op(step.op, [&](const auto& body) {
      if constexpr (requires { body.at; }) {
        if (body.at && !contents_) contents_.emplace();
      }
    });
  }
}

Plan DryRun::plan(const Op& op) const {
  return machine_.plan(op, contents_ ? &*contents_ : nullptr);
}

const Entry* DryRun::commit(const Op& op, const Plan& plan, StepIndex step, bool donor_kept) {
  reference::Choice choice = most_sharing(plan);
  choice.address = 0;
  choice.source_kept = donor_kept && plan.mode == Mode::donate;
  const Entry* made = machine_.commit(op, plan, choice, step);
  if (contents_ && elements_touched(plan) <= most_elements_an_op)
    contents_->execute(op, plan, made);
  return made;
}

}  // namespace memspace::judging
