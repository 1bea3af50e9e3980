// What each step did, kept so that a later symptom can be traced back to it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/judge/verdict.h"
#include "model/program.h"
#include "model/reference/machine.h"
#include "model/rules/definition.h"

namespace memspace::judging {

using reference::Entry;
using reference::Plan;
using reference::Role;

// The step that went wrong, and in what. The rules make a cause of it.
struct Blame {
  Aspect aspect{};
  StepIndex step = 0;
};

// What is wrong if the order that was relied on is lost.
Aspect aspect_of(reference::Reliance::Kind kind);

class History {
 public:
  struct Record : Facts {
    Cause cause;  // with the rule that the op breaks if its values come out wrong
    bool host_only =
        false;  // it touches arrays, and none that the runtime under test has a part in
    bool refused = false;
    const Entry* changed_in_place = nullptr;  // or that was to be
    // Once it is done.
    const Entry* source = nullptr;
    const Entry* result = nullptr;
    const Entry* dropped = nullptr;
    reference::Region target;

    bool makes_host_array() const { return action == Action::create && !makes_buffer; }
    bool crosses_spaces() const { return cause.span == Cause::Span::cross_space; }
  };

  explicit History(const reference::Machine& machine)
      : machine_{machine}, ledger_{machine.ledger()} {}
  void reset(std::span<const Step> steps) {
    steps_ = steps;
    any_in_place_ = false;
    records_.assign(steps.size(), {});
  }
  const Cause& begin(StepIndex step, const Op& op, const Plan& plan);
  Record& operator[](StepIndex step) { return records_[step]; }
  const Record& operator[](StepIndex step) const { return records_[step]; }

  // `wrong` was right before the step and is not after it.
  Blame for_change(StepIndex step, const reference::Region& wrong) const;
  // The storage went away while it still had names.
  std::optional<Blame> for_early_release(reference::StorageId storage) const;
  // The last move or resize of the array, up to `step`, that was refused.
  std::optional<Blame> for_refused_change(StepIndex step, const Entry& array) const;
  // Usage was right before the step and is not after it.
  Blame for_usage(StepIndex step) const;
  // The last op up to `step` that wrote the array's storage.
  Blame for_last_write(StepIndex step, const Entry& array) const;
  // The view to blame if the array, whose bytes are right, is read wrongly.
  std::optional<Blame> for_lazy_view(const Entry& array) const;

 private:
  std::optional<Blame> for_stale_source(StepIndex step) const;
  bool has_idle_strides(const reference::Region& region) const;
  std::vector<const Entry*> lineage(const Entry& array) const;
  std::optional<Blame> link_between(const Entry& a, const Entry& b) const;

  const reference::Machine& machine_;
  const reference::Ledger& ledger_;
  std::span<const Step> steps_;
  std::vector<Record> records_;
  bool any_in_place_ = false;  // without one, a long program is spared the search
};

}  // namespace memspace::judging
