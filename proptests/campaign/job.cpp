#include "proptests/campaign/job.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "model/judge/blame.h"
#include "model/judge/judge.h"
#include "model/text/text.h"
#include "proptests/campaign/pairing.h"
#include "proptests/campaign/saving.h"
#include "proptests/shrink/shrink.h"
#include "topology/support/files.h"

namespace memspace::campaigning {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds least_time_to_shrink{5};
constexpr Seconds most_time_to_shrink{20};
constexpr double patience_to_confirm_a_hang = 3;  // times the usual limit

bool has_queued_work(const Program& program) {
  return std::any_of(program.steps.begin(), program.steps.end(),
                     [](const Step& step) { return step.op.queue.has_value(); });
}

// How many times longer an op may take, since people write larger arrays than the generator does.
double patience_for_size(const Program& program) {
  constexpr double largest_generated = 300'000;
  double patience = 1;
  for (const Step& step : program.steps) {
    const auto* host = step.op.as<op::Host>();
    const auto* alloc = step.op.as<op::Alloc>();
    if (host == nullptr && alloc == nullptr) continue;
    double elements = 1;
    for (const std::int64_t extent : (host != nullptr ? host->shape : alloc->shape).dims) {
      elements *= static_cast<double>(extent);
    }
    if (elements <= judging::most_elements_an_op)
      patience = std::max(patience, elements / largest_generated);
  }
  return patience;
}

Sighting* fatal_one(std::vector<Sighting>& sightings) {
  const auto found =
      std::find_if(sightings.begin(), sightings.end(), [](const Sighting& s) { return s.fatal; });
  return found == sightings.end() ? nullptr : &*found;
}

bool is_plainer(const Sighting& again, const Sighting& first) {
  const auto op_of = [](const Sighting& s) { return s.cause.substr(s.cause.find(' ')); };
  return again.subject == first.subject &&
         judging::may_turn_out(first.rule, again.rule, op_of(again) == op_of(first));
}

// Deferred work dies in whatever op waits for it. With its queue drained at once, it dies in its
// own.
void trace_to_queued_op(Worker& worker, const Program& program, double op_timeout,
                        Sighting& fatal) {
  if (!has_queued_work(program)) return;
  Examination serial = worker.examine(program, {.op_timeout = op_timeout, .serially = true});
  if (const Sighting* earlier = fatal_one(serial.sightings)) {
    fatal.cause = earlier->cause;
    fatal.step = earlier->step;
  }
}

// A hang is confirmed with a longer limit, and a crash is traced to the queued op that caused it.
Examination examine_closely(Worker& worker, const Program& program, Worker::Request request) {
  Examination found = worker.examine(program, request);
  if (const Sighting* fatal = fatal_one(found.sightings);
      fatal != nullptr && Worker::is_a_hang(*fatal)) {
    Worker::Request patient = request;
    patient.op_timeout *= patience_to_confirm_a_hang;
    found = worker.examine(program, patient);
  }
  if (Sighting* fatal = fatal_one(found.sightings)) {
    trace_to_queued_op(worker, program, request.op_timeout, *fatal);
  }
  return found;
}

}  // namespace

Job::Job(const Campaign& campaign, Vitals& vitals, Signals& signals, std::function<void()> tick)
    : campaign_{campaign},
      vitals_{vitals},
      signals_{signals},
      worker_{campaign, vitals, signals, std::move(tick)} {
  for (const Subject& subject : campaign.subjects) {
    report_.backend += (report_.backend.empty() ? "" : " vs ") + subject.name;
  }
  report_.faults = campaign.faults;
  report_.known = campaign.known;
  report_.remarks = worker_.introduction().remarks;
  report_.obstacles = worker_.introduction().obstacles;
  if (const auto own = own_topology()) report_.topology = own->name();
}

std::optional<Topology> Job::own_topology() {
  for (const std::string& yaml : worker_.introduction().own_topologies) {
    if (!yaml.empty()) return Topology::parse(yaml, "the backend's topology");
  }
  return std::nullopt;
}

