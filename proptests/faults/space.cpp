// Faults in where things are, and in which device may use them.
#include <algorithm>

#include "proptests/faults/areas.h"

namespace memspace::faults {
namespace {

bool is_staged(const Topology& topology, SpaceId from, SpaceId to) {
  return topology.route(from, to, 1).stops.size() > 2;
}

// The put with another target. An S(n) that was right stays right.
Outcome reroute(InnerBackend& inner, const Op& op, const Transfer& transfer, SpaceId space) {
  op::Put put = *transfer.put;
  put.place = space;
  if (put.layout && put.layout->color) {
    if (put.layout->color != inner.topology().space(transfer.space).color) return inner.pass(op);
    put.layout->color.reset();
  }
  return put.mode == Mode::alias ? inner.pass(op) : inner.prefer(op, put);
}

Outcome wrap_takes_first_device(InnerBackend& inner, const Op& op) {
  const auto owner_of = [&](Name name) -> std::optional<DeviceId> {
    const Object* array = inner.array(name);
    if (array == nullptr || array->maker.kind() != OpKind::wrap) return std::nullopt;
    const auto& devices = inner.topology().space(array->space).devices;
    return devices.size() > 1 ? std::optional{devices.front()} : std::nullopt;
  };
  if (const auto* compute = op.as<op::Compute>()) {
    if (owner_of(compute->source).value_or(compute->device) != compute->device) {
      return Outcome::refusal("the buffer is on another device");
    }
  }
  Outcome outcome = inner.pass(op);
  if (!outcome.description) return outcome;
  const auto* describe = op.as<op::Describe>();
  if (const auto owner = owner_of(describe != nullptr ? describe->source : *op.result)) {
    outcome.description->devices = {*owner};
  }
  return outcome;
}

Outcome copies_foreign_pointer(InnerBackend& inner, const Op& op) {
  const Copying c = as_copy(inner, op);
  Outcome outcome = inner.pass(op);
  if (outcome.ok() && c.between_buffers() && cpu_addresses(inner.topology(), c.target->space) &&
      !inner.topology().share_a_context(c.source->space, c.target->space)) {
    const std::int64_t count = element_count(c.copy->to ? c.copy->to->size : c.target->shape.dims);
    const Bytes garbage = elements_of({Data::Kind::noise, 0xbad}, c.target->shape.type, count);
    inner.overwrite(*c.target, garbage, c.copy->to);
  }
  return outcome;
}

Outcome puts_on_first_device(InnerBackend& inner, const Op& op) {
  const auto* put = op.as<op::Put>();
  const auto* space = put != nullptr ? std::get_if<SpaceId>(&put->place) : nullptr;
  if (space == nullptr) return inner.pass(op);
  const auto& devices = inner.topology().space(*space).devices;
  if (devices.size() < 2) return inner.pass(op);
  const SpaceId first = inner.topology().device(devices.front()).default_space;
  return reroute(inner, op, {put, nullptr, *space}, first);
}

// Devices are numbered within their kind, as in DLPack.
Outcome exports_as_device_zero(InnerBackend& inner, const Op& op) {
  Outcome outcome = inner.pass(op);
  const auto* request = op.as<op::Export>();
  const Object* source = request != nullptr ? inner.find(request->source, Role::buffer) : nullptr;
  if (source == nullptr || !outcome.description) return outcome;
  const Topology& topology = inner.topology();
  const auto& users = topology.space(source->space).devices;
  if (users.empty()) return outcome;
  const auto zero =
      std::ranges::find(topology.devices(), topology.device(users.front()).kind, &Device::kind);
  if (!topology.addresses(*topology.find_device(zero->name), source->space)) {
    const auto& devices = topology.space(zero->default_space).devices;
    outcome.description->space = zero->default_space;
    outcome.description->devices.assign(devices.begin(), devices.end());
  }
  return outcome;
}

Outcome drops_peer_copy(InnerBackend& inner, const Op& op) {
  const Topology& topology = inner.topology();
  const Copying c = as_copy(inner, op);
  if (!c.between_buffers()) return inner.pass(op);
  const Space &from = topology.space(c.source->space), &to = topology.space(c.target->space);
  const auto has_access = [&](DeviceId id) { return topology.addresses(id, c.target->space); };
  if (from.kind != SpaceKind::device || to.kind != SpaceKind::device ||
      std::ranges::any_of(from.devices, has_access) ||
      !is_staged(topology, c.source->space, c.target->space) ||
      (!c.copy->to && c.source->shape.dims != c.target->shape.dims)) {
    return inner.pass(op);
  }
  Bytes before = inner.values(*c.target, c.copy->to);
  Outcome outcome = inner.pass(op);
  if (outcome.ok()) inner.overwrite(*c.target, std::move(before), c.copy->to);
  return outcome;
}

Outcome resets_memory_kind(InnerBackend& inner, const Op& op) {
  const Topology& topology = inner.topology();
  const Transfer t = as_put(inner, op, Role::buffer);
  if (!t || t.put->layout || !is_host(topology.space(t.space).kind)) return inner.pass(op);
  const Space& from = topology.space(t.source->space);
  if (from.kind != SpaceKind::device || from.devices.empty()) return inner.pass(op);
  return reroute(inner, op, t, topology.device(from.devices.front()).default_space);
}

Outcome refuses_to_stage(InnerBackend& inner, const Op& op) {
  const Transfer t = as_put(inner, op, Role::buffer);
  if (t && inner.topology().share_a_context(t.source->space, t.space) &&
      is_staged(inner.topology(), t.source->space, t.space)) {
    return Outcome::refusal("no link joins these spaces");
  }
  return inner.pass(op);
}

Outcome computes_anywhere(InnerBackend& inner, const Op& op) {
  const auto* compute = op.as<op::Compute>();
  const Object* source = compute != nullptr ? inner.find(compute->source, Role::buffer) : nullptr;
  if (source == nullptr || inner.topology().addresses(compute->device, source->space) ||
      !is_host(inner.topology().space(source->space).kind)) {
    return inner.pass(op);
  }
  const Object* near = inner.make(op::Put{source->name, compute->device}, op.queue);
  if (near == nullptr) return inner.pass(op);
  return inner.prefer(op, op::Compute{near->name, compute->device, compute->widen});
}

Outcome counts_no_padding(InnerBackend& inner, const Op& op) {
  Outcome outcome = inner.pass(op);
  if (outcome.usage.empty()) return outcome;
  for (const Block& block : inner.blocks()) {
    const Shape& shape = block.first->shape;
    if (block.holders.empty() || shape.layout.tiles.empty()) continue;
    const Shape bare{shape.type, shape.dims, {.element_bits = shape.layout.element_bits}};
    outcome.usage[index_of(block.first->space)] -= byte_size(shape) - byte_size(bare);
  }
  return outcome;
}

}  // namespace

std::vector<Fault> space_faults() {
  return {
      {"view-takes-first-device-of-space", Rule::space_shared,
       "A wrap in a space of several devices belongs to the first of them alone.",
       wrap_takes_first_device},
      {"foreign-context-direct-copy", Rule::copy_context,
       "A copy from another context to a host-type device is not staged, and gives garbage.",
       copies_foreign_pointer},
      {"transfer-assumes-one-device-per-space", Rule::space_placed,
       "A put to a space of several devices goes to the default space of the first.",
       puts_on_first_device},
      {"export-names-device-zero", Rule::space_placed,
       "A descriptor names the first device of its kind, wherever the buffer is.",
       exports_as_device_zero},
      {"memory-kind-reset-to-device", Rule::space_placed,
       "A put from a device to a host space, with the layout left open, stays on the device.",
       resets_memory_kind},
      {"peer-copy-without-access-dropped", Rule::copy_values,
       "A copy between devices without peer access succeeds and writes nothing.", drops_peer_copy},
      invented({"staged-put-refused", Rule::copy_anywhere,
                "A put of a buffer is refused where it would have to be staged.",
                refuses_to_stage}),
      invented({"compute-skips-access-check", Rule::space_access,
                "A device computes on a host space that it does not address.", computes_anywhere}),
      invented({"usage-omits-padding", Rule::space_capacity,
                "Usage leaves out the padding of tiled buffers.", counts_no_padding}),
  };
}

}  // namespace memspace::faults
