#include "model/judge/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace memspace::judging {
namespace {

using reference::Objection;

constexpr std::uint64_t usual_headroom = std::uint64_t{64} << 20;

}  // namespace

std::int64_t elements_touched(const Plan& plan) {
  if (plan.result() && plan.result()->has_first_values)
    return element_count(plan.result()->shape.dims);
  if (plan.action == Action::show_bytes) {
    const Shape& shape = plan.source().array->shape;
    return std::max(plan.source().count(), byte_size(shape) / byte_width(shape.type));
  }
  if (plan.target()) return plan.target().count();
  if (plan.reads && has(plan.features, Feature::sharded)) {
    // Replicas count, and a sum that is over the limit need go no further.
    std::int64_t count = 0;
    const auto add = [&](const Dims& dims) {
      count += std::min(element_count(dims), most_elements_an_op + 1);
    };
    for (const reference::Part& part : plan.parts) add(part.window.size);
    if (!plan.source().window)
      for_each_buffer(*plan.source().array, [&](const Entry& buffer) { add(buffer.shape.dims); });
    return count;
  }
  return plan.reads ? plan.source().count() : 0;
}

Judge::Judge(const Topology& topology, const Capabilities& capabilities)
    : machine_{topology, capabilities}, history_{machine_}, counter_{machine_, history_} {}

void Judge::reset(const Program& program, Coverage* coverage) {
  machine_.clear();
  contents_.clear();
  history_.reset(program.steps);
  counter_.reset(coverage);
  situations_.reset(coverage, program.steps.size());
  program_ = &program;
  failures_.clear();
  labels_.clear();
  quarantined_.clear();
  releases_.clear();
  by_address_.clear();
  holds_settled_ = holds_summed_ = lingering_ = storages_indexed_ = 0;
  lifetimes_known_ = true;
}

const std::string& Judge::label(Name name) const {
  if (labels_.empty()) labels_ = labels_of(*program_);
  return labels_.at(index_of(name));
}

std::string Judge::title(const Entry& array) const {
  if (!array.shard_on) return label(array.name);
  return fmt::format("{}@{}", label(array.name), topology().device(*array.shard_on).name);
}

Plan Judge::plan(const Op& op) const {
  Plan plan = machine_.plan(op, &contents_);
  if (!plan.objection && elements_touched(plan) > most_elements_an_op) {
    plan.objection = reference::undefined("it touches more than 2^23 elements; use a window");
  }
  return plan;
}

bool Judge::admits(const Op& op, const Plan& plan) const {
  if (plan.objection && plan.objection->kind != Objection::Kind::invalid) return false;
  bool sound = true;
  if (!quarantined_.empty()) {
    for_each_operand(op, [&](Name name) {
      const Entry& entry = *ledger().find(name);
      if (!entry.has_storage()) return;
      sound = sound && !quarantined_.contains(entry.storage);
      for_each_buffer(entry, [&](const Entry& buffer) {
        sound = sound && !quarantined_.contains(buffer.storage);
      });
    });
  }
  return sound && machine_.support(op, plan) != Support::undefined;
}

std::optional<Op> Judge::without_idle_options(const Op& op, const Plan& plan) const {
  std::optional<Op> plainer;
  const auto is_idle = [&](Feature option) {
    return !has(plan.features, option) && !machine_.capabilities().declares(op.kind(), option);
  };
  std::visit(
      [&]<typename Body>(const Body& body) {
        if constexpr (requires { body.host_until; }) {
          if (body.host_until == HostUntil::done && is_idle(Feature::host_until_done)) {
            plainer.emplace(op).as<Body>()->host_until = HostUntil::returned;
          }
        } else if constexpr (requires { body.null_pointer; }) {
          if (body.null_pointer && is_idle(Feature::null_pointer)) {
            plainer.emplace(op).as<Body>()->null_pointer = false;
          }
        } else if constexpr (requires { body.until_sync; }) {
          if (body.until_sync && is_idle(Feature::until_sync)) {
            plainer.emplace(op).as<Body>()->until_sync = false;
          }
        }
      },
      op.body);
  return plainer;
}

void Judge::quarantine(const Entry& array) {
  quarantine(array.storage);
  for_each_buffer(array, [&](const Entry& buffer) { quarantine(buffer.storage); });
}

void Judge::quarantine_operands(const Op& op) {
  for_each_operand(op, [&](Name name) {
    const Entry& entry = *ledger().find(name);
    if (entry.has_storage()) quarantine(entry);
  });
}

