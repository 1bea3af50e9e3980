// Follows a backend op by op: accepts each choice that the rules allow, and holds it to them.
#pragma once

#include <memspace/backend.h>

#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/judge/counter.h"
#include "model/judge/history.h"
#include "model/judge/situations.h"
#include "model/reference/contents.h"

namespace memspace::judging {

// The model visits each element, so an op may touch no more than this many.
inline constexpr std::int64_t most_elements_an_op = std::int64_t{1} << 23;

std::int64_t elements_touched(const Plan& plan);

class Judge {
 public:
  Judge(const Topology& topology, const Capabilities& capabilities);
  void reset(const Program& program, Coverage* coverage);

  Plan plan(const Op& op) const;
  // Whether the backend may be sent the op: it is no mistake, the backend does not call it
  // undefined, and it depends on nothing that has already failed.
  bool admits(const Op& op, const Plan& plan) const;
  // The op without its options that mean nothing here and that the backend has not declared, if it
  // has any. A backend may refuse whatever it does not know.
  std::optional<Op> without_idle_options(const Op& op, const Plan& plan) const;
  // Notes a step of the program that is about to be sent, and then judges it.
  const Cause& begin(StepIndex step, const Op& op, const Plan& plan) {
    return history_.begin(step, op, plan);
  }
  void judge(StepIndex step, const Op& op, const Plan& plan, const Outcome& outcome);
  // Judges a read, usage or sync that was slipped in after the step.
  void judge_probe(StepIndex step, const Op& op, const Plan& plan, const Outcome& outcome);

  std::vector<Failure>& failures() { return failures_; }
  const reference::Machine& machine() const { return machine_; }
  const History& history() const { return history_; }
  bool is_defined(Name array) const;
  int times_released(Name name) const;
  const std::string& label(Name name) const;
  std::string title(const Entry& array) const;  // its label, and which shard it is

 private:
  const reference::Ledger& ledger() const { return machine_.ledger(); }
  const Topology& topology() const { return machine_.topology(); }
  // Returns the failure's claim, for the caller to fill in.
  Claim& fail(Blame blame, std::string message, Evidence evidence = Evidence::direct,
              std::optional<Name> witness = {});
  // Of the array that the step in hand makes or describes.
  Claim claim_of_result(const char* kind) const;
  Claim claim_of_layout(const Shape& expected) const;
  // What has shown a failure would only echo it, so no later op on it is sent or judged.
  void quarantine(reference::StorageId storage) { quarantined_.insert(storage); }
  void quarantine(const Entry& array);
  void quarantine_operands(const Op& op);

  // judge.cpp: was it right to accept or refuse?
  void judge_refusal(const Op& op, const Plan& plan, const Outcome& outcome);
  void judge_acceptance(const Op& op, const Plan& plan, const Outcome& outcome);
  void set_aside(const std::vector<Name>& relaid);
  void abandon_group(const Op& end, const Plan& plan);
  bool may_refuse(const Op& op, const Plan& plan);
  bool may_run_out(const Plan& plan);
  bool may_run_out(SpaceId space, std::uint64_t asked);

  // placement.cpp: is the result where and how it should be?
  std::optional<reference::Choice> judge_result(const Plan& plan, const Outcome& outcome);
  // The plan with the space that an import really chose, if it had a choice and took another.
  std::optional<Plan> replan_import(const Plan& plan, const Outcome& outcome) const;
  bool check_consumption(const Plan& plan, const Outcome& outcome);
  bool check_shape(const Shape& got, const Shape& shape, StepIndex made);
  bool check_description(const Description& got, const Shape& shape, SpaceId space, StepIndex made);
  std::optional<reference::Sharing> judge_sharing(const Plan& plan, const Outcome& outcome);
  bool check_fresh_layout(const Plan& plan, const Shape& got);
  void judge_describe(const Entry& array, const Outcome& outcome);

  // shards.cpp: the same questions, shard by shard.
  std::optional<reference::Choice> judge_parts(const Op& op, const Plan& plan,
                                               const Outcome& outcome);
  bool judge_part(const Op& op, const Plan& plan, const Description* got,
                  reference::Choice& choice);
  reference::Way way_taken(const std::vector<reference::Way>& ways, const Description* got);
  void judge_described_shards(const Entry& array, const Outcome& outcome);
  void judge_shard_values(const Plan& plan, const Outcome& outcome, bool probe);
  // The reports in the order of the devices, each null if there are none. Nothing if it fails.
  std::optional<std::vector<const ShardReport*>> reports_for(const std::vector<DeviceId>& devices,
                                                             const Outcome& outcome,
                                                             StepIndex made);
  bool check_start(const ShardReport* report, const Window& window, StepIndex made);
  void place_failures_on(DeviceId device, std::size_t from);

  // addresses.cpp: is new storage really new?
  bool may_overlap_live_storage(const Plan& plan, SpaceId space, std::uint64_t first,
                                std::uint64_t size);
  bool check_fresh_address(const Plan& plan, const Description& got);
  bool comparable(SpaceId a, SpaceId b) const;

  // observations.cpp: are the values, the usage and the releases right?
  void judge_read(const Plan& plan, const Outcome& outcome, bool probe);
  // `own_fault`: the array has been seen to be right.
  void judge_bytes(const Plan& plan, const Bytes& bytes, bool probe, bool own_fault = false);
  void judge_usage(const Op& op, const Outcome& outcome, bool probe);
  void judge_releases(const Outcome& outcome);

  reference::Machine machine_;
  reference::Contents contents_;
  History history_;
  Counter counter_;
  SituationCounter situations_{machine_.ledger()};
  const Program* program_ = nullptr;
  StepIndex step_ = 0;
  std::vector<Failure> failures_;
  mutable std::vector<std::string> labels_;  // made when a message first needs one
  std::set<reference::StorageId> quarantined_;
  std::unordered_map<Name, int> releases_;
  // Positions in Ledger::ended(): at the last usage, and up to which `lingering_` adds up the bytes
  // that have been freed since.
  std::size_t holds_settled_ = 0, holds_summed_ = 0;
  std::uint64_t lingering_ = 0;
  // The first `storages_indexed_` storages, by the hexadecimal digits of their size, then address.
  std::set<std::tuple<int, std::uint64_t, reference::StorageId>> by_address_;
  std::size_t storages_indexed_ = 0;
  // False once a failure, or a choice that the backend does not show, leaves the ledger in doubt.
  bool lifetimes_known_ = true;
};

}  // namespace memspace::judging
