// alloc: a buffer with undefined contents; and free, which drops any name.
#include "model/ops/planner.h"

namespace memspace {

using namespace reference;

static void plan_alloc(Planner& p, const Op& op) {
  const auto& [shape, place] = *op.as<op::Alloc>();
  p.plan.type = shape.type;
  p.needs(Feature::layout, shape.layout.color.has_value());
  p.makes(shape.type, shape.dims, p.space_at(place), shape.layout);
}

OpSpec specify(Of<op::Alloc>) {
  return {.name = "alloc",
          .action = Action::create,
          .makes = Role::buffer,
          .shards = OpSpec::Shards::optional,
          .fields = {word<&op::Alloc::shape>("", "a shape, such as f32[4,4]"),
                     word<&op::Alloc::place>("space", "a space or device")},
          .plan = plan_alloc};
}

Op free_of(Name name) { return {op::Free{name}}; }

OpSpec specify(Of<op::Free>) {
  return {.name = "free",
          .action = Action::drop,
          .core = Feature::basic,
          .shards = OpSpec::Shards::operands,
          .fields = {word<&op::Free::name>("name", "a name", Field::Kind::any_name)},
          .plan = [](Planner& p, const Op& op) {
            p.plan.dropped = p.ledger.find(op.as<op::Free>()->name);
          }};
}

}  // namespace memspace
