#include "proptests/campaign/job.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <cmath>

#include "model/text/text.h"
#include "proptests/campaign/pairing.h"
#include "proptests/campaign/saving.h"

namespace memspace::campaigning {
namespace {

constexpr Seconds least_time_to_shrink{5};
constexpr Seconds most_time_to_shrink{20};

InputError error_for(const Verdict::Mistake& mistake, const Program& program,
                     const std::string& file) {
  const auto line = [&](StepIndex step) { return program.steps.at(step).line; };
  return {file, line(mistake.step),
          mistake.other_step
              ? fmt::format("{}, on line {}; order the two with sync, or with record and wait",
                            mistake.why, line(*mistake.other_step))
              : mistake.why + "; no backend may be asked to do that"};
}

// A saved failure that passes proves a fix only if its marked ops were really done.
std::optional<std::string> why_untested(const Program& program, const ProgramFile& file,
                                        const RunResult& result) {
  const std::vector<int> marked = marked_lines(file.text);
  for (StepIndex step = 0; step < program.steps.size(); ++step) {
    const int line = program.steps[step].line;
    if (std::ranges::count(marked, line) == 0) continue;
    if (std::ranges::count(result.failures, step, &CaseFailure::step) > 0) break;
    const Fate fate = step < result.fates.size() ? result.fates[step] : Fate{};
    // After a refusal that the rules allow, nothing is left to show.
    if (fate.put_to_the_test && fate.kind == Fate::Kind::refused) break;
    if (fate.put_to_the_test) continue;
    return fmt::format(
        "{}:{}: this op of a saved failure was not done ({}), so nothing shows that the failure is "
        "gone; if refusing it is the fix, write `expect refused` below the op that is refused",
        file.name, line, fate.note.empty() ? "the program ended early" : fate.note);
  }
  return std::nullopt;
}

}  // namespace

Job::Job(const Campaign& campaign, Progress& progress, Signals& signals, std::function<void()> tick)
    : campaign_{campaign},
      progress_{progress},
      signals_{signals},
      worker_{campaign, progress, signals, std::move(tick)},
      follow_up_{campaign, worker_, signals} {
  for (const Subject& subject : campaign.subjects) {
    report_.backend += (report_.backend.empty() ? "" : " vs ") + subject.name;
  }
  report_.faults = campaign.faults;
  // An entry for other versions of the library has no part in this run.
  std::ranges::copy_if(
      campaign.known, std::back_inserter(report_.known), [&](const KnownFailure& entry) {
        return std::ranges::any_of(worker_.info().versions,
                                   std::bind_front(&KnownFailure::has_version, entry));
      });
  report_.remarks = worker_.info().remarks;
  report_.why_not = worker_.info().why_not;
  report_.backend_digest = worker_.info().digest;
  if (const auto own = own_topology()) report_.topology = own->name();
}

std::optional<Topology> Job::own_topology() const {
  for (const std::string& yaml : worker_.info().own_topologies) {
    if (!yaml.empty()) return Topology::parse(yaml, "the backend's topology");
  }
  return std::nullopt;
}

void Job::stop(const std::string& why) {
  if (!report_.stopped) report_.stopped = why;
  signals_.stop = true;
}

void Job::add(Finding finding) {
  finding.while_shrinking = follow_up_.take_others();
  // A failure that is accepted must not take others with it.
  if (finding.accepted_because) {
    for (const Finding& side : std::exchange(finding.while_shrinking, {})) report_.add(side);
  }
  if (!finding.accepted_because && campaign_.stop_at_first_failure) signals_.stop = true;
  report_.add(finding);
}

bool Job::already_seen(const Finding& finding) const {
  return std::ranges::any_of(report_.findings, [&](const Finding& other) {
    return other.first_case && other.key() == finding.key();
  });
}

Job::Echo* Job::echo_of(const CaseFailure& failure) {
  const auto found = std::ranges::find_if(
      echoes_, [&](const Echo& echo) { return echo.first.same_cause(failure); });
  return found == echoes_.end() ? nullptr : &*found;
}

void Job::follow_up(Worker::Stretch stretch) {
  std::optional<Program>& program = stretch.program;
  // A case counts once for a finding, however many of its ops show it.
  std::vector<Finding> in_this_case;
  for (CaseFailure& first : stretch.failures) {
    Finding alike = follow_up_.finding_of(first, nullptr);
    const auto earlier = std::ranges::find(in_this_case, alike.key(), &Finding::key);
    if (earlier != in_this_case.end() && !first.fatal()) {
      report_.add_variety(alike);
      continue;
    }
    in_this_case.push_back(std::move(alike));
    const auto has_program = [&] {
      const Cause::Phase phase = first.cause.phase;
      return (phase == Cause::Phase::op || phase == Cause::Phase::reset) &&
             (program || (program = worker_.generate(stretch.last_case)));
    };
    if (first.fatal() && has_program()) {
      if (first.kind == CaseFailure::Kind::hang && first.cause.phase == Cause::Phase::op) {
        first.via = program->steps[first.step].op.via;  // it has not said which it used
      }
      follow_up_.trace_to_queued_op(*program, campaign_.op_timeout, first);
    }

    CaseFailure failure = first;
    Echo* echo = echo_of(first);
    if (echo != nullptr && !already_seen(follow_up_.finding_of(first, nullptr))) {
      // The 4th, 9th, 16th and so on are shrunk again, so that an echo hides no bug of its own.
      const double root = std::sqrt(++echo->times + 1);
      if (root != std::floor(root)) failure = echo->plainer;
    }
    Finding finding = follow_up_.finding_of(failure, nullptr);
    const Seconds shown_after = Clock::now() - started_;
    if (!finding.accepted_because && !already_seen(finding) && has_program()) {
      const Seconds budget = campaign_.shrink_seconds
                                 ? Seconds{*campaign_.shrink_seconds}
                                 : std::clamp<Seconds>((deadline_ - Clock::now()) / 4,
                                                       least_time_to_shrink, most_time_to_shrink);
      finding = follow_up_.shrunk_finding(*program, failure, budget);
      if (!failure.same_cause(first)) {
        (echo != nullptr ? *echo : echoes_.emplace_back(Echo{first})).plainer = failure;
      }
      report_.unpublished_files.push_back(finding.file);
    }
    progress_.failing_cases += finding.accepted_because ? 0 : 1;
    finding.first_case = stretch.last_case;
    finding.seconds = shown_after.count();
    finding.cases = 1;
    add(std::move(finding));
  }
}

std::vector<Fate> Job::replay(const Program& program, const ProgramFile& file) {
  if (program.steps.empty()) throw InputError{file.name + ": has no ops; write one on each line"};
  const std::optional<Topology> own = own_topology();
  const Program runnable =
      own && own->yaml() != program.topology.yaml() ? translated(program, *own) : program;
  RunResult result = worker_.run(runnable, {campaign_.op_timeout, true});
  const auto precedes = [&](const CaseFailure& failure) {
    return failure.seen_at < result.mistake->step;
  };
  if (result.mistake && std::ranges::none_of(result.failures, precedes))
    throw error_for(*result.mistake, program, file.name);

  for (StepIndex step = 0; step < result.fates.size(); ++step) {
    const Step& asked = program.steps[step];
    const std::string& used = result.fates[step].via;
    if (asked.op.via.empty() || used.empty() || used == asked.op.via) continue;
    report_.remarks.lines.push_back(fmt::format(
        "{}:{}: via={} was used, since the backend has no via={} for this; `memspace capabilities` "
        "lists its spellings",
        file.name, asked.line, used, asked.op.via));
  }

  bool fails = false;
  for (CaseFailure& failure : result.failures) {
    if (failure.fatal()) follow_up_.trace_to_queued_op(runnable, campaign_.op_timeout, failure);
    follow_up_.settle_blame(runnable, failure);
    Finding finding = follow_up_.finding_of(failure, &runnable);
    if (failure.cause.phase == Cause::Phase::op) finding.line = program.steps[failure.step].line;
    finding.reproduced = finding.replays = 1;
    finding.file = file.name;
    finding.replay_command = replay_command(campaign_, finding.backend, file.name, file.flags);
    fails = fails || !finding.accepted_because;
    add(std::move(finding));
  }
  if (!fails && !signals_.interrupted && !worker_.stopped()) {
    if (result.mistake) stop(error_for(*result.mistake, program, file.name).what());
    if (const auto why = why_untested(program, file, result)) stop(*why);
  }
  return std::move(result.fates);
}

void Job::replay_saved() {
  for (ProgramFile file : campaign_.saved) {
    try {
      std::optional<Topology> topology = topology_of_program(file.text, file.name);
      if (!topology) topology = own_topology();
      if (!topology)
        std::tie(topology, file.flags) = std::pair{campaign_.topology, campaign_.topology_flag};
      if (!topology)
        throw InputError{file.name + ": names no topology; add a line `topology NAME`"};
      const std::size_t findings_before = report_.findings.size();
      const std::vector<Fate> fates = replay(parse_program(file.text, file.name, *topology), file);
      if (report_.findings.size() == findings_before &&
          std::ranges::count(fates, Fate::Kind::skipped, &Fate::kind) > 0) {
        report_.remarks.lines.push_back(file.name + " had ops skipped; `memspace run` says why");
      }
      ++report_.replayed;
    } catch (const InputError& error) {
      stop(error.what());
    }
  }
}

void Job::run(Cases cases) {
  if (campaign_.seconds) {
    deadline_ =
        Clock::now() + std::chrono::duration_cast<Clock::duration>(Seconds{*campaign_.seconds});
  }
  cases.deadline = deadline_;
  while (!signals_.stop && cases.first < cases.end && Clock::now() < deadline_) {
    Worker::Stretch stretch = worker_.run(cases);
    for (const auto& [what, count] : stretch.differences) report_.differences[what] += count;
    if (stretch.failures.empty()) return;
    cases.first = stretch.last_case + cases.stride;
    follow_up(std::move(stretch));
  }
}

Report Job::finish() {
  report_.promote_side_findings();
  for (Finding& finding : report_.findings) {
    for (Finding& side : finding.while_shrinking) side.write_script = {};
    const auto write = std::exchange(finding.write_script, {});
    if (write && !finding.accepted_because) finding.script = write();
  }
  for (const CaseFailure& failure : worker_.close(report_.failures().empty()))
    add(follow_up_.finding_of(failure, nullptr));
  if (worker_.stopped()) stop(*worker_.stopped());
  report_.coverage = progress_.coverage;
  report_.interrupted = signals_.interrupted;
  report_.seconds = Seconds{Clock::now() - started_}.count();
  return report_;
}

}  // namespace memspace::campaigning
