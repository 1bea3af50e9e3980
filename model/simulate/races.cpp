#include "model/simulate/races.h"

#include <fmt/core.h>
#include <memspace/error.h>

namespace memspace::simulate {

bool RaceCheck::check(const Step& step) {
  if (!machine_) return false;
  if (machine_->order().effort() > most_effort || lines_.size() == most_steps) {
    machine_.reset();
    return false;
  }
  const reference::Plan plan = machine_->plan(step.op);
  if (plan.objection && plan.objection->other_step) {
    throw InputError{fmt::format(
        "the op races with the one on line {}; order them with record and wait, or sync",
        lines_[*plan.objection->other_step])};
  }
  if (plan.objection)
    throw InputError{fmt::format("the op is wrong: {}; correct it", plan.objection->why)};
  machine_->commit(step.op, plan, cheapest_choice(plan), lines_.size());
  lines_.push_back(step.line);
  return true;
}

reference::Choice cheapest_choice(const reference::Plan& plan) {
  reference::Choice choice = reference::most_sharing(plan);
  // A change of layout is charged as a copy, though a backend may make it in place.
  if (plan.result() && plan.result()->may_take &&
      (plan.result()->layout_open ||
       equivalent(plan.result()->shape, plan.source().array->shape))) {
    choice.sharing = reference::Sharing::taken;
    if (plan.result()->layout_open) choice.shape = &plan.source().array->shape;
  }
  return choice;
}

}  // namespace memspace::simulate
