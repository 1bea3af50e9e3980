// slice and update, which make a new buffer from a window of an array, or with one replaced.
#include "model/ops/planner.h"

namespace memspace {

using namespace reference;

static void plan_slice(Planner& p, const Op& op) {
  const op::Slice& slice = *op.as<op::Slice>();
  if (p.use_source(slice.source) && (slice.at ? p.pick(p.source_region(), slice.at, slice.axis)
                                              : p.narrow(p.source_region(), slice.window))) {
    p.makes_from_source(slice.place, slice.layout, slice.relayout);
  }
}

static void slice_values(Contents& contents, const Op&, const Plan& plan, const Entry* made) {
  contents.store({made}, without_nans(contents.load(plan.source()), *plan.type));
}

OpSpec specify(Of<op::Slice>) {
  using op::Slice;
  return {
      .name = "slice",
      .action = Action::transfer,
      .makes = Role::buffer,
      .queue = OpSpec::Queue::optional,
      .shards = OpSpec::Shards::optional,
      .fields = {word<&Slice::source>("source", "its source"), option<&Slice::axis>("axis", "axis"),
                 option<&Slice::at>("at", "at", Field::Kind::positions).with(Feature::positions),
                 option<&Slice::window>("window", "start"),
                 word<&Slice::place>("space", "a space or device"),
                 option<&Slice::layout>("layout", "layout"),
                 option<&Slice::relayout>("relayout", "relayout", Field::Kind::on)},
      .plan = plan_slice,
      .values = slice_values};
}

static void plan_update(Planner& p, const Op& op) {
  const op::Update& update = *op.as<op::Update>();
  if (!p.use_source(update.base) || !p.use_source(update.patch)) return;
  const Entry& base = p.source();
  const Entry& patch = *p.plan.sources.back().array;
  p.needs(Feature::donate, update.donate);
  if (!p.require(!update.donate || base.role != Role::host,
                 undefined("a host array cannot be donated")))
    return;
  Region replaced{&base};
  if (!p.same_type(base, patch) || !p.narrow(replaced, {update.start, patch.shape.dims})) return;
  p.plan.patch_start = replaced.window->start;
  if (!p.makes_from_source(update.place, update.layout, update.relayout)) return;
  p.moves(patch, p.result().space);
  if (!update.relayout && !p.keeps_order(base.shape, patch.shape)) return;
  if (update.donate) p.donates();
}

static void update_values(Contents& contents, const Op& op, const Plan& plan, const Entry* made) {
  const Region& patch = plan.sources.back();
  slice_values(contents, op, plan, made);
  contents.store({made, Window{plan.patch_start, patch.dims()}},
                 without_nans(contents.load(patch), *plan.type));
}

OpSpec specify(Of<op::Update>) {
  using op::Update;
  using Kind = Field::Kind;
  return {.name = "update",
          .action = Action::transfer,
          .makes = Role::buffer,
          .queue = OpSpec::Queue::optional,
          .shards = OpSpec::Shards::optional,
          .fields = {word<&Update::base>("base", "its source"),
                     word<&Update::patch>("patch", "its patch"),
                     option<&Update::start>("start", "start", Kind::starts),
                     word<&Update::place>("space", "a space or device"),
                     option<&Update::donate>("donate", "mode", Kind::donation),
                     option<&Update::layout>("layout", "layout"),
                     option<&Update::relayout>("relayout", "relayout", Kind::on)},
          .plan = plan_update,
          .values = update_values};
}

}  // namespace memspace
