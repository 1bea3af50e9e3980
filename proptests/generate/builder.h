// A program being written, with the state that the model says it has reached.
#pragma once

#include <functional>
#include <optional>

#include "model/program.h"
#include "model/reference/contents.h"
#include "model/reference/machine.h"
#include "proptests/generate/profile.h"

namespace memspace::generating {

using reference::Entry;
using reference::Role;

// It takes every op to succeed and to share all that it may, so that what is free of races here is
// so whatever a backend chooses.
class ProgramBuilder {
 public:
  ProgramBuilder(reference::Machine& machine, Dice& dice, const Profile& profile);

  Dice& dice;
  const Profile& profile;
  bool coin() { return dice.coin(); }
  bool chance(double probability) { return dice.chance(probability); }
  // Never, if the profile leaves the feature out.
  bool chance(Feature feature, double share) { return profile.uses(feature) && chance(share); }

  const reference::Machine& machine() const { return machine_; }
  reference::Plan plan(const Op& op) const {
    return machine_.plan(op, contents_ ? &*contents_ : nullptr);
  }
  const Topology& topology() const { return machine_.topology(); }
  const Entry& entry(Name name) const { return *machine_.ledger().find(name); }
  std::size_t size() const { return program_.steps.size(); }
  const Op& op_at(std::size_t step) const { return program_.steps[step].op; }
  Program finish() && { return std::move(program_); }

  // Adds the op, after whatever ordering it needs, unless it is a mistake or the profile leaves it
  // out. An op that takes a queue may be given one, or be made to fail, or to be invalid, first.
  // Returns what it makes.
  const Entry* propose(Op op);
  // As it is. Returns whether it was added, with what it makes in `made`.
  bool add(Op op, const Entry** made = nullptr);
  // Adds it only if it is one that the backend must refuse, whatever the profile says of those.
  bool add_refused(Op op);
  // Adds an op that has `fail`, and tidies up after it. The builder's state stays as it was.
  bool add_failing(Op op);
  // Holds up the queue, and the arrays meanwhile.
  void stall(Name queue, std::vector<Name> holds = {});
  // Whatever the backend says of `end`, a group that has been opened needs one.
  void close_group(Op end);
  void free(Name name);
  // Perhaps after recording an event on it, which is then waited for.
  void free_queue(Name queue);
  void sync(std::optional<Name> name = {});

  // A live name that `wanted` holds of, likely a recent one.
  template <typename Wanted>
  const Entry* recent(Wanted wanted) {
    Few<const Entry*> found;
    const auto& live = machine_.ledger().live();
    for (auto entry = live.rbegin(); entry != live.rend(); ++entry) {
      if (!std::invoke(wanted, **entry)) continue;
      if (chance(latest_match)) return *entry;
      found.push_back(*entry);
    }
    return found.empty() ? nullptr : dice.pick(found);
  }
  const Entry* recent(Role role) {
    return recent([&](const Entry& entry) { return entry.role == role; });
  }
  // One of a few queues, which it may have to make.
  std::optional<Name> some_queue() { return some_queue(profile.devices, false); }
  // Likely one of a device that addresses an operand.
  std::optional<Name> queue_for(const Op& op);
  // An array of no more elements than an op of this case should touch.
  bool is_small(const Entry& entry) const;
  std::optional<Name> some_freed_name(Role like);

 private:
  static constexpr double latest_match = 0.4;

  bool is_small(std::int64_t elements) const;
  bool wanted(const Op& op, const reference::Plan& plan, bool even_if_invalid = false) const;
  std::optional<Name> some_queue(const Few<DeviceId>& devices, bool theirs_only);
  Name queue_to_await(reference::StepIndex pending, const Op& op);
  void order_after(reference::StepIndex pending, Op& op);
  const Entry* event_after(reference::StepIndex pending, Name queue);
  void append(Op&& op);
  void contend_for_operands(const Op& op);
  void add_invalid(Op op);
  void fail_first(Op op);

  reference::Machine& machine_;
  std::optional<reference::Contents> contents_;  // only if values decide what ops touch
  Program program_;
  std::uint32_t names_ = 0;
  std::optional<Name> last_queue_;
  Few<const Entry*> freed_;
};

}  // namespace memspace::generating
