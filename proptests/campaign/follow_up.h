// From a failure to a finding: it is traced, saved, shrunk and run again.
#pragma once

#include "proptests/campaign/worker.h"
#include "proptests/shrink/shrink.h"

namespace memspace::campaigning {

class FollowUp {
 public:
  FollowUp(const Campaign& campaign, Worker& worker, const Signals& signals)
      : campaign_{campaign}, worker_{worker}, signals_{signals} {}

  // The finding as it stands, with its program if that is given.
  Finding finding_of(const CaseFailure& failure, const Program* program) const;
  // Deferred work dies in whatever op waits for it. With its queue drained at once, it dies in its
  // own, which then gets the blame.
  void trace_to_queued_op(const Program& program, double op_timeout, CaseFailure& fatal);
  // Moves the blame to an earlier step if an experiment shows that it is that step's. A failure
  // that is accepted as it stands is left so, since known files were written for causes as first
  // seen.
  void settle_blame(const Program& program, CaseFailure& failure);
  // `failure` becomes that of the shrunk program, which may have a plainer cause.
  Finding shrunk_finding(const Program& program, CaseFailure& failure, Seconds budget);
  // What else has gone wrong in these reruns since the last call: the first under each rule.
  std::vector<Finding> take_others() { return std::exchange(others_, {}); }

 private:
  bool is_accepted(const CaseFailure& failure) const {
    return finding_of(failure, nullptr).accepted_because.has_value();
  }
  std::vector<CaseFailure> rerun(const Program& program, const CaseFailure& chased,
                                 const Worker::Request& request);
  Trigger plainest_trigger(const Program& shrunk, const CaseFailure& failure,
                           ShrinkRequest request);
  Trigger observed_trigger(const Program& program, const CaseFailure& failure);
  bool may_be_a_race(const Program& program, const CaseFailure& failure);
  std::optional<Program> shrunk_race(const Program& program, CaseFailure& failure,
                                     ShrinkRequest request);
  Program without_circumstance(const Program& shrunk, CaseFailure& failure, ShrinkRequest request,
                               double op_timeout);
  Program without_bystanders(const Program& shrunk, CaseFailure& failure, ShrinkRequest request);
  bool recurs(const Program& program, CaseFailure& failure, double op_timeout);

  const Campaign& campaign_;
  Worker& worker_;
  const Signals& signals_;
  std::vector<Finding> others_;
  std::vector<std::vector<std::string>> vias_;  // that the last rerun used
};

}  // namespace memspace::campaigning
