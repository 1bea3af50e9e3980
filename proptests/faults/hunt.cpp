#include "proptests/faults/hunt.h"

#include <memspace/error.h>

#include <algorithm>
#include <sstream>

#include "model/text/text.h"
#include "proptests/campaign/worker.h"

namespace memspace {
namespace {

bool passes(const Program& program, const Campaign& clean) {
  using namespace campaigning;
  const Shared<Progress> progress;
  const Shared<Signals> signals;
  Worker worker{clean, *progress, *signals};
  const RunResult found = worker.run(program, {clean.op_timeout});
  return found.failures.empty() && !found.mistake && worker.close().empty() && !worker.stopped();
}

template <typename Number>
std::pair<Number, Number> median_and_most(std::vector<Number> numbers) {
  if (numbers.empty()) return {};
  std::ranges::sort(numbers);
  return {numbers[numbers.size() / 2], numbers.back()};
}

}  // namespace

std::string Hunt::blamed_op() const {
  std::string rule, kind;
  if (finding) std::istringstream{finding->cause} >> rule >> kind;
  return kind;
}

Hunt hunt(const Fault& fault, const Campaign& campaign) {
  Campaign planted = campaign;
  Subject& subject = planted.subjects.front();
  subject.make = with_faults(subject.make, {fault.name});
  subject.replay_flags += " --fault " + fault.name;
  planted.stop_at_first_failure = true;
  const Report report = run_campaign(planted);
  if (report.stopped && !report.interrupted) throw InputError{*report.stopped};

  Hunt result{campaign.seed, {}, report.coverage.cases};
  result.interrupted = report.interrupted;
  if (report.findings.empty() || report.interrupted) return result;
  result.finding = *std::ranges::max_element(report.findings, {}, &Finding::cases);
  const std::string& text = result.finding->program;
  const std::optional<Topology> topology = topology_of_program(text, fault.name);
  if (!topology) return result;
  const Program program = parse_program(text, fault.name, *topology);
  result.uses_queues = std::ranges::any_of(
      program.steps, [](const Step& step) { return step.op.kind() == OpKind::queue; });
  result.passes_without = passes(program, campaign);
  return result;
}

HuntFigures figures_of(const std::vector<Hunt>& hunts) {
  HuntFigures figures{hunts.size()};
  std::vector<double> seconds;
  std::vector<std::uint64_t> cases, ops;
  for (const Hunt& one : hunts) {
    figures.succeeded += one.succeeded() ? 1 : 0;
    if (!one.finding) continue;
    seconds.push_back(one.finding->seconds);
    cases.push_back(one.cases);
    ops.push_back(one.finding->ops);
    if (one.uses_queues) continue;
    figures.most_ops_without_queues = std::max(figures.most_ops_without_queues, ops.back());
  }
  std::tie(figures.median_seconds, figures.most_seconds) = median_and_most(seconds);
  std::tie(figures.median_cases, figures.most_cases) = median_and_most(cases);
  std::tie(figures.median_ops, figures.most_ops) = median_and_most(ops);
  return figures;
}

}  // namespace memspace