Finding Job::finding_of(const Sighting& sighting, const Program* program) {
  Finding finding{campaign_.subjects[sighting.subject].name, sighting.rule, sighting.cause,
                  sighting.message};
  for (const KnownFailure& known : campaign_.known) {
    if (!finding.accepted_because && known.matches(sighting.cause))
      finding.accepted_because = known.reason;
  }
  if (program == nullptr) return finding;
  const std::string& own = worker_.introduction().own_topologies[sighting.subject];
  const bool shipped = campaign_.topology && campaign_.topology->yaml() == program->topology.yaml();
  finding.ops = program->steps.size();
  finding.program = annotated(
      own.empty() ? *program : translated(*program, Topology::parse(own, finding.backend)),
      shipped ? campaign_.shipped_topology_name : "", finding, sighting.step, sighting.seen_at);
  return finding;
}

std::optional<Sighting> Job::recurrence(const Program& program, const Sighting& sighting,
                                        double op_timeout) {
  Examination found = worker_.examine(program, {op_timeout});
  if (Sighting* fatal = fatal_one(found.sightings);
      fatal != nullptr && sighting.fatal && !fatal->same_cause(sighting)) {
    trace_to_queued_op(worker_, program, op_timeout, *fatal);
  }
  for (const Sighting& again : found.sightings) {
    if (again.same_cause(sighting) && Worker::is_a_hang(again) == Worker::is_a_hang(sighting))
      return again;
  }
  for (const Sighting& again : found.sightings) {
    if (is_plainer(again, sighting)) return again;
  }
  return std::nullopt;
}

Finding Job::shrunk_finding(Program program, Sighting& sighting, std::uint64_t case_number) {
  const Clock::time_point began = Clock::now();
  const Seconds budget =
      campaign_.shrink_seconds
          ? Seconds{*campaign_.shrink_seconds}
          : std::clamp<Seconds>((deadline_ - began) / 4, least_time_to_shrink, most_time_to_shrink);
  const auto finding_now = [&] {
    Finding finding = finding_of(sighting, &program);
    finding.first_case = case_number;
    finding.seconds = Seconds{began - started_}.count();
    save(campaign_, finding);
    return finding;
  };
  program.labels.clear();
  // It is on disk at once, in case shrinking is cut short, unless a saved program has its place.
  const bool saved = std::ranges::count(report_.findings, sighting.cause, &Finding::cause) > 0;
  const Finding unshrunk = saved ? Finding{} : finding_now();

  // Every candidate that still hangs costs the whole limit, so the limit is cut while shrinking.
  const double op_timeout = campaign_.op_timeout / (Worker::is_a_hang(sighting) ? 10 : 1);
  const ShrinkRequest request{
      .still_fails =
          [&](const Program& candidate) {
            const auto again = recurrence(candidate, sighting, op_timeout);
            if (again) sighting = *again;
            return again.has_value();
          },
      .out_of_time = [&] { return signals_.interrupted || Clock::now() - began > budget; },
      .blamed = sighting.step,
      .seen_at = sighting.seen_at,
      .witness = sighting.witness,
      .shrink_topology = !campaign_.topology && !own_topology()};
  if (sighting.seen_at < program.steps.size()) program = shrink(program, request);

  int replays = 0;
  int reproduced = 0;
  for (const auto until = Clock::now() + Seconds{1};
       replays < 3 && Clock::now() < until && !signals_.interrupted; ++replays) {
    if (const auto again = recurrence(program, sighting, campaign_.op_timeout)) {
      sighting = *again;
      ++reproduced;
    }
  }
  Finding finding = finding_now();
  std::error_code left_behind;
  if (finding.file != unshrunk.file && std::ranges::count(campaign_.saved, unshrunk.file) == 0) {
    std::filesystem::remove(unshrunk.file, left_behind);
  }
  finding.replays = replays;
  finding.reproduced = reproduced;
  return finding;
}

bool Job::already_seen(const Sighting& sighting) const {
  return std::any_of(report_.findings.begin(), report_.findings.end(), [&](const Finding& finding) {
    return finding.first_case && finding.cause == sighting.cause &&
           finding.backend == campaign_.subjects[sighting.subject].name;
  });
}

