#include "proptests/campaign/stalls.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <set>

#include "model/judge/dry_run.h"
#include "proptests/shrink/edits.h"

namespace memspace::campaigning {
namespace {

// A thread that has been woken may wait a millisecond for a core.
constexpr double shortest_stall_seconds = 2e-3, longest_stall_seconds = 0.25;
constexpr double ops_behind_a_stall = 32;
// Long enough that no stall in virtual time takes half as long on every trial.
constexpr double trial_stall_seconds = 0.04;
constexpr int stall_trials = 3, idle_trials = 12;
// A gate costs its time only if the host blocks where the backend does not know it.
constexpr double stalls_a_gate = 4;

const Op& maker_of(const Program& program, Name name) {
  return std::ranges::find(program.steps, name, [](const Step& s) { return s.op.result; })->op;
}

// The queue or event that the op waits for, if it names one.
Name* awaited_by(Op& op) {
  if (auto* wait = op.as<op::Wait>()) return &wait->event;
  auto* sync = op.as<op::Sync>();
  return sync != nullptr && sync->name ? &*sync->name : nullptr;
}

void hold_up(Program& program, StepIndex step, const op::Busy& busy) {
  const Op stall{busy, {}, program.steps[step].op.queue};
  program.steps.insert(program.steps.begin() + step, Step{stall});
}

void relay(Program& program, const Hazard& hazard) {
  std::size_t names = index_of(shrinking::unused_name(program));
  std::vector<Step> added;
  const auto make = [&](Op::Body body, std::optional<Name> queue = {}) {
    added.push_back({Op{std::move(body), static_cast<Name>(names++), queue}});
    return *added.back().op.result;
  };
  Name& awaited = *awaited_by(program.steps[hazard.at].op);
  const bool of_a_queue = maker_of(program, awaited).kind() == OpKind::queue;
  const Name event = of_a_queue ? make(op::Record{}, awaited) : awaited;
  const Name other = make(op::Queue{device_of(program, hazard)});
  added.push_back({Op{op::Wait{event}, {}, other}});
  awaited = of_a_queue ? other : make(op::Record{}, other);
  program.steps.insert(program.steps.begin() + hazard.at, added.begin(), added.end());
}

}  // namespace

double measure_stall(Runner& runner, const Topology& topology, DeviceId device) {
  constexpr Name queue{};
  // Whatever else the machine does only adds to a time, so the least counts.
  const auto least_time = [&](double seconds, int trials) {
    const Program program{topology,
                          0,
                          {{Op{op::Queue{device}, queue}},
                           {Op{op::Busy{seconds}, {}, queue}},
                           {Op{op::Sync{queue}}}}};
    double least = INFINITY;
    for (int trial = 0; trial < trials; ++trial) {
      const auto began = std::chrono::steady_clock::now();
      if (!runner.run(program).failures.empty()) return 0.;
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
      least = std::min(least, taken.count());
    }
    return least;
  };
  const double idle = least_time(0, idle_trials);
  if (idle == 0 || least_time(trial_stall_seconds, stall_trials) - idle < trial_stall_seconds / 2)
    return 0;
  constexpr double calls_a_trial = 5;  // with the two resets
  // In powers of two, so that most runs of a seed have the same programs.
  const double wanted =
      std::exp2(std::ceil(std::log2(1e3 * ops_behind_a_stall * idle / calls_a_trial))) / 1e3;
  return std::clamp(wanted, shortest_stall_seconds, longest_stall_seconds);
}

std::vector<Hazard> hazards_of(const Program& program, const Capabilities& capabilities) {
  if (std::ranges::none_of(program.steps, [](const Step& s) { return s.op.queue.has_value(); }))
    return {};
  judging::DryRun model{program, capabilities};
  for (StepIndex step = 0; step < program.steps.size(); ++step) {
    const Op& op = program.steps[step].op;
    if (const reference::Plan plan = model.plan(op); !plan.objection) model.commit(op, plan, step);
  }
  std::vector<Hazard> hazards = model.machine().order().reliances();
  std::erase_if(hazards, [&](const Hazard& one) { return !program.steps[one.late].op.queue; });
  return hazards;
}

DeviceId device_of(const Program& program, const Hazard& hazard) {
  return maker_of(program, *program.steps[hazard.late].op.queue).as<op::Queue>()->device;
}

bool can_be_relayed(const Program& program, const Hazard& hazard) {
  Op op = program.steps[hazard.at].op;
  return awaited_by(op) != nullptr;
}

void stall(Program& program, const Hazard& hazard, double seconds, bool relayed) {
  if (relayed) relay(program, hazard);
  hold_up(program, hazard.late, {seconds});
}

void stall_at_random(Program& program, const std::vector<Hazard>& hazards, double seconds,
                     const Capabilities& capabilities, Dice& dice) {
  const auto op_at = [&](StepIndex step) -> const Op& { return program.steps[step].op; };
  std::map<std::pair<Hazard::Kind, OpKind>, std::vector<Hazard>> by_kind;
  for (const Hazard& one : hazards) by_kind[{one.kind, op_at(one.at).kind()}].push_back(one);
  const std::vector<Hazard>& alike = std::next(by_kind.begin(), dice.below(by_kind.size()))->second;
  const Hazard chosen = alike[dice.below(alike.size())];

  const bool relays = capabilities.declares(OpKind::record, Feature::basic) &&
                      capabilities.declares(OpKind::wait, Feature::basic);
  const bool relayed = relays && can_be_relayed(program, chosen) && dice.below(2) == 0;
  if (!capabilities.declares(OpKind::busy, Feature::until_sync))
    return stall(program, chosen, seconds, relayed);

  std::set<StepIndex, std::greater<>> late;
  for (const Hazard& one : hazards) {
    // The relay moves the steps after it.
    if (op_at(one.late).queue == op_at(chosen.late).queue && !(relayed && one.late >= chosen.at))
      late.insert(one.late);
  }
  if (relayed) relay(program, chosen);
  for (const StepIndex step : late)
    hold_up(program, step, {.seconds = stalls_a_gate * seconds, .until_sync = true});
}

void set_stalls(Program& program, double least, double seconds) {
  for (Step& step : program.steps) {
    auto* busy = step.op.as<op::Busy>();
    if (busy == nullptr || (!busy->until_sync && busy->seconds < least)) continue;
    busy->seconds = seconds;
    busy->until_sync = false;
  }
}

bool has_gates(const Program& program) {
  return std::ranges::any_of(program.steps, [](const Step& step) {
    const auto* busy = step.op.as<op::Busy>();
    return busy != nullptr && busy->until_sync && busy->seconds >= shortest_stall_seconds;
  });
}

double longest_stall(const Program& program) {
  double longest = 0;
  for (const Step& step : program.steps) {
    if (const auto* stall = step.op.as<op::Busy>()) longest = std::max(longest, stall->seconds);
  }
  return longest;
}

}  // namespace memspace::campaigning
