// The supervisor's side of the exchange.
#include "proptests/campaign/worker.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <ctime>
#include <fstream>

#include "model/text/text.h"
#include "proptests/campaign/messages.h"
#include "topology/support/own_error.h"

namespace memspace::campaigning {
namespace {

// Importing a large library, or loading a GPU's driver, can be slow.
constexpr double seconds_to_start = 180;
// An interpreter or a leak checker has work to do at exit, however quick the ops are.
constexpr double least_seconds_to_exit = 2;
// For what memspace itself does between two calls of a backend.
constexpr double seconds_of_own_work = 600;

// Measures how long a worker has been in one call. It adds up the supervisor's waits instead of
// reading a clock, and leaves out time in which the worker only lacked a core, so that a suspended
// or crowded machine raises no false alarm.
class Stopwatch {
 public:
  explicit Stopwatch(const Progress& progress) : progress_{progress} {}

  double after(Seconds wait) {
    const double used = cpu_seconds();
    const double gained = used - std::exchange(used_, used);
    if (const std::uint64_t beats = progress_.pulse.beats; std::exchange(beats_, beats) != beats) {
      return stuck_ = 0;
    }
    return stuck_ += wants_a_core() ? std::clamp(gained, 0.0, wait.count()) : wait.count();
  }

 private:
  double cpu_seconds() const {
    clockid_t clock{};
    timespec used{};
    if (clock_getcpuclockid(progress_.worker, &clock) == 0) clock_gettime(clock, &used);
    return static_cast<double>(used.tv_sec) + 1e-9 * static_cast<double>(used.tv_nsec);
  }
  bool wants_a_core() const {
    std::string fields;
    std::getline(std::ifstream{fmt::format("/proc/{}/stat", progress_.worker)}, fields);
    return fields.find(") R ") != std::string::npos;
  }

