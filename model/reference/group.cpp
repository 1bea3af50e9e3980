#include "model/reference/group.h"

#include <algorithm>

#include "model/ops/spec.h"
#include "model/reference/traits.h"

namespace memspace::reference {

void Group::enclose(const Op& op, Plan& plan) const {
  if (closes_a_group(op)) {
    plan.may_refuse = may_refuse;
    return;
  }
  if (!can_be_compiled(op) || (plan.dropped != nullptr && !plan.dropped->is_array())) {
    plan.objection = undefined("a compiled group cannot hold this op, which belongs after `end`");
    return;
  }
  add(plan.features, Feature::grouped);
  plan.inexact.rounds = false;  // a compiler may keep more precision than it was asked for
  // It may also turn a write to part of a view into one to all of it, and find that that overlaps.
  plan.may_refuse |= plan.target() && has(plan.target().array->traits, Feature::zero_strides);
  Group after = *this;
  after.note_inputs(plan);
  for (std::size_t i = inputs.size(); i < after.inputs.size(); ++i) {
    add(plan.features, Feature::aliased_inputs,
        std::ranges::count(after.inputs, after.inputs[i]->storage, &Entry::storage) > 1);
  }
}

void Group::note_inputs(const Plan& plan) {
  const auto note = [&](const Region& region) {
    if (region && region.array->made_at < opened_at &&
        std::ranges::count(inputs, region.array) == 0)
      inputs.push_back(region.array);
  };
  std::ranges::for_each(plan.sources, note);
  std::ranges::for_each(plan.targets, note);
  note(plan.positions);
}

}  // namespace memspace::reference
