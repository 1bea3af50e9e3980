// read, raw, describe and usage, which show the backend's state and change none.
#include "model/ops/planner.h"

namespace memspace {

using namespace reference;

static void plan_read(Planner& p, const Op& op) {
  const auto& [source, order] = *op.as<op::Read>();
  if (!p.use_source(source)) return;
  p.plan.reads = true;
  p.plan.read_order = order;
  p.needs(Feature::layout, !order.empty());
  p.require(order.empty() || order.size() == p.source().shape.rank(),
            undefined("the layout's rank is not the array's"));
}

Op read_of(Name array) { return {op::Read{array}}; }

OpSpec specify(Of<op::Read>) {
  return {
      .name = "read",
      .action = Action::show_values,
      .core = Feature::from_buffer,
      .shards = OpSpec::Shards::operands,
      .fields = {word<&op::Read::source>("source", "its source"),
                 option<&op::Read::minor_to_major>("minor_to_major", "layout", Field::Kind::order)},
      .plan = plan_read};
}

OpSpec specify(Of<op::Raw>) {
  return {.name = "raw",
          .action = Action::show_bytes,
          .fields = {word<&op::Raw::source>("source", "its source")},
          .plan = [](Planner& p, const Op& op) {
            p.plan.reads = p.use_source(op.as<op::Raw>()->source) &&
                           p.require(!is_lazy(p.source().traits) && !is_encoded(p.source().traits),
                                     undefined("its bytes are not those of its values"));
          }};
}

static void plan_describe(Planner& p, const Op& op) {
  p.plan.sources.push_back({p.ledger.find(op.as<op::Describe>()->source)});
  p.needs(Feature::sharded, p.source().shards != nullptr);
  p.require(p.source().has_storage(), undefined("an operand is no array"));
}

OpSpec specify(Of<op::Describe>) {
  return {.name = "describe",
          .action = Action::show_description,
          .shards = OpSpec::Shards::operands,
          .fields = {word<&op::Describe::source>("source", "an array",
                                                 Field::Kind::array_or_descriptor)},
          .plan = plan_describe};
}

Op usage_of_every_space() { return {op::Usage{}}; }

OpSpec specify(Of<op::Usage>) {
  return {.name = "usage", .action = Action::show_usage, .plan = [](Planner& p, const Op&) {
            p.plan.wait.emplace();
          }};
}

}  // namespace memspace
