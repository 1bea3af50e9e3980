#include "model/judge/runner.h"

#include <memspace/error.h>

#include <algorithm>

#include "model/judge/display.h"
#include "model/judge/expectations.h"
#include "model/reference/traits.h"
#include "topology/support/own_error.h"

namespace memspace {
namespace {

constexpr std::int64_t most_elements_to_watch = 1 << 17;
// An op may take the usual time limit for each so many elements.
constexpr double elements_a_time_limit = 100'000;
// A few elements that lie far apart may each cost a huge page, which the system has to clear.
constexpr double bytes_a_time_limit = 32 << 20, most_time_limits_for_pages = 8;
// The first call of a compiler may have to build its own runtime.
constexpr double time_limits_to_compile = 6;

using reference::Entry;
using reference::Objection;
using reference::Plan;

std::string why_skipped(const Plan& plan) {
  if (plan.objection && plan.objection->kind != Objection::Kind::invalid)
    return plan.objection->why;
  return "the backend leaves it undefined, or it depends on a failure";
}

// What a backend chose, in words that two backends can be compared by.
std::string choice_note(const Plan& plan, const Entry* result) {
  if (!plan.result() || result == nullptr || !plan.result()->may_be_fresh || !plan.source())
    return "";
  if (element_count(result->shape.dims) == 0) return "";
  if (result->storage == plan.source().array->storage) return "shared its source";
  const bool row_major = equivalent(result->shape, {result->shape.type, result->shape.dims});
  if (!plan.result()->layout_open || row_major) return "made a copy";
  return "made a copy that is not row-major";
}

}  // namespace

Runner::Runner(Backend& backend, Pulse* pulse)
    : backend_{backend},
      pulse_{pulse != nullptr ? *pulse : own_pulse_},
      judge_{backend.topology(), backend.capabilities()} {}

void Runner::tell_failures() {
  for (; options_->on_failure && failures_told_ < judge_.failures().size(); ++failures_told_) {
    options_->on_failure(judge_.failures()[failures_told_]);
  }
}

Outcome Runner::apply(const Op& op, const Plan& plan) {
  tell_failures();
  // It never shrinks, since a later op may have to wait for this one.
  if (!plan.objection) {
    const auto elements = static_cast<double>(judging::elements_touched(plan));
    pulse_.allowance = std::max(pulse_.allowance, elements / elements_a_time_limit);
    if (plan.result() && plan.result()->role == reference::Role::host && elements > 0) {
      const auto span = static_cast<double>(byte_size(plan.result()->shape));
      pulse_.allowance = std::max(pulse_.allowance,
                                  std::min(span / bytes_a_time_limit, most_time_limits_for_pages));
    }
  }
  if (opens_a_group(op)) pulse_.allowance = std::max(pulse_.allowance, time_limits_to_compile);
  Outcome outcome;
  pulse_.during([&] { outcome = backend_.apply(op); });
  return outcome;
}

void Runner::reset_backend(std::uint64_t schedule, StepIndex step) {
  tell_failures();
  pulse_.step = step;
  pulse_.cause = {.phase = std::exchange(needs_restart_, false) ? Cause::Phase::start
                                                                : Cause::Phase::reset};
  pulse_.during([&] {
    try {
      backend_.reset(schedule);
    } catch (const Unavailable&) {
      throw;
    } catch (const OwnError&) {
      throw;
    } catch (const std::exception& error) {
      judge_.failures().push_back(
          {fatal_cause({.phase = Cause::Phase::reset}), step, step, error.what(), Evidence::fatal});
    }
  });
}

bool Runner::ended_fatally() {
  return !judge_.failures().empty() && judge_.failures().back().evidence == Evidence::fatal;
}

void Runner::run_step(const Program& program, StepIndex index, const RunOptions& options,
                      Verdict& verdict) {
  const Step& step = program.steps[index];
  const Plan plan = judge_.plan(step.op);
  Fate& fate = verdict.fates[index];
  std::optional<std::string> shortfall;
  if (judge_.admits(step.op, plan)) {
    pulse_.step = index;
    pulse_.cause = judge_.begin(index, step.op, plan);
    pulse_.type = fate.type = plan.type;
    const bool refusal_is_an_answer =
        plan.objection || step.op.fail != 0 || step.expectation ||
        reference::has(plan.features, Feature::refuse_capacity) ||
        (plan.may_refuse && judge_.machine().support(step.op, plan) == Support::declared);
    const std::optional<Op> plainer = judge_.without_idle_options(step.op, plan);
    const Outcome outcome = apply(plainer ? *plainer : step.op, plan);
    const std::size_t failures_before = judge_.failures().size();
    judge_.judge(index, step.op, plan, outcome);
    if (options.coverage != nullptr) ++options.coverage->ops;
    fate.kind = outcome.ok() ? Fate::Kind::done : Fate::Kind::refused;
    fate.via = outcome.via;
    fate.features = plan.features;
    fate.put_to_the_test = outcome.ok() || refusal_is_an_answer;
    fate.cause = judge_.history()[index].cause;
    if (options.keep_notes) {
      fate.note =
          outcome.ok() ? choice_note(plan, judge_.history()[index].result) : outcome.message;
    }
    const bool right = judge_.failures().size() == failures_before;
    if (options.keep_shown && right && outcome.ok()) {
      fate.note = judging::what_was_shown(step, plan, outcome, judge_);
    }
    if (step.expectation && right) {
      shortfall = judging::unmet(step, outcome, judge_);
      if (options.coverage != nullptr) ++options.coverage->comparisons;
    }
  } else {
    const auto is = [&](Objection::Kind kind) {
      return plan.objection && plan.objection->kind == kind;
    };
    // After a failure, a race is the program's own only if no op that might order it was left out.
    const auto all_were_done = [&] {
      return std::all_of(verdict.fates.begin(), verdict.fates.begin() + index,
                         [](const Fate& earlier) { return earlier.kind == Fate::Kind::done; });
    };
    const bool unfailed = judge_.failures().empty();
    if (!verdict.mistake && ((is(Objection::Kind::undefined) && unfailed) ||
                             (is(Objection::Kind::race) && (unfailed || all_were_done())))) {
      verdict.mistake = {index, plan.objection->why, plan.objection->other_step};
    }
    if (options.keep_notes) fate.note = why_skipped(plan);
    if (step.expectation && judge_.failures().empty()) {
      shortfall = "it could not be checked: " + why_skipped(plan);
    }
  }
  if (!shortfall) return;
  verdict.failures.push_back({{Rule::expect, step.op.kind()}, index, index, *shortfall});
  if (options.on_failure) options.on_failure(verdict.failures.back());
}

void Runner::probe(StepIndex step, const Op& op) {
  const Plan plan = judge_.plan(op);
  if (ended_fatally() || !judge_.admits(op, plan)) return;
  const bool declared = judge_.machine().support(op, plan) == Support::declared;
  // A library without lazy views may be handed another's, and be wrong from then on.
  if (!declared && !reference::is_lazy(plan.features)) return;
  const Outcome outcome = apply(op, plan);
  if (declared || outcome.ok() || outcome.status == Status::broken)
    judge_.judge_probe(step, op, plan, outcome);
}

void Runner::probe_after(StepIndex step, const RunOptions& options) {
  const bool serial = options.probe != RunOptions::Probe::nothing || step < options.serial_until ||
                      step + 1 >= options.serial_from;
  if (serial && !judge_.machine().order().idle()) probe(step, sync_of_everything());
  if (options.probe == RunOptions::Probe::usage) probe(step, usage_of_every_space());
  if (options.probe != RunOptions::Probe::values) return;

  const judging::History::Record& record = judge_.history()[step];
  // Reading a large array after every op would take seconds, so only one just written is read.
  const auto worth_reading = [&](const Entry& array) {
    if (!array.is_array()) return false;
    const bool moved = record.target ? record.target.array == &array
                                     : record.result == &array && record.source != nullptr;
    return moved || element_count(array.shape.dims) <= most_elements_to_watch;
  };
  const Entry* written = record.target ? record.target.array : record.result;
  std::vector<const Entry*> arrays = judge_.machine().ledger().live();
  std::stable_partition(arrays.begin(), arrays.end(), [&](const Entry* e) { return e == written; });
  for (const Entry* array : arrays) {
    if (worth_reading(*array)) probe(step, read_of(array->name));
  }
  // A buffer that lies about its layout reads back well, and spoils only what is made from it.
  const Entry* made = record.result;
  if (made != nullptr && made->role == reference::Role::buffer && !made->shards &&
      worth_reading(*made) && judge_.machine().ledger().storage(made->storage).made_at == step) {
    probe(step, {op::Raw{made->name}});
  }
}

Verdict Runner::run(const Program& program, const RunOptions& options) {
  Verdict verdict;
  verdict.fates.resize(program.steps.size());
  judge_.reset(program, options.coverage);
  options_ = &options;
  failures_told_ = 0;
  pulse_.allowance = 1;
  reset_backend(program.schedule, 0);
  std::optional<StepIndex> last_run;
  for (StepIndex index = 0; index < program.steps.size() && !ended_fatally(); ++index) {
    if (options.ungrouped && opens_a_group(program.steps[index].op)) continue;
    run_step(program, index, options, verdict);
    if (verdict.fates[index].kind == Fate::Kind::skipped) continue;
    last_run = index;
    probe_after(index, options);
  }
  if (options.coverage != nullptr && std::ranges::any_of(verdict.fates, [](const Fate& fate) {
        return fate.kind == Fate::Kind::done && fate.cause.span == Cause::Span::sharded;
      })) {
    ++options.coverage->sharded_cases;
  }
  // What is left over must not go wrong at the next program's expense.
  if (last_run && !judge_.machine().order().idle()) probe(*last_run, sync_of_everything());
  if (!ended_fatally()) reset_backend(0, last_run.value_or(0));
  needs_restart_ = ended_fatally();
  tell_failures();

  std::vector<Failure>& failures = judge_.failures();
  verdict.failures.insert(verdict.failures.begin(), failures.begin(), failures.end());
  if (!failures.empty()) verdict.reliances = judge_.machine().order().reliances();
  return verdict;
}

}  // namespace memspace
