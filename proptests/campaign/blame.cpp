#include "proptests/campaign/blame.h"

#include <algorithm>

#include "model/op_types.h"
#include "model/rules/definition.h"
#include "proptests/campaign/stalls.h"
#include "proptests/shrink/edits.h"

namespace memspace::campaigning {
namespace {

using judging::Aspect;
using judging::rule_broken;
using reference::Action;

// In a longer program much is beside the point, and each step costs a run.
constexpr std::size_t most_steps_to_try = 40;

// The same op as a copy, which leaves its source alone.
void make_a_copy(Op& op) {
  visit_op(op, [](auto& body) {
    if constexpr (requires { body.mode = Mode::copy; }) body.mode = Mode::copy;
    if constexpr (requires { body.donate; }) body.donate = false;
  });
}

class Inquiry {
 public:
  Inquiry(const Program& program, CaseFailure failure, const Experiment& run)
      : program_{program},
        failure_{std::move(failure)},
        run_{run},
        survey_{shrinking::survey(program)} {}

  CaseFailure conclusion() {
    // It has been tried op by op already, and without any of its steps a group is another function.
    if (is_about_values() && closes_a_group(program_.steps[failure_.step].op)) return failure_;
    RunResult whole = run_(program_);
    if (whole.fates.size() != steps_.size() || !shows(whole)) return failure_;
    fates_ = std::move(whole.fates);
    if (!is_a_race()) acquit();
    if (is_about_holds()) {
      blame_refusal() || blame_donation() || blame_idle_step() || blame_holder();
    } else if (is_a_race()) {
      // Any other step may matter only because it moves the moment at which queued work runs.
      blame_early_free() || blame_free_of_queue() || blame_donation();
    } else {
      blame_operand() || blame_refusal() || blame_look() || blame_donation() || blame_idle_step() ||
          blame_early_free() || blame_maker() || blame_lost_flag();
    }
    return failure_;
  }

 private:
  bool breaks(Aspect aspect) const { return failure_.cause.rule == rule_broken(aspect); }

  bool is_about_holds() const { return breaks(Aspect::lifetime) || breaks(Aspect::release); }

  bool is_a_race() const { return is_of_ordering(failure_.cause.rule) && !is_about_holds(); }

  bool is_about_values() const { return failure_.claim.kind == "values"; }

  bool shows(const RunResult& result) const {
    return std::ranges::any_of(result.failures, [&](const CaseFailure& other) {
      return other.cause.rule == failure_.cause.rule || other.claim.kind == failure_.claim.kind;
    });
  }

  Action action_of(StepIndex step) const { return spec_of(program_.steps[step].op.kind()).action; }

  void blame(StepIndex step, Rule rule) {
    failure_.step = step;
    failure_.cause = fates_[step].cause;
    failure_.cause.rule = rule;
    failure_.via = fates_[step].via;
    failure_.type = fates_[step].type;
  }

  // Blames the last step that is a `suspect`, and whose `change` makes the failure go away.
  bool blame_last(Rule rule, const std::function<bool(StepIndex)>& suspect,
                  const std::function<void(Program&, StepIndex)>& change) {
    for (StepIndex step = failure_.seen_at; step-- > 0;) {
      if (fates_[step].kind == Fate::Kind::skipped || !suspect(step)) continue;
      Program changed = program_;
      change(changed, step);
      const RunResult result = run_(changed);
      if (result.fates.empty() || result.mistake || shows(result)) continue;
      blame(step, rule);
      return true;
    }
    return false;
  }

  void take_blame_of(const CaseFailure& other, StepIndex step) {
    failure_.step = step;
    failure_.cause = other.cause;
    failure_.via = other.via;
    failure_.type = other.type;
  }

