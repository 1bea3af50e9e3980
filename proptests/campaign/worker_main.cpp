// The worker's side of the exchange.
#include <fmt/core.h>
#include <memspace/error.h>
#include <unistd.h>
#include <boost/core/demangle.hpp>

#include <algorithm>

#include "backends/pin.h"
#include "model/text/text.h"
#include "proptests/campaign/messages.h"
#include "topology/support/own_error.h"

// Defined if the program is built with LeakSanitizer, whose own check runs at an exit that a forked
// worker never makes.
extern "C" [[gnu::weak]] int __lsan_do_recoverable_leak_check();

namespace memspace::campaigning {
namespace {

class Server {
 public:
  Server(const Parent& parent, const Campaign& campaign, Progress& progress, const Signals& signals)
      : parent_{parent},
        harness_{campaign, progress,
                 [&](const CaseFailure& seen) { parent.send(message_line(failure_seen, seen)); }},
        progress_{progress},
        signals_{signals} {}

  void serve() {
    parent_.send(message_line(reply_given, harness_.info()));
    while (const auto line = parent_.receive()) {
      answer_one_of<RunCases, Generate, RunProgram, WriteScript, Close>(
          nlohmann::json::parse(*line));
    }
  }

 private:
  template <typename... Requests>
  void answer_one_of(const nlohmann::json& message) {
    ((message.contains(Requests::name)
          ? parent_.send(
                message_line(reply_given, answer(message[Requests::name].template get<Requests>())))
          : void()),
     ...);
  }

  RunCases::Reply answer(const RunCases& cases) {
    RunCases::Reply reply;
    const auto now = [] { return std::chrono::steady_clock::now().time_since_epoch().count(); };
    for (std::uint64_t number = cases.first;
         number < cases.end && reply.failures.empty() && !signals_.stop && now() < cases.deadline;
         number += cases.stride) {
      progress_.case_number = number;
      ++progress_.coverage.cases;
      const Program program = harness_.generate(number);
      reply.failures = harness_.run(program, {.coverage = &progress_.coverage}).failures;
      if (std::ranges::any_of(reply.failures, &CaseFailure::fatal))
        reply.program = text_of(program);
    }
    reply.differences = harness_.take_differences();
    return reply;
  }

  ProgramText answer(const Generate& request) {
    return text_of(harness_.generate(request.case_number));
  }

  Topology topology_of(const ProgramText& text) {
    if (!topology_ || yaml_ != text.topology) {
      yaml_ = text.topology;
      topology_ = Topology::parse(yaml_, "the program's topology");
    }
    return harness_.topology_for(*topology_);
  }

  Script answer(const WriteScript& request) {
    const Program program =
        parse_program(request.program.steps, "the program", topology_of(request.program));
    return harness_.write_script(program, request.failure);
  }

  RunResult answer(const RunProgram& request) {
    const Topology topology = topology_of(request.program);
    std::optional<Program> program;
    try {
      program = parse_program(request.program.steps, "the program", topology);
    } catch (const InputError& error) {
      return {.mistake = Verdict::Mistake{0, error.what()}};
    }
    RunOptions options;
    options.keep_notes = options.keep_shown = request.in_detail;
    if (request.in_detail) options.coverage = &progress_.coverage;
    options.untraced = request.untraced;
    if (request.serially) options.serial_from = 0;
    RunResult result = harness_.run(*program, options);
    if (!request.in_detail && !request.with_fates) result.fates.clear();
    return result;
  }

  bool answer(const Close& /*request*/) {
    harness_.close();
    progress_.pulse.during([&] {
      if (&__lsan_do_recoverable_leak_check != nullptr && __lsan_do_recoverable_leak_check() != 0) {
        throw std::runtime_error{"LeakSanitizer found a leak"};
      }
    });
    return true;
  }

  const Parent& parent_;
  Harness harness_;
  Progress& progress_;
  const Signals& signals_;
  std::string yaml_;
  std::optional<Topology> topology_;
};

Thrown describe_exception(Progress& progress) {
  using enum Thrown::Kind;
  const Thrown::Kind unforeseen = progress.pulse.in_backend() ? by_backend : own_error;
  try {
    throw;
  } catch (const Unavailable& error) {
    return {unavailable, error.what()};
  } catch (const InputError& error) {
    return {bad_input, error.what()};
  } catch (const OwnError& error) {
    return {bad_input, error.what()};
  } catch (const LostCapability& error) {
    progress.pulse.cause.phase = Cause::Phase::start;
    return {by_backend, error.what()};
  } catch (const std::exception& error) {
    // A backend is meant to throw as it exits.
    if (progress.pulse.cause.phase == Cause::Phase::exit) return {unforeseen, error.what()};
    return {unforeseen, fmt::format("uncaught {}: {}", boost::core::demangle(typeid(error).name()),
                                    error.what())};
  } catch (...) {
    return {unforeseen, "uncaught exception"};
  }
}

}  // namespace

ProgramText text_of(const Program& program) {
  return {program.topology.yaml(), to_text(program, "-")};
}

int worker_main(const Parent& parent, const Campaign& campaign, Progress& progress,
                const Signals& signals) {
  progress.worker = getpid();
  // After an exception it is never destroyed, since that would call a backend that has failed.
  std::optional<Server> server;
  try {
    server.emplace(parent, campaign, progress, signals).serve();
    return 0;
  } catch (...) {
    std::fflush(nullptr);
    parent.send(message_line(error_thrown, describe_exception(progress)));
    _exit(1);
  }
}

}  // namespace memspace::campaigning
