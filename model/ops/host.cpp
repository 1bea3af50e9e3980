// host: an array in the caller's own memory.
#include "model/ops/planner.h"

namespace memspace {

using namespace reference;

static void plan_host(Planner& p, const Op& op) {
  const auto& [shape, space, data, misalign] = *op.as<op::Host>();
  p.plan.type = shape.type;
  if (!p.require(is_plain(shape), undefined("a host array cannot be tiled or packed"))) return;
  p.needs(Feature::other_host, space != p.topology.host_space());
  p.needs(Feature::misaligned, misalign % byte_width(shape.type) != 0);
  if (!p.makes(shape.type, shape.dims, space, shape.layout)) return;
  p.result().skew = misalign;
  p.result().has_first_values = data.kind != Data::Kind::none;
  // Strides that spell out the usual layout are no other feature, but are still beyond the core.
  p.needs(Feature::layout, !shape.layout.strides.empty() &&
                               !has(p.plan.features, Feature::strided) &&
                               !has(p.plan.features, Feature::permuted));
}

static void host_values(Contents& contents, const Op& op, const Plan& plan, const Entry* made) {
  if (!plan.result()->has_first_values) return;
  const op::Host& host = *op.as<op::Host>();
  const std::int64_t count = element_count(host.shape.dims);
  const Bytes bytes = elements_of(host.data, host.shape.type, count);
  const int width = byte_width(host.shape.type);
  Elements elements(count);
  for (std::int64_t i = 0; i < count; ++i) {
    elements[i] = value_at(bytes.data(), {i * width}, significant_bits(host.shape));
  }
  contents.store({made}, elements);
}

void keep_host_arrays_on_the_host(Op& op, const Topology& topology) {
  auto* host = op.as<op::Host>();
  if (host != nullptr && !is_host(topology.space(host->space).kind))
    host->space = topology.host_space();
}

OpSpec specify(Of<op::Host>) {
  using op::Host;
  return {.name = "host",
          .action = Action::create,
          .makes = Role::host,
          .label = 'h',
          .core = Feature::basic,
          .fields = {word<&Host::shape>("", "a shape, such as f32[4,4]",
                                        Field::Kind::shape_with_strides),
                     word<&Host::space>("space", "a host space"),
                     option<&Host::misalign>("misalign", "misalign"),
                     option<&Host::shape, &Host::data>("data", "data")},
          .plan = plan_host,
          .values = host_values};
}

}  // namespace memspace
