// Runs programs on a backend, in this process, under the judge's eye.
#pragma once

#include <memspace/backend.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <set>

#include "model/judge/judge.h"
#include "model/judge/verdict.h"
#include "model/program.h"

namespace memspace {

// What the backend is doing, for another process to read if this one dies or hangs.
struct Pulse {
  std::atomic<std::uint64_t> beats{0};  // odd while the backend is being called
  StepIndex step = 0;
  Cause cause;
  std::optional<Type> type;  // of the op
  // How many times the usual limit the call may take, since large arrays take longer.
  double allowance = 1;

  // Runs a call of the backend. If that throws, the pulse still shows it.
  template <typename Call>
  void during(const Call& call) {
    beats.store(beats.load(std::memory_order_relaxed) | 1, std::memory_order_release);
    call();
    beats.store(beats.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }
  bool in_backend() const { return beats % 2 == 1; }
};

struct RunOptions {
  // What to look at after every step, once its queues have been drained.
  enum class Probe : std::uint8_t { nothing, values, usage };
  Probe probe = Probe::nothing;
  // Queues are drained after each step before `serial_until`, and from `serial_from` on.
  StepIndex serial_until = 0;
  StepIndex serial_from = std::numeric_limits<StepIndex>::max();
  bool ungrouped = false;  // the ops of compiled groups run one at a time
  bool untraced = false;   // diagnose() does no more than run()
  bool keep_notes = false;
  bool keep_shown = false;  // the notes also tell what read, describe and usage saw
  Coverage* coverage = nullptr;
  // Told of each failure before the backend is called again, since it may not return.
  std::function<void(const Failure&)> on_failure;
};

class Runner {
 public:
  explicit Runner(Backend& backend, Pulse* pulse = nullptr);

  // An op that is a mistake, or that depends on a refusal or a failure, is skipped.
  Verdict run(const Program& program, const RunOptions& options = {});
  // Runs it, and if a symptom shows, again and again until it is clear which op is to blame.
  Verdict diagnose(const Program& program, const RunOptions& options = {});

 private:
  Outcome apply(const Op& op, const reference::Plan& plan);
  void reset_backend(std::uint64_t schedule, StepIndex step);
  void tell_failures();
  bool ended_fatally();
  void run_step(const Program& program, StepIndex index, const RunOptions& options,
                Verdict& verdict);
  void probe(StepIndex step, const Op& op);
  void probe_after(StepIndex step, const RunOptions& options);
  bool blame_compiler(const Program& program, RunOptions::Probe probe, Failure& failure);
  void blame_ordering(const Program& program, const Verdict& first,
                      const std::set<StepIndex>& writers, Failure& failure);

  Backend& backend_;
  Pulse own_pulse_;
  Pulse& pulse_;
  judging::Judge judge_;
  const RunOptions* options_ = nullptr;  // of the run in hand
  std::size_t failures_told_ = 0;
  bool needs_restart_ = false;  // it has broken down, and its next reset starts it anew
};

}  // namespace memspace