  // The same goes wrong without the step that is blamed.
  void acquit() {
    const StepIndex blamed = failure_.step;
    Program without = program_;
    shrinking::erase_step(without, blamed);
    if (blamed >= failure_.seen_at || without.steps.size() + 1 != steps_.size()) return;
    for (const CaseFailure& still : run_(without).failures) {
      if (still.seen_at + 1 != failure_.seen_at || still.message != failure_.message) continue;
      return take_blame_of(still, still.step < blamed ? still.step : still.step + 1);
    }
  }

  // The queued op that should hold the storage that the step frees.
  std::optional<StepIndex> pending_holder(StepIndex step) const {
    std::optional<StepIndex> last;
    for (const Hazard& hazard : hazards_of(program_, Capabilities::all(latest_level()))) {
      if (hazard.at == step && hazard.kind == Hazard::Kind::held) last = hazard.late;
    }
    return last;
  }

  // Values are wrong only if an array is freed while something else should hold its storage.
  bool blame_early_free() {
    if (!is_about_values() || breaks(Aspect::host_reuse)) return false;
    const auto is_held = [&](StepIndex step) {
      if (action_of(step) != Action::drop || !steps_[step].ended) return false;
      return pending_holder(step) ||
             std::any_of(steps_.begin() + step + 1, steps_.begin() + failure_.seen_at + 1,
                         [&](const auto& later) { return later.source == steps_[step].ended; });
    };
    if (!blame_last(rule_broken(Aspect::lifetime), is_held, shrinking::erase_step)) return false;
    blame_holder();
    return true;
  }

  // Pending work is lost with a queue or an event that was let go.
  bool blame_free_of_queue() {
    return is_about_values() && blame_last(
                                    failure_.cause.rule,
                                    [&](StepIndex step) {
                                      return action_of(step) == Action::drop && !steps_[step].ended;
                                    },
                                    shrinking::erase_step);
  }

  // With no queue, there is nothing to wait for, and so a sync or a usage should change nothing.
  bool blame_idle_step() {
    const auto is_queued = [](const Step& step) { return step.op.queue.has_value(); };
    return std::ranges::none_of(program_.steps, is_queued) &&
           blame_last(
               failure_.cause.rule,
               [&](StepIndex step) { return step != failure_.step && steps_[step].waits; },
               shrinking::erase_step);
  }

  // A write is refused because of where its target came from, if one just like it takes the write.
  bool blame_maker() {
    const StepIndex write = failure_.step;
    if (fates_[write].kind != Fate::Kind::refused || !steps_[write].written) return false;
    return blame_last(
        failure_.cause.rule,
        [&](StepIndex step) {
          // A view differs from a new array in where it lies, which the write has to heed.
          return program_.steps[step].op.result == steps_[write].written && survey_.made[step] &&
                 action_of(step) != Action::view && action_of(step) != Action::create &&
                 shrinking::survey(allocating(step)).steps[write].features ==
                     steps_[write].features;
        },
        [&](Program& program, StepIndex step) { program = allocating(step); });
  }

  Program allocating(StepIndex step) const {
    Program changed = program_;
    changed.steps[step].op =
        shrinking::allocation_like(*survey_.made[step], changed.steps[step].op.result);
    return changed;
  }

  StepIndex maker_of_operand(StepIndex step) const {
    return maker_of(shrinking::operands_of(program_.steps[step].op).front());
  }

  StepIndex maker_of(Name name) const {
    const auto result = [](const Step& step) { return step.op.result; };
    return static_cast<StepIndex>(std::ranges::find(program_.steps, name, result) -
                                  program_.steps.begin());
  }

  // What becomes of a fill, right after the step, of the array that it makes.
  Fate::Kind fate_of_a_fill(Program program, StepIndex maker) const {
    program.steps.resize(maker + 1);
    const auto array = shrinking::survey(program).made[maker];
    if (!array) return Fate::Kind::skipped;
    program.steps.push_back({fill_of(*program.steps[maker].op.result, array->shape.type)});
    const RunResult result = run_(program);
    return result.fates.empty() ? Fate::Kind::skipped : result.fates.back().kind;
  }

