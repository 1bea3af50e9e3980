// A Harness in a process of its own, so that a crash or a hang is a finding like any other.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "proptests/campaign/harness.h"
#include "proptests/campaign/shared.h"
#include "topology/support/process.h"

namespace memspace::campaigning {

using Clock = std::chrono::steady_clock;

// Cases first, first + stride, and so on, up to an end or a deadline.
struct Cases {
  std::uint64_t first = 0, stride = 1, end = UINT64_MAX;
  Clock::time_point deadline = Clock::time_point::max();
};

// A worker that has died is replaced when it is next needed.
class Worker {
 public:
  // Starts the backends. Throws Unavailable or InputError if they do not start; nothing else here
  // throws. `tick` is called a few times a second while the worker is waited for.
  Worker(const Campaign& campaign, Progress& progress, Signals& signals,
         std::function<void()> tick = {});

  const BackendInfo& info() const { return info_; }
  // As Progress::stall_seconds.
  double stall_seconds() const { return progress_.stall_seconds.value_or(0); }
  // Why nothing more can be run: a backend does not start again, or memspace or an adapter has
  // failed. From then on, each call returns nothing.
  const std::optional<std::string>& stopped() const { return stopped_; }

  struct Stretch {
    std::uint64_t last_case = 0;
    std::vector<CaseFailure> failures;  // of that case; none if the cases ran out
    Differences differences;
    std::optional<Program> program;  // of that case, if it is at hand
  };
  // Runs up to the first case that fails.
  Stretch run(const Cases& cases);
  // Absent if the worker does not live to tell.
  std::optional<Program> generate(std::uint64_t case_number);

  struct Request {
    double op_timeout = 0;
    bool in_detail = false;  // with fates, and counted in the coverage
    bool serially = false;   // each queue is drained after each step
    bool untraced = false;   // it is run once, and each failure keeps the blame of first sight
    bool with_fates = false;
  };
  RunResult run(const Program& program, const Request& request);

  // For a subject that writes scripts.
  Script write_script(const Program& program, const CaseFailure& failure);

  // Ends the backends, and returns what went wrong as they exited. With `even_if_dead`, backends
  // that have crashed are started once more, so that there is an exit to see.
  std::vector<CaseFailure> close(bool even_if_dead = false);

 private:
  template <typename Reply>
  std::optional<Reply> await(double op_timeout);
  template <typename Message>
  std::optional<typename Message::Reply> ask(const Message& request, double op_timeout);
  void start();
  double time_limit(double op_timeout) const;
  void note_death(CaseFailure::Kind kind, const std::string& message);
  void settle(std::vector<CaseFailure>& failures);

  const Campaign& campaign_;
  Progress& progress_;
  Signals& signals_;
  std::function<void()> tick_;
  std::optional<Process> process_;
  BackendInfo info_;
  // Of the request in hand, for when no reply comes: what the worker had seen, and how it died.
  std::vector<CaseFailure> seen_;
  std::vector<CaseFailure> outside_programs_;  // deaths in generate(), which close() reports
  std::optional<std::string> stopped_;
  bool has_run_no_op_ = false;  // so no backend can have damaged the worker
};

}  // namespace memspace::campaigning