Claim& Judge::fail(Blame blame, std::string message, Evidence evidence,
                   std::optional<Name> witness) {
  Cause cause = history_[blame.step].cause;
  cause.rule = rule_broken(blame.aspect, history_[blame.step]);
  failures_.push_back({cause, blame.step, step_, std::move(message), evidence, witness});
  lifetimes_known_ = false;
  return failures_.back().claim;
}

bool Judge::may_run_out(const Plan& plan) {
  if (!plan.result() || !plan.result()->may_be_fresh) return false;
  if (!plan.parts.empty()) {
    std::map<SpaceId, std::uint64_t> asked;  // by memory
    for (const reference::Part& part : plan.parts) {
      std::uint64_t& bytes = asked[topology().memory_of(part.space)];
      if (__builtin_add_overflow(bytes, byte_size(part.shape), &bytes)) return true;
    }
    return std::ranges::any_of(plan.parts, [&](const reference::Part& part) {
      return may_run_out(part.space, asked[topology().memory_of(part.space)]);
    });
  }
  std::uint64_t asked = byte_size(plan.result()->shape);
  if (plan.result()->layout_open && !is_plain(plan.source().array->shape)) {
    asked = std::max<std::uint64_t>(asked, byte_size(plan.source().array->shape));
  }
  return may_run_out(plan.result()->space, asked);
}

bool Judge::may_run_out(SpaceId space, std::uint64_t asked) {
  const std::uint64_t capacity = topology().space(space).capacity.value_or(UINT64_MAX);
  const std::uint64_t headroom =
      machine_.capabilities().headroom(space).value_or(std::min(usual_headroom, capacity / 2));
  // Until a usage settles them, freed blocks may linger.
  for (; holds_summed_ < ledger().ended().size(); ++holds_summed_) {
    lingering_ += ledger().hold(ledger().ended()[holds_summed_]).charge;
  }
  const std::uint64_t held = machine_.in_use(space) + lingering_;
  if (asked > headroom || held > headroom - asked) return true;
  // The backend may then hold blocks that the ledger knows nothing of.
  return !lifetimes_known_ && (headroom < usual_headroom || asked + held > headroom / 2);
}

bool Judge::may_refuse(const Op& op, const Plan& plan) {
  return plan.objection || plan.may_refuse || op.fail != 0 ||
         machine_.support(op, plan) != Support::declared || may_run_out(plan);
}

// What is at fault if the invalid request is accepted.
static Blame blame_for(const Objection& objection, StepIndex step) {
  return objection.other_step ? Blame{Aspect::dead_name, *objection.other_step}
                              : Blame{Aspect::refusal, step};
}

void Judge::judge_refusal(const Op& op, const Plan& plan, const Outcome& outcome) {
  history_[step_].refused = true;
  if (!may_refuse(op, plan)) {
    if (outcome.status == Status::out_of_memory) {
      fail({Aspect::capacity, step_},
           "it ran out of memory with room left: " + outcome.message) = {"accepted"};
    } else {
      fail({Aspect::acceptance, step_}, refused_though_valid + outcome.message,
           Evidence::refusal) = {"accepted"};
    }
  } else if (machine_.support(op, plan) == Support::declared) {
    // Anything else may have been refused only because the backend does not know it.
    if (plan.objection) {
      const Blame spared = blame_for(*plan.objection, step_);
      counter_.matched(spared.aspect, spared.step);
    }
    if (has(plan.features, Feature::refuse_capacity)) counter_.matched(Aspect::capacity, step_);
    counter_.refused(step_, plan);
  }
  if (closes_a_group(op)) abandon_group(op, plan);
}

// Its ops were taken to be done, and any of them may not be.
void Judge::abandon_group(const Op& end, const Plan& plan) {
  for (StepIndex step = machine_.group()->opened_at; step < step_; ++step) {
    const History::Record& record = history_[step];
    for (const Entry* array : {record.result, record.target.array, record.dropped}) {
      if (array != nullptr) quarantine(*array);
    }
  }
  lifetimes_known_ = false;
  machine_.commit(end, plan, {}, step_);
}

// A layout that was the backend's to choose is its compiler's too. Any other stays as described.
void Judge::set_aside(const std::vector<Name>& relaid) {
  for (const Name name : relaid) {
    const Entry* array = ledger().find(name);
    if (array == nullptr || !array->has_storage()) continue;
    const StepIndex maker = ledger().storage(array->storage).made_at;
    if (maker < machine_.group()->opened_at || has(history_[maker].features, Feature::layout))
      continue;
    quarantine(*array);
    lifetimes_known_ = false;
  }
}

