#include "model/judge/judge.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/reference/traits.h"

namespace memspace::judging {
namespace {

using reference::has;
using reference::Objection;

constexpr std::uint64_t usual_headroom = std::uint64_t{64} << 20;

}  // namespace

std::int64_t elements_touched(const Op& op, const Plan& plan) {
  if (const auto* host = op.as<op::Host>()) {
    return host->data.kind == Data::Kind::none ? 0 : element_count(host->shape.dims);
  }
  if (op.kind() == OpKind::raw) {
    const Shape& shape = plan.source.array->shape;
    return std::max(plan.source.count(), byte_size(shape) / byte_width(shape.type));
  }
  if (plan.target) return plan.target.count();
  return plan.reads ? plan.source.count() : 0;
}

Judge::Judge(const Topology& topology, const Capabilities& capabilities)
    : machine_{topology, capabilities}, history_{machine_.ledger()}, tally_{machine_} {}

void Judge::reset(const Program& program, Coverage* coverage) {
  machine_.clear();
  contents_.clear();
  history_.reset(program.steps);
  tally_.reset(coverage);
  program_ = &program;
  failures_.clear();
  spoiled_.clear();
  released_.clear();
  holds_settled_ = 0;
  lifetimes_known_ = true;
}

std::string Judge::label(Name name) const { return labels_of(*program_).at(index_of(name)); }

Plan Judge::plan(const Op& op) const {
  Plan plan = machine_.plan(op);
  if (!plan.objection && elements_touched(op, plan) > most_elements_an_op) {
    plan.objection = reference::undefined("it touches more than 2^23 elements; use a window");
  }
  return plan;
}

bool Judge::spoiled(reference::StorageId storage) const {
  return std::find(spoiled_.begin(), spoiled_.end(), storage) != spoiled_.end();
}

bool Judge::admits(const Op& op, const Plan& plan) const {
  if (plan.objection && plan.objection->kind != Objection::Kind::invalid) return false;
  bool sound = true;
  if (!spoiled_.empty()) {
    for_each_operand(op, [&](Name name) {
      const Entry& entry = *ledger().find(name);
      sound = sound && !(entry.has_storage() && spoiled(entry.storage));
    });
  }
  return sound && machine_.support(op, plan) != Support::undefined;
}

void Judge::spoil_operands(const Op& op) {
  for_each_operand(op, [&](Name name) {
    const Entry& entry = *ledger().find(name);
    if (entry.has_storage()) spoiled_.push_back(entry.storage);
  });
}

void Judge::fail(Blame blame, std::string message, Evidence evidence, std::optional<Name> witness) {
  Cause cause = history_[blame.step].cause;
  cause.rule = blame.rule;
  failures_.push_back({cause, blame.step, step_, std::move(message), evidence, witness});
  lifetimes_known_ = false;
}

bool Judge::may_run_out(const Plan& plan) const {
  if (!plan.result || !plan.result->may_be_fresh) return false;
  const SpaceId space = plan.result->space;
  const std::uint64_t capacity = topology().space(space).capacity.value_or(UINT64_MAX);
  const std::uint64_t headroom =
      machine_.capabilities().headroom(space).value_or(std::min(usual_headroom, capacity / 2));
  std::uint64_t asked = byte_size(plan.result->shape);
  if (plan.result->layout_open && !is_plain(plan.source.array->shape)) {
    asked = std::max<std::uint64_t>(asked, byte_size(plan.source.array->shape));
  }
  // Until a usage settles them, freed blocks may linger.
  std::uint64_t held = machine_.in_use(space);
  for (std::size_t i = holds_settled_; i < ledger().ended().size(); ++i) {
    held += ledger().hold(ledger().ended()[i]).charge;
  }
  if (asked > headroom || held > headroom - asked) return true;
  // The backend may then hold blocks that the ledger knows nothing of.
  return !lifetimes_known_ && (headroom < usual_headroom || asked + held > headroom / 2);
}

void Judge::judge_refusal(const Op& op, const Plan& plan, const Outcome& outcome) {
  history_[step_].refused = true;
  const bool allowed = plan.objection || plan.may_refuse || op.fail != 0 ||
                       machine_.support(op, plan) != Support::declared || may_run_out(plan);
  if (allowed) {
    tally_.refused(plan);
  } else if (outcome.status == Status::out_of_memory) {
    fail({Rule::space_capacity, step_}, "it ran out of memory with room left: " + outcome.message);
  } else {
    fail({history_.for_refusal(op, plan, topology()), step_},
         "a valid request was refused: " + outcome.message, Evidence::refusal);
  }
}

void Judge::judge_acceptance(const Op& op, const Plan& plan, const Outcome& outcome) {
  if (const auto& objection = plan.objection) {
    Blame blame{objection->rule, objection->other_step.value_or(step_)};
    if (objection->other_step && history_[blame.step].cause.mode == Mode::donate) {
      blame.rule = Rule::alias_donate;
    }
    fail(blame,
         fmt::format("this {} was accepted, though {}", to_string(op.kind()), objection->why));
    return;
  }
  std::optional<reference::Choice> choice{std::in_place};
  if (plan.result) choice = judge_result(plan, outcome);
  if (!choice) return;

  const Entry* result = machine_.commit(op, plan, *choice, step_);
  contents_.execute(op, plan, result);
  History::Record& record = history_[step_];
  record.source = plan.source.array;
  record.result = result;
  record.dropped = plan.dropped;
  if (plan.target) record.target = plan.target;
  tally_.done(op, plan, result);

  if (plan.result && choice->sharing == reference::Sharing::fresh && failures_.empty() &&
      machine_.exceeds_capacity(plan.result->space, 0)) {
    const Space& space = topology().space(plan.result->space);
    fail({Rule::space_capacity, step_},
         fmt::format("'{}' now holds {} bytes, and its capacity is {}", space.name,
                     machine_.in_use(plan.result->space), *space.capacity));
  }
  if (op.kind() == OpKind::read || op.kind() == OpKind::raw) {
    judge_bytes(op, *plan.source.array, outcome.bytes, false);
  }
  if (op.kind() == OpKind::describe) judge_describe(*plan.source.array, outcome);
}

void Judge::judge(StepIndex step, const Op& op, const Plan& plan, const Outcome& outcome) {
  step_ = step;
  history_[step].cause = cause_of(op, plan);
  const std::size_t failures_before = failures_.size();
  tally_.count(Rule::error_survives);
  if (outcome.status == Status::broken) {
    fail({Rule::error_survives, step}, outcome.message, Evidence::fatal);
    return;
  }
  if (outcome.ok()) {
    const std::optional<Plan> moved = replan_import(op, plan, outcome);
    judge_acceptance(op, moved ? *moved : plan, outcome);
  } else {
    judge_refusal(op, plan, outcome);
  }
  if (failures_.size() > failures_before) spoil_operands(op);
  judge_releases(outcome);
  if (op.kind() == OpKind::usage && outcome.ok()) judge_usage(outcome, false);
}

void Judge::judge_probe(StepIndex step, const Op& op, const Plan& plan, const Outcome& outcome) {
  step_ = step;
  if (outcome.status == Status::broken) {
    fail({Rule::error_survives, step}, outcome.message, Evidence::fatal);
    return;
  }
  const std::size_t failures_before = failures_.size();
  if (outcome.ok()) {
    machine_.commit(op, plan, {}, step);
    if (plan.source) judge_bytes(op, *plan.source.array, outcome.bytes, true);
  } else if (plan.source && plan.source.array->made_at != step) {
    const Name name = plan.source.array->name;
    fail(history_.for_change(step, plan.source),
         fmt::format("{} can no longer be read: {}", label(name), outcome.message),
         Evidence::refusal, name);
  }
  // An array that could never be read is not looked at again.
  if (failures_.size() > failures_before || !outcome.ok()) spoil_operands(op);
  judge_releases(outcome);
  if (op.kind() == OpKind::usage && outcome.ok()) judge_usage(outcome, true);
}

}  // namespace memspace::judging
