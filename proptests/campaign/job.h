// One worker's share of a campaign: it runs cases, and follows up each new cause of failure.
#pragma once

#include "proptests/campaign/follow_up.h"

namespace memspace::campaigning {

class Job {
 public:
  // Throws Unavailable or InputError if a backend does not start.
  Job(const Campaign& campaign, Progress& progress, Signals& signals,
      std::function<void()> tick = {});

  void replay_saved();
  // Runs one program as it stands, and adds what it shows to the report. Throws InputError if it
  // has no ops, races, or asks for something undefined.
  std::vector<Fate> replay(const Program& program, const ProgramFile& file);
  void run(Cases cases);
  // Ends the backends, which may show one more failure.
  Report finish();

  // That of the first backend that reports its own.
  std::optional<Topology> own_topology() const;

 private:
  // A cause whose program, shrunk, showed a plainer one.
  struct Echo {
    CaseFailure first, plainer;
    std::uint64_t times = 0;
  };

  bool already_seen(const Finding& finding) const;
  Echo* echo_of(const CaseFailure& failure);
  void follow_up(Worker::Stretch stretch);
  void add(Finding finding);
  void stop(const std::string& why);

  const Campaign& campaign_;
  Progress& progress_;
  Signals& signals_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point deadline_ = Clock::time_point::max();
  Worker worker_;
  FollowUp follow_up_;
  Report report_;
  std::vector<Echo> echoes_;
};

}  // namespace memspace::campaigning
