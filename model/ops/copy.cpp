// copy and fill, which write into an array that exists.
#include "model/ops/planner.h"

namespace memspace {

using namespace reference;

static bool copy_is_valid(Planner& p, const op::Copy& copy) {
  if (!p.use_source(copy.source) || !p.use_target(copy.target, copy.to)) return false;
  if (copy.from && !p.narrow(p.source_region(), *copy.from)) return false;
  if (!p.require(copy.at || !copy.gather, undefined("gather= needs at=")) ||
      !p.pick(copy.gather ? p.source_region() : p.plan.targets.front(), copy.at, copy.axis) ||
      !p.target_is_writable())
    return false;
  const Entry& target = *p.plan.target().array;
  p.moves(p.source(), target.space);
  p.needs(Feature::no_relayout, !copy.relayout);
  if (!p.allows_relayout(copy.relayout) ||
      !(copy.convert ? p.converts(p.source().shape.type, target.shape.type)
                     : p.same_type(p.source(), target)))
    return false;
  if (p.source_region().dims() != p.plan.target().dims()) {
    return p.object(invalid(Feature::refuse_shape, "the extents differ"));
  }
  if (copy.relayout) return p.repeats_agree();
  if (copy.from) return p.keeps_order(p.source().shape, target.shape);
  return p.require(equivalent(p.source().shape, target.shape),
                   invalid(Feature::refuse_relayout, "the layouts are not equivalent"));
}

static void plan_copy(Planner& p, const Op& op) {
  const op::Copy& copy = *op.as<op::Copy>();
  if (!copy_is_valid(p, copy)) return;
  p.reads_host_until(copy.host_until);
  p.may_overlap();
  const SpaceId from = p.source().space;
  const SpaceId to = p.plan.target().array->space;
  p.plan.follows_pending_work =
      op.queue && p.capabilities.declares(op.kind(), Feature::destination_order) && from != to &&
      !is_host(p.topology.space(from).kind) && !is_host(p.topology.space(to).kind);
}

static void copy_values(Contents& contents, const Op&, const Plan& plan, const Entry*) {
  const Type type = plan.target().array->shape.type;
  Elements elements = source_as(type, contents, plan);
  contents.store(plan.target(),
                 plan.positions ? without_nans(std::move(elements), type) : std::move(elements));
}

OpSpec specify(Of<op::Copy>) {
  using op::Copy;
  return {.name = "copy",
          .action = Action::transfer,
          .queue = OpSpec::Queue::optional,
          .fields = {word<&Copy::source>("source", "its source"),
                     word<&Copy::target>("target", "its target"),
                     option<&Copy::from, &Copy::to>("", ""),
                     option<&Copy::relayout>("relayout", "relayout", Field::Kind::on),
                     option<&Copy::host_until>("host_until", "host_until"),
                     option<&Copy::convert>("convert", "convert").with(Feature::convert),
                     option<&Copy::axis>("axis", "axis"),
                     option<&Copy::at>("at", "at", Field::Kind::positions).with(Feature::positions),
                     option<&Copy::gather>("gather", "gather").with(Feature::gather)},
          .plan = plan_copy,
          .values = copy_values};
}

static void plan_fill(Planner& p, const Op& op) {
  const op::Fill& fill = *op.as<op::Fill>();
  if (p.require(fill.type == p.ledger.find(fill.target)->shape.type,
                undefined("the value is of another type")) &&
      p.use_target(fill.target, fill.window) &&
      p.pick(p.plan.targets.front(), fill.at, fill.axis) && p.target_is_writable()) {
    p.may_overlap();
  }
}

static void fill_values(Contents& contents, const Op& op, const Plan& plan, const Entry*) {
  contents.store(
      plan.target(),
      without_nans(Elements(plan.target().count(), op.as<op::Fill>()->value), *plan.type));
}

Op fill_of(Name array, Type type) { return {op::Fill{array, type}}; }

OpSpec specify(Of<op::Fill>) {
  using op::Fill;
  return {
      .name = "fill",
      .action = Action::fill,
      .queue = OpSpec::Queue::optional,
      .fields = {word<&Fill::target>("target", "its target"),
                 word<&Fill::type, &Fill::value>("value", "a value"),
                 option<&Fill::window>("window", "start"), option<&Fill::axis>("axis", "axis"),
                 option<&Fill::at>("at", "at", Field::Kind::positions).with(Feature::positions)},
      .plan = plan_fill,
      .values = fill_values};
}

}  // namespace memspace
