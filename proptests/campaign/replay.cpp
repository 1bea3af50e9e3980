#include "proptests/campaign/replay.h"

#include "proptests/campaign/job.h"
#include "proptests/campaign/saving.h"

namespace memspace {

using campaigning::Progress;
using campaigning::Shared;
using campaigning::Signals;

void try_to_start(const Campaign& campaign) {
  const Shared<Signals> signals;
  const Shared<Progress> progress;
  campaigning::Worker{campaign, *progress, *signals}.close();
}

Replay replay_program(const Campaign& campaign, const ProgramFile& file,
                      const std::function<Program(const std::optional<Topology>&)>& read) {
  const Shared<Signals> signals;
  const Shared<Progress> progress;
  const campaigning::Interruptions interruptions{*signals};
  campaigning::Job job{campaign, *progress, *signals};
  Program program = read(job.own_topology());
  std::vector<Fate> fates = job.replay(program, file);
  Report report = job.finish();
  report.one_program = true;
  report.coverage.cases = 1;
  for (Finding& finding : report.findings) {
    finding.cases = 1;
    finding.replay_command =
        campaigning::replay_command(campaign, finding.backend, file.name, file.flags);
  }
  // One program cannot show that any other known failure is gone.
  std::erase_if(report.known, [&](const KnownFailure& entry) { return !report.saw(entry); });
  if (report.topology.empty()) report.topology = program.topology.name();
  return {std::move(program), std::move(report), std::move(fates)};
}

}  // namespace memspace
