// The inside of a worker: the backends under test, a generator, and a runner for each backend.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/judge/runner.h"
#include "proptests/campaign/campaign.h"
#include "proptests/generate/generate.h"

namespace memspace::campaigning {

// A failure, in a form that can leave the worker.
struct CaseFailure {
  // After a crash or a hang, the backend is of no more use. A crash includes a backend that says
  // that it cannot go on.
  enum class Kind : std::uint8_t { wrong, crash, hang };

  std::size_t subject = 0;
  Cause cause;
  std::string message;
  StepIndex step = 0, seen_at = 0;
  Kind kind = Kind::wrong;
  std::optional<StepIndex> witness;  // the step that made an array that shows it
  std::string via;                   // of the op to blame
  std::optional<Type> type;
  Claim claim;

  bool fatal() const { return kind != Kind::wrong; }
  Symptom symptom(const std::string& version) const {
    return {to_string(cause), message, via, std::string{type ? to_string(*type) : ""}, version};
  }
  bool same_cause(const CaseFailure& other) const {
    return subject == other.subject && cause == other.cause;
  }
};

// Leaves out a wrong result that is there already: of the same cause, and with nothing by which a
// known entry could tell the two apart. Each unmet expectation is kept.
void add_failure(std::vector<CaseFailure>& failures, const CaseFailure& failure);

// Where two backends were both right and chose differently, and how often.
using Differences = std::map<std::string, std::uint64_t>;

struct RunResult {
  std::vector<CaseFailure> failures;
  std::vector<Fate> fates;  // of the first subject, but for the steps that the second did not do
  std::optional<Verdict::Mistake> mistake;
  std::vector<std::vector<std::string>> vias;  // by subject and step: the spellings used
};

// What the backends say of themselves.
struct BackendInfo {
  std::vector<std::string> own_topologies;  // by subject: YAML, or empty if it takes any
  std::vector<std::string> versions;        // by subject: of its library
  std::vector<bool> write_scripts;          // by subject
  Remarks remarks;
  std::map<std::string, std::string> why_not;
  std::string digest;  // of their own topologies and what they declare
};

// What a worker shows its supervisor at all times, through shared memory.
struct Progress {
  Pulse pulse;
  pid_t worker = 0;
  std::size_t subject = 0;
  std::uint64_t case_number = 0;
  Coverage coverage;
  std::uint64_t failing_cases = 0;
  std::optional<double> stall_seconds;  // once measured; 0 unless queues run in real time
};

class Harness {
 public:
  using Listener = std::function<void(const CaseFailure&)>;

  // Makes the backends. `on_failure` hears of each failure as soon as it shows, before it is traced
  // to the op to blame. Throws Unavailable.
  Harness(const Campaign& campaign, Progress& progress, Listener on_failure = {});

  BackendInfo info() const;
  Program generate(std::uint64_t case_number);
  RunResult run(const Program& program, RunOptions options);
  Script write_script(const Program& program, const CaseFailure& failure);
  // The topology on which a program for `wanted` will really run.
  const Topology& topology_for(const Topology& wanted);
  // Ends the backends. Throws whatever they throw.
  void close();

  // Since the last call.
  Differences take_differences() { return std::exchange(differences_, {}); }

 private:
  struct Instance {
    std::unique_ptr<Backend> backend;
    std::unique_ptr<Runner> runner;
    bool has_own_topology = false;
  };
  void stall_in_real_time(Program& program, std::uint64_t case_number);
  void set_up(const Topology& topology);
  void open(std::size_t subject, const Topology& topology);
  void close(std::size_t subject);
  Capabilities capabilities() const;
  void compare(const Verdict& first, const Verdict& second);

  const Campaign& campaign_;
  Progress& progress_;
  Listener on_failure_;
  std::vector<Instance> instances_;
  bool topology_is_fixed_ = false;
  std::optional<std::uint64_t> topology_seed_;
  std::unique_ptr<Generator> generator_;
  Differences differences_;
};

}  // namespace memspace::campaigning
