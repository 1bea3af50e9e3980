#include "proptests/campaign/stalls.h"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace memspace::campaigning {
namespace {

// A thread that has been woken may wait a millisecond for a core.
constexpr double shortest_stall_seconds = 2e-3, longest_stall_seconds = 0.25;
constexpr double ops_behind_a_stall = 32;
// Long enough that no stall in virtual time takes half as long on every trial.
constexpr double trial_stall_seconds = 0.04;
constexpr int stall_trials = 3;

}  // namespace

double measure_stall(Runner& runner, const Topology& topology, DeviceId device) {
  constexpr Name queue{};
  // Whatever else the machine does only adds to a time, so the least counts.
  const auto least_time = [&](double seconds) {
    const Program program{topology,
                          0,
                          {{Op{op::Queue{device}, queue}},
                           {Op{op::Busy{seconds}, {}, queue}},
                           {Op{op::Sync{queue}}}}};
    double least = INFINITY;
    for (int trial = 0; trial < stall_trials; ++trial) {
      const auto began = std::chrono::steady_clock::now();
      if (!runner.run(program).failures.empty()) return 0.;
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
      least = std::min(least, taken.count());
    }
    return least;
  };
  const double idle = least_time(0);
  if (idle == 0 || least_time(trial_stall_seconds) - idle < trial_stall_seconds / 2) return 0;
  constexpr double calls_a_trial = 5;  // with the two resets
  const double wanted = std::ceil(1e3 * ops_behind_a_stall * idle / calls_a_trial) / 1e3;
  return std::clamp(wanted, shortest_stall_seconds, longest_stall_seconds);
}

std::optional<DeviceId> device_with_a_queue(const Program& program) {
  for (const Step& step : program.steps) {
    if (const auto* queue = step.op.as<op::Queue>()) return queue->device;
  }
  return std::nullopt;
}

std::vector<StepIndex> steps_to_stall(const Program& program, StepIndex end) {
  std::vector<StepIndex> steps;
  for (StepIndex step = 0; step < end && step < program.steps.size(); ++step) {
    const Op& op = program.steps[step].op;
    if (op.queue && takes_a_queue(op.kind())) steps.push_back(step);
  }
  return steps;
}

void insert_stall(Program& program, StepIndex step, double seconds) {
  const Op stall{op::Busy{seconds}, {}, program.steps[step].op.queue};
  program.steps.insert(program.steps.begin() + step, Step{stall});
}

double longest_stall(const Program& program) {
  double longest = 0;
  for (const Step& step : program.steps) {
    if (const auto* stall = step.op.as<op::Busy>()) longest = std::max(longest, stall->seconds);
  }
  return longest;
}

}  // namespace memspace::campaigning