// The 4th, 9th, 16th and so on are shrunk again, so that an echo does not hide a bug of its own.
const Sighting* Job::echoed_by(const Sighting& sighting) {
  const auto found = echoes_.find({sighting.subject, sighting.cause});
  if (found == echoes_.end() || already_seen(sighting)) return nullptr;
  const double root = std::sqrt(++found->second.times + 1);
  return root == std::floor(root) ? nullptr : &found->second.plainer;
}

void Job::follow_up(std::uint64_t case_number, std::vector<Sighting> sightings) {
  std::optional<Program> program;
  const auto has_program = [&] { return program || (program = worker_.generate(case_number)); };
  if (Sighting* fatal = fatal_one(sightings); fatal != nullptr && has_program()) {
    if (Worker::is_a_hang(*fatal) && !already_seen(*fatal)) {
      const double patience = campaign_.op_timeout * patience_to_confirm_a_hang;
      sightings = worker_.examine(*program, {patience}).sightings;
      fatal = fatal_one(sightings);
    }
    if (fatal != nullptr) trace_to_queued_op(worker_, *program, campaign_.op_timeout, *fatal);
  }
  for (const Sighting& first : sightings) {
    const Sighting* echoed = echoed_by(first);
    Sighting sighting = echoed != nullptr ? *echoed : first;
    Finding finding = finding_of(sighting, nullptr);
    finding.first_case = case_number;
    if (!finding.accepted_because && !already_seen(sighting) && has_program()) {
      finding = shrunk_finding(*program, sighting, case_number);
      if (!sighting.same_cause(first)) echoes_[{first.subject, first.cause}].plainer = sighting;
    }
    if (!finding.accepted_because) {
      ++vitals_.failing_cases;
      if (campaign_.stop_at_first_failure) signals_.stop = true;
    }
    finding.cases = 1;
    report_.add(finding);
  }
}

Examination Job::replay(const Program& program, const std::string& file, bool in_detail) {
  const std::optional<Topology> own = own_topology();
  const Program runnable =
      own && own->yaml() != program.topology.yaml() ? translated(program, *own) : program;
  Examination found = examine_closely(
      worker_, runnable, {campaign_.op_timeout * patience_for_size(program), in_detail});
  for (const Sighting& sighting : found.sightings) {
    Finding finding = finding_of(sighting, &runnable);
    if (sighting.step < program.steps.size()) finding.line = program.steps[sighting.step].line;
    finding.reproduced = finding.replays = 1;
    finding.file = file;
    finding.replay_command = fmt::format("memspace run {} {}", shell_word(file),
                                         campaign_.subjects[sighting.subject].replay_flags);
    report_.add(finding);
    if (campaign_.stop_at_first_failure && !finding.accepted_because) signals_.stop = true;
  }
  return found;
}

void Job::replay_saved() {
  for (const std::string& file : campaign_.saved) {
    const std::string text = read_text(file, max_program_bytes);
    std::optional<Topology> topology = topology_of_program(text, file);
    if (!topology) topology = own_topology();
    if (!topology) topology = campaign_.topology;
    if (!topology) throw InputError{file + ": names no topology; add a line `topology NAME`"};
    const Examination found = replay(parse_program(text, file, *topology), file, true);
    if (found.sightings.empty() &&
        std::ranges::count(found.fates, Fate::Kind::skipped, &Fate::kind) > 0) {
      report_.remarks.lines.push_back(
          fmt::format("{} had ops skipped; `memspace run` says why", file));
    }
    ++report_.replayed;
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
    if (stretch.sightings.empty()) return;
    follow_up(stretch.last_case, std::move(stretch.sightings));
    cases.first = stretch.last_case + cases.stride;
  }
}

Report Job::finish() {
  report_.coverage = vitals_.coverage;
  report_.interrupted = signals_.interrupted;
  report_.seconds = Seconds{Clock::now() - started_}.count();
  return report_;
}

}  // namespace memspace::campaigning