  // Read-only memory is written. If an array that shares it refuses a write, the flag was lost on
  // the way from that array to the target.
  bool blame_lost_flag() {
    const StepIndex write = failure_.step;
    const Rule rule = rule_broken(Aspect::refusal, {.invalid = Feature::refuse_readonly});
    if (failure_.cause.rule != rule || !steps_[write].written) return false;
    StepIndex step = maker_of(*steps_[write].written);
    while (steps_[step].source && fate_of_a_fill(program_, step) == Fate::Kind::done) {
      const StepIndex before = maker_of_operand(step);
      const bool imports = action_of(before) == Action::lend;
      const StepIndex source = imports ? maker_of_operand(before) : before;
      if (fate_of_a_fill(program_, source) == Fate::Kind::refused) {
        blame(imports && keeps_the_flag_of_a_host_array(step, source) ? before : step, rule);
        return true;
      }
      step = source;
    }
    return false;
  }

  // If the import does, it was the export of `source` that lost the flag.
  bool keeps_the_flag_of_a_host_array(StepIndex import, StepIndex source) const {
    const Shape& shape = survey_.made[source]->shape;
    Program changed = program_;
    changed.steps = {{read_only_host_array({shape.type, shape.dims}, program_.topology.host_space(),
                                           *program_.steps[source].op.result)},
                     program_.steps[maker_of_operand(import)],
                     program_.steps[import]};
    for (Step& step : changed.steps) step.op.queue.reset();
    return fate_of_a_fill(changed, 2) == Fate::Kind::refused;
  }

  // An op may only be the first to look at an operand that is wrong already.
  bool blame_operand() {
    if (failure_.seen_at != failure_.step) return false;
    Program before = program_;
    before.steps.resize(failure_.step);
    const auto is = [&](bool (*kind)(const Op&)) {
      return std::ranges::count_if(before.steps, kind, &Step::op);
    };
    if (is(opens_a_group) > is(closes_a_group)) before.steps.push_back({op_with(op::End{})});
    before.steps.push_back({sync_of_everything()});
    for (const Name operand : steps_[failure_.step].arrays)
      before.steps.push_back({read_of(operand)});
    if (steps_[failure_.step].arrays.empty()) return false;
    for (const CaseFailure& earlier : run_(before).failures) {
      if (earlier.fatal() || earlier.step >= failure_.step || earlier.seen_at <= failure_.step)
        continue;
      take_blame_of(earlier, earlier.step);
      return true;
    }
    return false;
  }

  bool blame_refusal() {
    // What a refused op has broken is its own doing.
    if (breaks(Aspect::cleanup) ||
        (breaks(Aspect::release) && fates_[failure_.step].kind == Fate::Kind::refused)) {
      return true;
    }
    return blame_last(
        rule_broken(Aspect::cleanup),
        [&](StepIndex step) {
          return step != failure_.step && fates_[step].kind == Fate::Kind::refused;
        },
        shrinking::erase_step);
  }

  // A read that matters has left something behind, such as a copy that has gone stale.
  bool blame_look() {
    const auto is_involved = [&](StepIndex step) {
      return steps_[step].source && (steps_[step].source == steps_[failure_.seen_at].source ||
                                     steps_[step].source == steps_[failure_.step].source ||
                                     steps_[step].source == steps_[failure_.step].target);
    };
    return blame_last(
        rule_broken(Aspect::readback),
        [&](StepIndex step) {
          const Action action = action_of(step);
          return step != failure_.step && is_involved(step) &&
                 (action == Action::show_values || action == Action::show_bytes);
        },
        shrinking::erase_step);
  }

  bool blame_donation() {
    const Rule rule = rule_broken(Aspect::consumption);
    // Wrong values from a donating op are that op's own, and the name that it ends has its rule.
    if (failure_.cause.mode == Mode::donate && !breaks(Aspect::release)) return false;
    return blame_last(
        rule,
        [&](StepIndex step) {
          return fates_[step].cause.mode == Mode::donate && fates_[step].kind == Fate::Kind::done &&
                 steps_[step].ends;
        },
        [&](Program& program, StepIndex step) {
          make_a_copy(program.steps[step].op);
          program.steps.insert(program.steps.begin() + step + 1, {free_of(*steps_[step].ends)});
        });
  }

