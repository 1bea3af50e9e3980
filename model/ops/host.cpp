// host: an array in the caller's own memory.
#include <algorithm>

#include "model/ops/planner.h"

namespace memspace {

using namespace reference;

// In a shape of its bytes, each axis has to step over all that the finer ones cover.
static bool byte_strides_are_sound(const op::Host& host) {
  if (host.shape.layout != Layout{} || host.byte_strides.size() != host.shape.rank()) return false;
  Shape bytes{Type::u8, host.shape.dims, {.strides = host.byte_strides}};
  bytes.dims.push_back(byte_width(host.shape.type));
  bytes.layout.strides.push_back(1);
  return size_fits(bytes) && byte_size(bytes) <= huge_bytes &&
         !has(traits_of(bytes), Feature::zero_strides);
}

static bool has_true_bytes(const op::Host& host) {
  return host.shape.type == Type::pred &&
         std::ranges::any_of(host.data.values, [](std::byte byte) { return byte > std::byte{1}; });
}

static void plan_host(Planner& p, const Op& op) {
  const op::Host& host = *op.as<op::Host>();
  const Shape& shape = host.shape;
  p.needs(Feature::true_bytes, has_true_bytes(host));
  if (!p.require(
          host.byte_strides.empty() || byte_strides_are_sound(host),
          undefined("byte strides must keep the elements apart, within 16 MiB, with no layout")))
    return;
  p.plan.type = shape.type;
  if (!p.require(is_plain(shape), undefined("a host array cannot be tiled or packed"))) return;
  p.needs(Feature::other_host, host.space != p.topology.host_space());
  p.needs(Feature::misaligned, host.misalign % byte_width(shape.type) != 0);
  if (!p.makes(shape.type, shape.dims, host.space, shape.layout)) return;
  p.result().skew = host.misalign;
  p.result().traits = inherited_from(p.plan.features);
  add(p.result().traits, Feature::big_endian, host.big_endian);
  add(p.result().traits, Feature::byte_strides, !host.byte_strides.empty());
  p.result().has_first_values = host.data.kind != Data::Kind::none;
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

Op read_only_host_array(const Shape& shape, SpaceId space, Name result) {
  return {op::Host{.shape = shape, .space = space, .readonly = true}, result};
}

OpSpec specify(Of<op::Host>) {
  using op::Host;
  return {.name = "host",
          .action = Action::create,
          .makes = Role::host,
          .label = 'h',
          .core = Feature::basic,
          .fields =
              {word<&Host::shape>("", "a shape, such as f32[4,4]", Field::Kind::shape_with_strides),
               word<&Host::space>("space", "a host space"),
               option<&Host::misalign>("misalign", "misalign"),
               option<&Host::shape, &Host::data>("data", "data"),
               option<&Host::readonly>("readonly", "readonly").with(Feature::readonly),
               option<&Host::big_endian>("big_endian", "big_endian").with(Feature::big_endian),
               option<&Host::byte_strides>("byte_strides", "byte_strides", Field::Kind::byte_steps)
                   .with(Feature::byte_strides)},
          .plan = plan_host,
          .values = host_values};
}

}  // namespace memspace
