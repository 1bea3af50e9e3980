// The state of the specification without any contents: placement, lifetime and order.
#pragma once

#include <memspace/capabilities.h>
#include <memspace/topology.h>

#include <cstdint>

#include "model/reference/group.h"
#include "model/reference/ledger.h"
#include "model/reference/order.h"
#include "model/reference/plan.h"
#include "model/reference/shards.h"

namespace memspace::reference {

class Machine {
 public:
  Machine(Topology topology, Capabilities capabilities);
  void clear();

  // Only an op with positions looks at the contents.
  Plan plan(const Op& op, const Contents* contents = nullptr) const;
  // How far the backend stands behind the request.
  Support support(const Op& op, const Plan& plan) const;
  // Whether each array that the request names or makes is within the backend's limits.
  bool within_limits(const Op& op, const Plan& plan) const;
  // Whether new storage of that many bytes would exceed the capacity of the space.
  bool exceeds_capacity(SpaceId space, std::uint64_t bytes) const;
  // The bytes charged to all the spaces that share this one's memory.
  std::uint64_t in_use(SpaceId space) const;

  // Carries out a plan that has no objection, or only a race. Returns the name that it binds.
  const Entry* commit(const Op& op, const Plan& plan, const Choice& choice, StepIndex step);

  // For a plan with parts, before commit(): makes the next of them, in one of its ways.
  void bind_part(const Op& op, const Plan& plan, const Way& way, const Shape& shape,
                 std::optional<std::uint64_t> address, StepIndex step, Choice& choice);
  // The backend did not say whether it has shared the storage, so its names may not all lie at
  // its address.
  void freeze(StorageId storage) {
    ledger_.storage(storage).frozen = true;
    ledger_.storage(storage).address.reset();
  }
  // Whether the parts that can be nothing but new exceed the capacity of some space.
  bool parts_exceed_capacity(const Plan& plan) const;

  const Topology& topology() const { return topology_; }
  const Capabilities& capabilities() const { return capabilities_; }
  const Ledger& ledger() const { return ledger_; }
  const Order& order() const { return order_; }
  const std::optional<Group>& group() const { return group_; }  // that is open

 private:
  bool is_adrift(const Op& op, const Plan& plan) const;
  const Entry* commit_in_place(const Op& op, const Plan& plan, const Choice& choice,
                               StepIndex step);
  bool is_wrapped(const Entry& owner) const;
  const Entry& bind_array(const Op& op, const Plan& plan, const Choice& choice, StepIndex step,
                          std::optional<DeviceId> shard_on = {});
  const Entry& bind_whole(const Op& op, const Plan& plan, const Choice& choice, StepIndex step);
  const Entry* commit_ordering(const Op& op, const Plan& plan, StepIndex step);

  Topology topology_;
  Capabilities capabilities_;
  Ledger ledger_;
  Order order_;
  std::optional<Group> group_;
  bool any_adrift_ = false;
};

}  // namespace memspace::reference
