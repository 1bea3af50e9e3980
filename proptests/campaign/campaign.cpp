#include "proptests/campaign/campaign.h"

#include <memspace/error.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <deque>

#include "proptests/campaign/job.h"
#include "proptests/campaign/saving.h"
#include "topology/support/files.h"

namespace memspace {
namespace campaigning {
namespace {

Cases cases_of(const Campaign& campaign, unsigned job) {
  const Shard& shard = campaign.shard;
  return {shard.index + shard.count * job, shard.count * campaign.jobs,
          campaign.cases.value_or(UINT64_MAX)};
}

// Every job but the first runs in a process of its own, and sends back a letter and its report.
void run_other_job(const Channel& channel, const Campaign& campaign, unsigned index, Vitals& vitals,
                   Signals& signals) {
  try {
    Job job{campaign, vitals, signals, {}};
    job.run(cases_of(campaign, index));
    channel.send("R" + to_json(job.finish()));
  } catch (const Unavailable& error) {
    channel.send(std::string{"U"} + error.what());
  } catch (const InputError& error) {
    channel.send(std::string{"I"} + error.what());
  }
}

Report report_of(const Fork& job, const std::function<void()>& tick) {
  while (!job.channel().ready(50)) tick();
  const std::string reply = job.channel().receive().value_or("Ua job was killed; use fewer --jobs");
  if (reply.front() == 'U') throw Unavailable{reply.substr(1)};
  if (reply.front() == 'I') throw InputError{reply.substr(1)};
  return report_from_json(std::string_view{reply}.substr(1), "a job's report");
}

Report run_jobs(const Campaign& campaign, Signals& signals) {
  const std::deque<Shared<Vitals>> vitals(campaign.jobs);
  Clock::time_point last_shown = Clock::now();
  const auto tick = [&] {
    if (!campaign.on_progress || Clock::now() - last_shown < std::chrono::milliseconds{200}) return;
    last_shown = Clock::now();
    Coverage sum;
    std::uint64_t failing = 0;
    for (const Shared<Vitals>& job : vitals) {
      sum += job->coverage;
      failing += job->failing_cases;
    }
    campaign.on_progress(sum, failing);
  };

  Job first{campaign, *vitals.front(), signals, tick};
  first.replay_saved();
  std::deque<Fork> others;
  try {
    for (unsigned index = 1; index < campaign.jobs; ++index) {
      others.emplace_back(
          [&](const Channel& channel) {
            run_other_job(channel, campaign, index, *vitals[index], signals);
          },
          Fork::Output::inherited);
    }
    first.run(cases_of(campaign, 0));
    Report report = first.finish();
    for (const Fork& job : others) report.absorb(report_of(job, tick));
    return report;
  } catch (...) {
    signals.stop = signals.interrupted = true;
    throw;
  }
}

}  // namespace
}  // namespace campaigning

void use_topology(Campaign& campaign, const std::string& file_or_name) {
  campaign.topology = Topology::load(file_or_name);
  const std::vector<std::string> shipped = shipped_topologies();
  if (std::ranges::count(shipped, file_or_name) > 0) campaign.shipped_topology_name = file_or_name;
}

Report run_campaign(const Campaign& campaign) {
  using namespace campaigning;
  const Clock::time_point started = Clock::now();
  const Shared<Signals> signals;
  const Interruptions interruptions{*signals};
  Report report = run_jobs(campaign, *signals);

  if (report.topology.empty())
    report.topology = campaign.topology ? campaign.topology->name() : "random";
  report.seed = campaign.seed;
  report.max_elements = campaign.max_elements;
  report.cases_asked = campaign.cases;
  if (campaign.topology) {
    const std::string& yaml = campaign.topology->yaml();
    boost::crc_32_type digest;
    digest.process_bytes(yaml.data(), yaml.size());
    report.topology_digest = std::to_string(digest.checksum());
  }
  report.shard = campaign.shard;
  report.interrupted = signals->interrupted;
  // Several jobs may have saved the same cause.
  for (Finding& finding : report.findings) save(campaign, finding);
  report.seconds = std::chrono::duration<double>{Clock::now() - started}.count();
  return report;
}

}  // namespace memspace