void Judge::judge_acceptance(const Op& op, const Plan& plan, const Outcome& outcome) {
  if (const auto& objection = plan.objection) {
    fail(blame_for(*objection, step_),
         fmt::format("this {} was accepted, though {}", to_string(op.kind()), objection->why)) = {
        "refused"};
    return;
  }
  History::Record& record = history_[step_];
  if (const Rules held = counter_.held(Aspect::acceptance, step_);
      held.any() && !may_refuse(op, plan)) {
    counter_.count(held);
  }
  std::optional<reference::Choice> choice{std::in_place};
  if (plan.result())
    choice = plan.parts.empty() ? judge_result(plan, outcome) : judge_parts(op, plan, outcome);
  if (!choice) return;

  if (plan.in_place && !plan.detaches) lifetimes_known_ = false;
  if (closes_a_group(op)) set_aside(outcome.relaid);
  record.result = machine_.commit(op, plan, *choice, step_);
  contents_.execute(op, plan, record.result);
  record.source = plan.source().array;
  record.dropped = plan.dropped;
  if (plan.target()) record.target = plan.target();
  counter_.done(step_, op, plan, !plan.reads && elements_touched(plan) > 0);

  if (plan.result() && choice->sharing == reference::Sharing::fresh) {
    for_each_buffer(*record.result, [&](const Entry& buffer) {
      if (!failures_.empty() || !machine_.exceeds_capacity(buffer.space, 0) ||
          ledger().least_usage() != ledger().usage()) {
        return;
      }
      const Space& space = topology().space(buffer.space);
      fail({Aspect::capacity, step_},
           fmt::format("'{}' now holds {} bytes, and its capacity is {}", space.name,
                       machine_.in_use(buffer.space), *space.capacity));
    });
  }
  if (plan.action == Action::show_values || plan.action == Action::show_bytes) {
    judge_read(plan, outcome, false);
  }
  if (plan.action == Action::show_description) judge_describe(*plan.source().array, outcome);
}

void Judge::judge(StepIndex step, const Op& op, const Plan& plan, const Outcome& outcome) {
  step_ = step;
  History::Record& record = history_[step];
  const std::size_t failures_before = failures_.size();
  if (outcome.status == Status::broken) {
    fail({Aspect::survival, step}, outcome.message, Evidence::fatal);
    return;
  }
  counter_.matched(Aspect::survival, step);
  if (!outcome.ok()) {
    judge_refusal(op, plan, outcome);
  } else if (const std::optional<Plan> moved = replan_import(plan, outcome)) {
    record.to = &topology().space(moved->result()->space);
    judge_acceptance(op, *moved, outcome);
  } else {
    judge_acceptance(op, plan, outcome);
  }
  if (failures_.size() > failures_before) quarantine_operands(op);
  if (failures_.size() == failures_before) situations_.follow(op, plan, record);
  judge_releases(outcome);
  if (plan.action == Action::show_usage && outcome.ok()) judge_usage(op, outcome, false);
}

void Judge::judge_probe(StepIndex step, const Op& op, const Plan& plan, const Outcome& outcome) {
  step_ = step;
  if (outcome.status == Status::broken) {
    fail({Aspect::survival, step}, outcome.message, Evidence::fatal);
    return;
  }
  const std::size_t failures_before = failures_.size();
  if (outcome.ok()) {
    machine_.commit(op, plan, {}, step);
    if (plan.source()) judge_read(plan, outcome, true);
  } else if (!plan.source()) {
    fail({Aspect::acceptance, step},
         fmt::format("the {} that memspace sent after this op was refused: {}",
                     to_string(op.kind()), outcome.message),
         Evidence::probe);
    failures_.back().cause = {rule_broken(Aspect::acceptance, {plan.action}), op.kind()};
  } else if (plan.source().array->made_at != step) {
    const Name name = plan.source().array->name;
    fail(history_.for_change(step, plan.source()),
         fmt::format("{} can no longer be read: {}", label(name), outcome.message),
         Evidence::refusal, name);
  }
  // An array that could never be read is not looked at again.
  if (failures_.size() > failures_before || !outcome.ok()) quarantine_operands(op);
  judge_releases(outcome);
  if (plan.action == Action::show_usage && outcome.ok()) judge_usage(op, outcome, true);
}

}  // namespace memspace::judging
