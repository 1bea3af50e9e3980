#include "proptests/campaign/harness.h"

#include <fmt/core.h>

#include <algorithm>

#include "proptests/campaign/pairing.h"
#include "proptests/campaign/scripting.h"
#include "proptests/campaign/stalls.h"
#include "topology/random.h"
#include "topology/support/dice.h"
#include "topology/support/every.h"

namespace memspace::campaigning {
namespace {

bool is_the_same(const Topology& a, const Topology& b) { return &a.graph() == &b.graph(); }

// `fates` is empty while the program runs.
CaseFailure case_failure(const Failure& failure, const Program& program, std::size_t subject,
                         const std::vector<Fate>& fates) {
  CaseFailure seen{subject, failure.cause, failure.message, failure.step, failure.seen_at};
  if (constexpr std::size_t kept = 4000; seen.message.size() > 2 * kept) {
    seen.message.replace(kept, seen.message.size() - 2 * kept, " [...] ");
  }
  if (failure.evidence == Evidence::fatal) seen.kind = CaseFailure::Kind::crash;
  for (StepIndex step = 0; failure.witness && step < program.steps.size(); ++step) {
    if (program.steps[step].op.result == failure.witness) seen.witness = step;
  }
  if (failure.cause.phase == Cause::Phase::op && failure.step < fates.size()) {
    seen.via = fates[failure.step].via;
    seen.type = fates[failure.step].type;
  }
  seen.claim = failure.claim;
  return seen;
}

std::string declared_by(const Capabilities& capabilities) {
  std::string text;
  for (const OpKind op : every<OpKind>(op_kind_count)) {
    for (const Feature feature : every<Feature>(feature_count))
      text += static_cast<char>(capabilities.support(op, feature));
    for (const Type type : every<Type>(type_count))
      text += static_cast<char>(capabilities.support(op, type));
    for (const Limit limit : every<Limit>(limit_count)) {
      if (const auto greatest = capabilities.limit(op, limit))
        text += std::string{to_string(limit)} + std::to_string(*greatest);
    }
  }
  return text;
}

// As Report::why_not. Without a topology, as when they are random, only capabilities count.
std::map<std::string, std::string> hindrances(const Capabilities& capabilities,
                                              const Topology* topology) {
  std::map<std::string, std::string> found;
  for (const Rule rule : every<Rule>(rule_count)) {
    if (const auto why = why_unobservable(rule, {&capabilities, topology}))
      found.emplace(to_string(rule), *why);
  }
  for (std::size_t i = 0; topology != nullptr && i < Coverage{}.transfers.size(); ++i) {
    for (const std::size_t index : {i % Coverage::space_kinds, i / Coverage::space_kinds}) {
      const auto kind = static_cast<SpaceKind>(index);
      if (std::ranges::count(topology->spaces(), kind, &Space::kind) > 0) continue;
      found[transfer_name(i)] = fmt::format("the topology has no {} space", to_string(kind));
    }
  }
  return found;
}

}  // namespace

void add_failure(std::vector<CaseFailure>& failures, const CaseFailure& failure) {
  const auto twin = [&](const CaseFailure& other) {
    return other.same_cause(failure) && other.symptom("") == failure.symptom("");
  };
  if (failure.cause.rule == Rule::expect || failure.fatal() ||
      std::ranges::none_of(failures, twin)) {
    failures.push_back(failure);
  }
}

Harness::Harness(const Campaign& campaign, Progress& progress, Listener on_failure)
    : campaign_{campaign},
      progress_{progress},
      on_failure_{std::move(on_failure)},
      instances_(campaign.subjects.size()) {
  const Topology offered =
      campaign.topology ? *campaign.topology : random_topology(topology_seed(campaign.seed, 0));
  std::optional<Topology> own;
  for (std::size_t subject = 0; subject < instances_.size(); ++subject) {
    open(subject, offered);
    const Topology& taken = instances_[subject].backend->topology();
    instances_[subject].has_own_topology = !is_the_same(taken, offered);
    if (instances_[subject].has_own_topology && !own) own = taken;
  }
  if (own) set_up(*own);
  topology_is_fixed_ = own.has_value();
}

void Harness::open(std::size_t subject, const Topology& topology) {
  close(subject);
  Instance& instance = instances_[subject];
  progress_.subject = subject;
  progress_.pulse.cause = {.phase = Cause::Phase::start};
  progress_.pulse.during([&] { instance.backend = campaign_.subjects[subject].make(topology); });
  instance.runner = std::make_unique<Runner>(*instance.backend, &progress_.pulse);
}

void Harness::close(std::size_t subject) {
  Instance& instance = instances_[subject];
  if (!instance.backend) return;
  progress_.subject = subject;
  progress_.pulse.cause = {.phase = Cause::Phase::exit};
  // The runner's and the generator's capabilities may be the last to hold a driver.
  progress_.pulse.during([&] {
    instance.backend->before_exit();
    instance.runner.reset();
    generator_.reset();
    instance.backend.reset();
  });
}

void Harness::close() {
  for (std::size_t subject = 0; subject < instances_.size(); ++subject) close(subject);
}

void Harness::set_up(const Topology& topology) {
  for (std::size_t subject = 0; subject < instances_.size() && !topology_is_fixed_; ++subject) {
    const Instance& instance = instances_[subject];
    if (instance.has_own_topology || is_the_same(instance.backend->topology(), topology)) continue;
    open(subject, topology);
    topology_seed_.reset();
  }
}

const Topology& Harness::topology_for(const Topology& wanted) {
  set_up(wanted);
  return instances_.front().backend->topology();
}

Capabilities Harness::capabilities() const {
  const Backend& first = *instances_.front().backend;
  if (instances_.size() == 1) return first.capabilities();
  return common_capabilities(first.capabilities(), instances_.back().backend->capabilities());
}

BackendInfo Harness::info() const {
  const bool random = !topology_is_fixed_ && !campaign_.topology;
  BackendInfo info;
  info.why_not =
      hindrances(capabilities(), random ? nullptr : &instances_.front().backend->topology());
  std::string identity = declared_by(capabilities());
  for (const Instance& instance : instances_) {
    info.own_topologies.push_back(instance.has_own_topology ? instance.backend->topology().yaml()
                                                            : "");
    identity += info.own_topologies.back();
    const Remarks remarks = instance.backend->remarks();
    const auto* writer = dynamic_cast<const ScriptWriter*>(instance.backend.get());
    info.write_scripts.push_back(writer != nullptr && writer->writes_scripts());
    info.versions.push_back(remarks.version);
    auto& [lines, emulated, version] = info.remarks;
    version = remarks.version;
    for (const std::string& line : remarks.lines) {
      if (random && &line == &remarks.lines.front() + 1 && !line.starts_with("planted fault"))
        lines.emplace_back("on the first random topology:");
      lines.push_back(line);
    }
    emulated.insert(emulated.end(), remarks.emulated_rules.begin(), remarks.emulated_rules.end());
  }
  info.digest = digest_of(identity);
  return info;
}

Program Harness::generate(std::uint64_t case_number) {
  if (campaign_.topology) {
    set_up(*campaign_.topology);
  } else if (const std::uint64_t seed = topology_seed(campaign_.seed, case_number);
             !topology_is_fixed_ && seed != topology_seed_) {
    set_up(random_topology(seed));
    topology_seed_ = seed;
  }
  if (!generator_) {
    generator_ = std::make_unique<Generator>(instances_.front().backend->topology(), capabilities(),
                                             campaign_.max_elements);
  }
  Program program = generator_->generate(campaign_.seed, case_number);
  stall_in_real_time(program, case_number);
  return program;
}

void Harness::stall_in_real_time(Program& program, std::uint64_t case_number) {
  if (progress_.stall_seconds == 0. || instances_.size() > 1) return;
  const Capabilities& declared = instances_.front().backend->capabilities();
  const std::vector<Hazard> hazards = hazards_of(program, declared);
  if (hazards.empty()) return;
  if (!progress_.stall_seconds) {
    progress_.stall_seconds = 0;  // so that a backend which dies of it is not measured again
    if (!declared.declares(OpKind::busy, Feature::basic)) return;
    progress_.stall_seconds = measure_stall(*instances_.front().runner, program.topology,
                                            device_of(program, hazards.front()));
    if (progress_.stall_seconds == 0.) return;
  }
  Dice dice{campaign_.seed << 32 ^ case_number};
  stall_at_random(program, hazards, *progress_.stall_seconds, declared, dice);
}

void Harness::compare(const Verdict& first, const Verdict& second) {
  const auto choice = [](const Fate& fate) {
    if (fate.kind == Fate::Kind::refused) return std::string{"refused"};
    return fate.note.empty() ? "did it" : fate.note;
  };
  for (std::size_t step = 0; step < first.fates.size(); ++step) {
    const Fate& a = first.fates[step];
    const Fate& b = second.fates[step];
    if (a.kind == Fate::Kind::skipped || b.kind == Fate::Kind::skipped) continue;
    if (choice(a) == choice(b)) continue;
    const std::string cause = to_string(a.cause);
    ++differences_[fmt::format("{}: {} {}; {} {}", cause.substr(cause.find(' ') + 1),
                               campaign_.subjects.front().name, choice(a),
                               campaign_.subjects.back().name, choice(b))];
    // From here on, their states differ too.
    return;
  }
}

RunResult Harness::run(const Program& program, RunOptions options) {
  RunResult result;
  const bool comparing = instances_.size() > 1 && options.coverage != nullptr;
  options.keep_notes = options.keep_notes || comparing;
  options.on_failure = [this, &program](const Failure& failure) {
    if (on_failure_) on_failure_(case_failure(failure, program, progress_.subject, {}));
  };
  Verdict first;
  for (std::size_t subject = 0; subject < instances_.size(); ++subject) {
    const Instance& instance = instances_[subject];
    const Topology& topology = instance.backend->topology();
    progress_.subject = subject;
    Verdict verdict = is_the_same(topology, program.topology)
                          ? instance.runner->diagnose(program, options)
                          : instance.runner->diagnose(translated(program, topology), options);
    for (const Failure& failure : verdict.failures) {
      add_failure(result.failures, case_failure(failure, program, subject, verdict.fates));
    }
    std::vector<std::string>& vias = result.vias.emplace_back();
    for (std::size_t step = 0; !result.failures.empty() && step < verdict.fates.size(); ++step) {
      vias.push_back(verdict.fates[step].via);
    }
    if (subject == 0) {
      first = std::move(verdict);
      continue;
    }
    if (comparing && result.failures.empty()) compare(first, verdict);
    for (std::size_t step = 0; step < first.fates.size(); ++step) {
      if (!verdict.fates[step].put_to_the_test) first.fates[step] = verdict.fates[step];
    }
  }
  result.fates = std::move(first.fates);
  result.mistake = first.mistake;
  return result;
}

Script Harness::write_script(const Program& program, const CaseFailure& failure) {
  Backend& backend = *instances_[failure.subject].backend;
  const Topology& topology = backend.topology();
  const ScriptRequest request = script_request(
      is_the_same(topology, program.topology) ? program : translated(program, topology), failure,
      backend.capabilities(), campaign_.op_timeout);
  if (request.claim.kind.empty()) return {.note = "no script can check this kind of failure"};
  Script script;
  progress_.subject = failure.subject;
  progress_.pulse.cause = {};
  progress_.pulse.allowance = 1;
  progress_.pulse.during(
      [&] { script = dynamic_cast<ScriptWriter&>(backend).write_script(request); });
  return script;
}

}  // namespace memspace::campaigning
