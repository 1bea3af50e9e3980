// put: an array's values as a buffer in some space; and wrap, a buffer over memory that it borrows.
#include "model/ops/planner.h"

namespace memspace {

using namespace reference;

static void plan_put(Planner& p, const Op& op) {
  const op::Put& put = *op.as<op::Put>();
  if (!p.use_source(put.source)) return;
  p.reads_host_until(put.host_until);
  p.place_source(p.space_at(put.place), put.layout, put.mode, put.convert);
}

OpSpec specify(Of<op::Put>) {
  using op::Put;
  return {.name = "put",
          .action = Action::transfer,
          .makes = Role::buffer,
          .queue = OpSpec::Queue::optional,
          .core = Feature::from_host,
          .shards = OpSpec::Shards::optional,
          .fields = {word<&Put::source>("source", "its source"),
                     word<&Put::place>("space", "a space or device"),
                     option<&Put::mode>("mode", "mode"),
                     option<&Put::convert>("convert", "convert").with(Feature::convert),
                     option<&Put::layout>("layout", "layout"),
                     option<&Put::host_until>("host_until", "host_until")},
          .plan = plan_put,
          .values = copy_unless_shared};
}

bool has_one_address_space(const Capabilities& capabilities) {
  return capabilities.declares(OpKind::put, Feature::one_address_space);
}

static void plan_wrap(Planner& p, const Op& op) {
  const auto& [owner, place] = *op.as<op::Wrap>();
  if (!p.use_source(owner)) return;
  p.shares(p.source().shape, space_of(place, p.topology));
  if (!p.require(!is_lazy(p.source().traits) && !is_encoded(p.source().traits),
                 invalid(Feature::refuse_view, "its bytes are not those of its values")))
    return;
  p.require(p.capabilities.can_share(p.source().space, p.result().space),
            invalid(Feature::refuse_space, "the memory is not in that space"));
}

OpSpec specify(Of<op::Wrap>) {
  return {.name = "wrap",
          .action = Action::borrow,
          .makes = Role::buffer,
          .label = 'w',
          .fields = {word<&op::Wrap::owner>("owner", "its source"),
                     word<&op::Wrap::place>("space", "a space or device")},
          .plan = plan_wrap};
}

}  // namespace memspace