  // A hold that is never given back, or never taken, shows only at the last free.
  bool blame_holder() {
    const auto storage = steps_[failure_.step].ended;
    const bool leaks = breaks(Aspect::release);
    // A move or a resize gives storage away by its own choice, and not for lack of a holder.
    if (!storage || (!leaks && !steps_[failure_.step].ends)) return false;
    if (const auto queued = leaks ? std::nullopt : pending_holder(failure_.step)) {
      blame(*queued, failure_.cause.rule);
      return true;
    }
    const StepIndex last_free = failure_.step;
    const bool found = blame_last(
        failure_.cause.rule,
        [&](StepIndex step) {
          const bool in_place = steps_[step].ended && !steps_[step].ends;
          // What comes after an early release can have lost no hold.
          return (leaks ? step != failure_.step : step < failure_.step) &&
                 steps_[step].source == storage && !in_place;
        },
        [&](Program& program, StepIndex step) {
          // What it would have consumed must go some other way for a leak to show.
          if (leaks && steps_[step].ends)
            program.steps.insert(program.steps.begin() + step + 1, {free_of(*steps_[step].ends)});
          shrinking::erase_step(program, step);
          program.steps.push_back({usage_of_every_space()});
        });
    if (found) leaks ? blame_end_of_descriptor() : blame_lender(last_free);
    return found;
  }

  // An export is right to take a hold, which an import or a free must give back. If the one that
  // the program does not use would, the one that it uses is to blame.
  void blame_end_of_descriptor() {
    if (action_of(failure_.step) != Action::lend) return;
    const Name descriptor = *program_.steps[failure_.step].op.result;
    for (StepIndex step = failure_.step; step < steps_.size(); ++step) {
      if (steps_[step].ends != descriptor) continue;
      Program changed = program_;
      const Name imported = shrinking::unused_name(program_);
      if (action_of(step) == Action::drop) {
        changed.steps[step].op = {op::Import{descriptor}, imported};
        changed.steps.insert(changed.steps.begin() + step + 1, {free_of(imported)});
      } else {
        shrinking::erase_step(changed, step);
        changed.steps.insert(changed.steps.begin() + step, {free_of(descriptor)});
      }
      const RunResult result = run_(changed);
      if (result.failures.empty() && !result.fates.empty() &&
          result.fates[step].kind == Fate::Kind::done) {
        blame(step, failure_.cause.rule);
      }
      return;
    }
  }

  // An op that shares can only pass on the hold of its operand. That one had none if a copy of it,
  // made after the free, is wrong too.
  void blame_lender(StepIndex last_free) {
    const StepIndex sharer = failure_.step;
    if (failure_.cause.mode.value_or(Mode::copy) == Mode::copy) return;
    Program changed = program_;
    make_a_copy(changed.steps[sharer].op);
    const auto first = changed.steps.begin();
    std::rotate(first + sharer, first + sharer + 1, first + last_free + 1);
    if (const RunResult result = run_(changed); !result.mistake && shows(result))
      blame(maker_of_operand(sharer), failure_.cause.rule);
  }

  const Program& program_;
  CaseFailure failure_;
  const Experiment& run_;
  shrinking::Survey survey_;
  const std::vector<shrinking::Survey::Effect>& steps_ = survey_.steps;
  std::vector<Fate> fates_;
};

}  // namespace

CaseFailure settled(const Program& program, CaseFailure failure, const Experiment& run) {
  if (failure.fatal() || failure.cause.rule == Rule::expect || failure.subject != 0 ||
      failure.cause.phase != Cause::Phase::op || program.steps.size() > most_steps_to_try) {
    return failure;
  }
  return Inquiry{program, std::move(failure), run}.conclusion();
}

}  // namespace memspace::campaigning
