// move and resize, which give a buffer other storage under the same name.
#include <algorithm>

#include "model/ops/planner.h"

namespace memspace {

using namespace reference;

static bool gives_up_storage(Planner& p, Name name) {
  if (!p.expect_role(name, Role::buffer) || !p.use_source(name)) return false;
  const Entry& buffer = p.source();
  const Storage& storage = p.ledger.storage(buffer.storage);
  // Nothing shows whether an empty buffer is shared.
  const bool shared = storage.names > 1 || storage.lent || storage.made_at != buffer.made_at ||
                      element_count(buffer.shape.dims) == 0;
  p.needs(Feature::other_holders, shared);
  p.plan.may_refuse = shared;
  p.plan.dropped = &buffer;
  p.plan.detaches = p.capabilities.declares(p.op.kind(), Feature::detaches);
  return p.require(p.ledger.hold(buffer.hold).reported_as != name && !is_lazy(buffer.traits),
                   undefined("a wrap or a lazy view cannot be moved or resized")) &&
         p.require(!storage.frozen && (p.plan.detaches || !storage.in_shards),
                   undefined("the backend did not say who shares the buffer")) &&
         p.require(!has(buffer.traits, Feature::readonly),
                   invalid(Feature::refuse_readonly, "the buffer is read-only"));
}

static void plan_move(Planner& p, const Op& op) {
  const auto& [buffer, place] = *op.as<op::Move>();
  if (gives_up_storage(p, buffer)) p.makes_from_source(place, std::nullopt, true);
}

OpSpec specify(Of<op::Move>) {
  return {.name = "move",
          .action = Action::transfer,
          .in_place = true,
          .fields = {word<&op::Move::buffer>("buffer", "a buffer"),
                     word<&op::Move::place>("space", "a space or device")},
          .plan = plan_move,
          .values = copy_unless_shared};
}

static void plan_resize(Planner& p, const Op& op) {
  const auto& [buffer, dims] = *op.as<op::Resize>();
  if (!gives_up_storage(p, buffer)) return;
  const Shape& shape = p.source().shape;
  p.moves(p.source(), p.source().space);
  if (p.require(is_plain(shape) && size_fits({shape.type, shape.dims}) &&
                    equivalent(shape, {shape.type, shape.dims}),
                invalid(Feature::refuse_view, "the buffer is not dense and row-major"))) {
    p.makes(shape.type, dims, p.source().space, Layout{});
  }
}

static void resize_values(Contents& contents, const Op&, const Plan& plan, const Entry* made) {
  Elements kept = contents.load(plan.source());
  kept.resize(std::min(plan.source().count(), element_count(made->shape.dims)));
  Entry start = *made;
  start.shape = {made->shape.type, {std::ssize(kept)}};
  contents.store({&start}, kept);
}

OpSpec specify(Of<op::Resize>) {
  return {.name = "resize",
          .action = Action::transfer,
          .in_place = true,
          .fields = {word<&op::Resize::buffer>("buffer", "a buffer"),
                     option<&op::Resize::dims>("dims", "size", Field::Kind::extents)},
          .plan = plan_resize,
          .values = resize_values};
}

}  // namespace memspace
