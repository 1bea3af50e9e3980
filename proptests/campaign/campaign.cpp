#include "proptests/campaign/campaign.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <deque>

#include "proptests/campaign/job.h"
#include "proptests/campaign/saving.h"
#include "topology/graph.h"
#include "topology/support/files.h"

namespace memspace {
namespace campaigning {
namespace {

Cases cases_of(const Campaign& campaign, unsigned job) {
  const Shard& shard = campaign.shard;
  return {shard.index + shard.count * job, shard.count * campaign.jobs,
          campaign.cases.value_or(UINT64_MAX)};
}

// Every job but the first runs in a process of its own, and sends back its report.
int run_other_job(const Parent& parent, const Campaign& campaign, unsigned index,
                  Progress& progress, Signals& signals) {
  Report report;
  try {
    Job job{campaign, progress, signals};
    job.run(cases_of(campaign, index));
    report = job.finish();
  } catch (const std::exception& error) {
    report.stopped =
        fmt::format("job {} of {} could not run: {}", index + 1, campaign.jobs, error.what());
    signals.stop = true;
  }
  parent.send(to_job_message(report));
  return 0;
}

Report report_of(Process& job, const std::function<void()>& tick) {
  for (job.forward_log(stderr); !job.has_no_more_to_say(); tick()) {
    if (const auto line = job.receive(Seconds{0.05})) return from_job_message(*line);
  }
  return {.stopped = "a job " + job.finish(Seconds{1}).text() + "; use fewer --jobs"};
}

bool has_only_cpus(const std::optional<Topology>& topology) {
  return topology && std::ranges::all_of(topology->devices(),
                                         [](const Device& device) { return device.kind == "cpu"; });
}

// Settles the number of jobs, once the first has started.
Report run_jobs(Campaign& campaign, Signals& signals) {
  std::deque<Shared<Progress>> progress(1);
  const auto coverage_so_far = [&] {
    Coverage sum;
    for (const Shared<Progress>& job : progress) sum += job->coverage;
    return sum;
  };
  Clock::time_point last_shown = Clock::now();
  const auto tick = [&] {
    if (!campaign.on_progress || Clock::now() - last_shown < std::chrono::milliseconds{200}) return;
    last_shown = Clock::now();
    std::uint64_t failing = 0;
    for (const Shared<Progress>& job : progress) failing += job->failing_cases;
    campaign.on_progress(coverage_so_far(), failing);
  };

  Job first{campaign, *progress.front(), signals, tick};
  if (campaign.jobs_on_cpus && has_only_cpus(first.own_topology()))
    campaign.jobs = *campaign.jobs_on_cpus;
  while (progress.size() < campaign.jobs) progress.emplace_back();
  first.replay_saved();
  std::deque<Process> others;
  for (unsigned index = 1; index < campaign.jobs && !signals.stop; ++index) {
    others.emplace_back([&](const Parent& parent) {
      return run_other_job(parent, campaign, index, *progress[index], signals);
    });
  }
  first.run(cases_of(campaign, 0));
  Report report = first.finish();
  for (Process& job : others) report.absorb(report_of(job, tick));
  report.coverage = coverage_so_far();
  return report;
}

}  // namespace
}  // namespace campaigning

std::string digest_of(std::string_view text) {
  boost::crc_32_type digest;
  digest.process_bytes(text.data(), text.size());
  return std::to_string(digest.checksum());
}

void use_topology(Campaign& campaign, const std::string& file_or_name) {
  campaign.topology = Topology::load(file_or_name);
  topo::require_all_routes(*campaign.topology);
  campaign.topology_flag = " --topology " + shell_word(file_or_name);
  const std::vector<std::string> shipped = shipped_topologies();
  if (std::ranges::count(shipped, file_or_name) > 0) campaign.shipped_topology_name = file_or_name;
}

Report run_campaign(const Campaign& asked) {
  using namespace campaigning;
  Campaign campaign = asked;
  const Clock::time_point started = Clock::now();
  const Shared<Signals> signals;
  const Interruptions interruptions{*signals};
  Report report = run_jobs(campaign, *signals);

  if (report.topology.empty())
    report.topology = campaign.topology ? campaign.topology->name() : "random";
  report.seed = campaign.seed;
  report.max_elements = campaign.max_elements;
  report.cases_asked = campaign.cases;
  if (campaign.topology) report.topology_digest = digest_of(campaign.topology->yaml());
  report.flags = campaign.subjects.back().replay_flags;
  if (campaign.seconds) *report.flags += fmt::format(" --time {}s", *campaign.seconds);
  report.shard = campaign.shard;
  report.interrupted = signals->interrupted;
  publish(campaign, report);
  report.seconds = std::chrono::duration<double>{Clock::now() - started}.count();
  return report;
}

}  // namespace memspace