  const Progress& progress_;
  std::uint64_t beats_ = UINT64_MAX;
  double used_ = 0, stuck_ = 0;
};

std::string with_log(const std::string& message, const std::string& log) {
  return log.empty() ? message : message + "\nthe end of its output:\n" + log;
}

Program program_from(const ProgramText& text) {
  return parse_program(text.steps, "a case", Topology::parse(text.topology, "a case"));
}

}  // namespace

Worker::Worker(const Campaign& campaign, Progress& progress, Signals& signals,
               std::function<void()> tick)
    : campaign_{campaign}, progress_{progress}, signals_{signals}, tick_{std::move(tick)} {
  info_.own_topologies.resize(campaign.subjects.size());
  info_.versions.resize(campaign.subjects.size());
  info_.write_scripts.resize(campaign.subjects.size());
  start();
}

void Worker::start() {
  progress_.pulse.beats = 0;
  process_.emplace(
      [&](const Parent& parent) { return worker_main(parent, campaign_, progress_, signals_); });
  if (auto info = await<BackendInfo>(campaign_.op_timeout)) {
    info_ = std::move(*info);
  } else if (!seen_.empty()) {
    const CaseFailure death = std::exchange(seen_, {}).back();
    throw Unavailable{
        fmt::format("{} did not start: {}", campaign_.subjects[death.subject].name, death.message)};
  }
}

double Worker::time_limit(double op_timeout) const {
  const Pulse& pulse = progress_.pulse;
  if (!pulse.in_backend()) return seconds_of_own_work;
  if (pulse.cause.phase == Cause::Phase::start) return seconds_to_start;
  if (pulse.cause.phase == Cause::Phase::exit)
    return std::max(campaign_.op_timeout, least_seconds_to_exit);
  return op_timeout * pulse.allowance;
}

void Worker::note_death(CaseFailure::Kind kind, const std::string& message) {
  const Pulse& pulse = progress_.pulse;
  seen_.push_back(
      {progress_.subject, fatal_cause(pulse.cause), message, pulse.step, pulse.step, kind});
  if (pulse.cause.phase == Cause::Phase::op) seen_.back().type = pulse.type;
}

// With no reply, the worker is gone, and `seen_` says why unless the campaign was interrupted.
template <typename Reply>
std::optional<Reply> Worker::await(double op_timeout) {
  const Seconds wait{std::clamp(op_timeout / 4, 0.005, 0.05)};
  Stopwatch stopwatch{progress_};
  Thrown thrown{Thrown::Kind::by_backend};
  auto kind = CaseFailure::Kind::crash;
  while (thrown.what.empty() && !signals_.interrupted) {
    if (const std::optional<std::string> line = process_->receive(wait)) {
      const auto message = nlohmann::json::parse(*line, nullptr, false);
      if (message.contains(reply_given)) return message[reply_given].get<Reply>();
      if (message.contains(failure_seen)) {
        add_failure(seen_, message[failure_seen]);
      } else if (message.contains(error_thrown)) {
        message[error_thrown].get_to(thrown);
        break;
      } else {
        thrown.what = "it wrote to a file descriptor that is not its own";
      }
      continue;
    }
    if (tick_) tick_();
    const bool gone = process_->has_no_more_to_say();
    const double stuck = gone ? 0 : stopwatch.after(wait);
    if (const double limit = time_limit(op_timeout); gone) {
      thrown.what = "the process " + process_->finish(Seconds{1}).text();
    } else if (stuck > limit) {
      const bool exits = progress_.pulse.cause.phase == Cause::Phase::exit;
      kind = CaseFailure::Kind::hang;
      thrown.what = fmt::format("it hung: {} within {:g} s",
                                exits ? "it did not exit" : "the op did not return", limit);
    } else {
      continue;
    }
    // A backend in the worker may have a thread of its own, or have damaged the heap.
    if (progress_.pulse.in_backend()) continue;
    if (has_run_no_op_ || std::ranges::all_of(campaign_.subjects, &Subject::is_another_process)) {
      thrown.kind = Thrown::Kind::own_error;
    } else {
      thrown.what +=
          ", between two calls of the backend; if `--backend model` dies too, the bug is "
          "memspace's";
    }
  }
  process_->finish(Seconds{0});
  const std::string log = process_->log_tail();
  process_.reset();
  if (thrown.what.empty() && signals_.interrupted) return std::nullopt;
  switch (thrown.kind) {
    case Thrown::Kind::unavailable:
      throw Unavailable{thrown.what};
    case Thrown::Kind::bad_input:
      throw InputError{thrown.what};
    case Thrown::Kind::own_error:
      throw OwnError{with_log(
          fmt::format(
              "an error in memspace itself, at case {}, which says nothing of the backend: {}",
              progress_.case_number, thrown.what),
          log)};
    case Thrown::Kind::by_backend:
      note_death(kind, with_log(thrown.what, log));
  }
  return std::nullopt;
}

template <typename Message>
std::optional<typename Message::Reply> Worker::ask(const Message& request, double op_timeout) {
  seen_.clear();
  try {
    if (!process_ && !stopped_ && !signals_.interrupted) start();
    if (!process_) return std::nullopt;
    process_->forget_log();
    process_->send(message_line(Message::name, request));
    return await<typename Message::Reply>(op_timeout);
  } catch (const Unavailable& error) {
    stopped_ = std::string{"the backend did not start again: "} + error.what();
  } catch (const std::runtime_error& error) {
    stopped_ = error.what();
  }
  signals_.stop = true;
  return std::nullopt;
}

// Replaces the failures of a reply that never came, or retires a worker that has seen a crash.
void Worker::settle(std::vector<CaseFailure>& failures) {
  if (!process_) {
    failures = seen_;
    return;
  }
  bool usable = true;
  for (CaseFailure& failure : failures) {
    if (!failure.fatal()) continue;
    failure.message = with_log(failure.message, process_->log_tail());
    usable = usable && campaign_.subjects[failure.subject].restarts_itself;
  }
  if (!usable) process_.reset();
}

Worker::Stretch Worker::run(const Cases& cases) {
  progress_.case_number = cases.first;
  RunCases::Reply reply =
      ask(RunCases{cases.first, cases.stride, cases.end, cases.deadline.time_since_epoch().count()},
          campaign_.op_timeout)
          .value_or(RunCases::Reply{});
  const bool died_between_calls = !process_ && !seen_.empty() && !progress_.pulse.in_backend();
  settle(reply.failures);
  Stretch stretch{progress_.case_number, std::move(reply.failures), std::move(reply.differences)};
  if (reply.program) stretch.program = program_from(*reply.program);
  if (died_between_calls) {
    // If a new worker dies of merely writing the case, so did the old one.
    has_run_no_op_ = true;
    stretch.program = generate(stretch.last_case);
    has_run_no_op_ = false;
    if (stopped_ && !progress_.pulse.in_backend()) stretch.failures.clear();
  }
  return stretch;
}

std::optional<Program> Worker::generate(std::uint64_t case_number) {
  const std::optional<ProgramText> text = ask(Generate{case_number}, campaign_.op_timeout);
  if (!text) outside_programs_.insert(outside_programs_.end(), seen_.begin(), seen_.end());
  return text ? std::optional{program_from(*text)} : std::nullopt;
}

RunResult Worker::run(const Program& program, const Request& request) {
  RunResult result = ask(RunProgram{text_of(program), request.in_detail, request.serially,
                                    request.untraced, request.with_fates},
                         request.op_timeout)
                         .value_or(RunResult{});
  settle(result.failures);
  return result;
}

Script Worker::write_script(const Program& program, const CaseFailure& failure) {
  // The backend runs the program, and the script a few times, each of which may hang.
  const double patience = seconds_to_start + 8 * campaign_.op_timeout;
  const char* why_not = signals_.interrupted ? "the run was interrupted; the replay writes one"
                                             : "the backend did not live to write one";
  return ask(WriteScript{text_of(program), failure}, patience).value_or(Script{.note = why_not});
}

std::vector<CaseFailure> Worker::close(bool even_if_dead) {
  if (!process_ && !even_if_dead) return outside_programs_;
  if (ask(Close{}, campaign_.op_timeout)) {
    // Valgrind, for one, gives its verdict in the worker's own status.
    const Ending ending = process_->finish(Seconds{seconds_to_start});
    if (!ending.clean()) {
      note_death(CaseFailure::Kind::crash,
                 with_log("the process " + ending.text(), process_->log_tail()));
    }
    process_.reset();
  }
  seen_.insert(seen_.end(), outside_programs_.begin(), outside_programs_.end());
  return seen_;
}

}  // namespace memspace::campaigning
