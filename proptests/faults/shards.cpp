// Faults in how an array is spread over devices.
#include <algorithm>

#include "model/layout/sharding.h"
#include "model/op_types.h"
#include "proptests/faults/areas.h"

namespace memspace::faults {
namespace {

// A put that makes a sharded array.
Transfer as_sharding_put(const InnerBackend& inner, const Op& op, Role from) {
  return op.sharding ? as_put(inner, op, from) : Transfer{};
}

Outcome pass_with(InnerBackend& inner, Op op, const Sharding& sharding) {
  op.sharding = std::make_shared<Sharding>(sharding);
  return inner.pass(op);
}

Outcome drops_a_clamped_update(InnerBackend& inner, const Op& op) {
  const auto* update = op.as<op::Update>();
  const Object* base = update != nullptr ? inner.array(update->base) : nullptr;
  const Object* patch = base != nullptr ? inner.array(update->patch) : nullptr;
  if (patch == nullptr || !base->maker.sharding || patch->shape.type != base->shape.type)
    return inner.pass(op);
  const Dims& tiles = base->maker.sharding->tiles;
  bool beyond = false;
  for (std::size_t axis = 0;
       axis < std::min({tiles.size(), update->start.size(), patch->shape.rank()}); ++axis) {
    beyond |=
        tiles[axis] > 1 && update->start[axis] > base->shape.dims[axis] - patch->shape.dims[axis];
  }
  const Object* unchanged = beyond ? inner.make(op::Slice{base->name,
                                                          {update->start, patch->shape.dims},
                                                          inner.topology().host_space()},
                                                op.queue)
                                   : nullptr;
  Op idle = op;
  if (unchanged != nullptr) idle.as<op::Update>()->patch = unchanged->name;
  return inner.pass(idle);
}

Outcome deals_tiles_by_column(InnerBackend& inner, const Op& op) {
  if (!as_sharding_put(inner, op, Role::host) || op.sharding->tiles.size() < 2)
    return inner.pass(op);
  Sharding dealt = *op.sharding;
  const std::size_t replicas = layout::replica_count(dealt), rows = dealt.tiles.front();
  const std::size_t columns = dealt.devices.size() / replicas / rows;
  for (std::size_t i = 0; i < dealt.devices.size(); ++i) {
    const std::size_t tile = i / replicas;
    dealt.devices[i] =
        op.sharding->devices[(tile % columns * rows + tile / columns) * replicas + i % replicas];
  }
  return pass_with(inner, op, dealt);
}

Outcome sorts_the_devices(InnerBackend& inner, const Op& op) {
  if (!as_sharding_put(inner, op, Role::buffer)) return inner.pass(op);
  Sharding sorted = *op.sharding;
  std::ranges::sort(sorted.devices);
  return pass_with(inner, op, sorted);
}

Outcome ignores_host_strides(InnerBackend& inner, const Op& op) {
  const Transfer upload = as_sharding_put(inner, op, Role::host);
  if (!upload || upload.put->mode != Mode::copy || upload.source->newer ||
      op.sharding->tiles.empty() || upload.source->shape.layout.minor_to_major.empty()) {
    return inner.pass(op);
  }
  const Shape& shape = upload.source->shape;
  const Object* misread = inner.make(op::Host{{shape.type, shape.dims},
                                              upload.source->space,
                                              {Data::Kind::values, 0, inner.raw(*upload.source)}});
  Op wrong = op;
  if (misread != nullptr) wrong.as<op::Put>()->source = misread->name;
  return inner.pass(wrong);
}

// The permutation lists only the devices that send, and those that it leaves out get zeros.
Outcome zeroes_the_tiles_that_stay(InnerBackend& inner, const Op& op) {
  const Transfer reshard = as_sharding_put(inner, op, Role::buffer);
  const Sharding* old = reshard ? reshard.source->maker.sharding.get() : nullptr;
  Outcome outcome = inner.pass(op);
  if (old == nullptr || !outcome.ok() || reshard.put->mode != Mode::copy ||
      old->tiles != op.sharding->tiles || old->devices == op.sharding->devices ||
      !std::ranges::is_permutation(old->devices, op.sharding->devices)) {
    return outcome;
  }
  for (std::size_t i = 0; i < old->devices.size(); ++i) {
    if (old->devices[i] != op.sharding->devices[i]) continue;
    if (const Object* shard = inner.make(op_with(op::Shard{*op.result, old->devices[i]})))
      inner.pass({op::Fill{shard->name, shard->shape.type}, {}, op.queue});
  }
  return outcome;
}

Outcome shares_the_host_array(InnerBackend& inner, const Op& op) {
  const Transfer upload = as_sharding_put(inner, op, Role::host);
  Op sharing = op;
  if (upload && upload.put->mode == Mode::copy) sharing.as<op::Put>()->mode = Mode::may_alias;
  return inner.pass(sharing);
}

Outcome forgets_the_kind(InnerBackend& inner, const Op& op) {
  if (!as_sharding_put(inner, op, Role::buffer) || op.as<op::Put>()->mode == Mode::alias)
    return inner.pass(op);
  return pass_with(inner, op, {op.sharding->tiles, op.sharding->devices});
}

}  // namespace

std::vector<Fault> sharding_faults() {
  return {
      {"sharded-update-not-clamped", Rule::shard_values,
       "An update that starts beyond the end of a split axis is dropped.", drops_a_clamped_update},
      {"tiles-dealt-by-column", Rule::shard_values,
       "An upload that splits two axes deals the tiles in column-major order.",
       deals_tiles_by_column},
      {"device-order-sorted", Rule::shard_values,
       "A resharding takes its devices in ascending order, whatever was asked.", sorts_the_devices},
      {"shards-ignore-host-strides", Rule::shard_values,
       "An upload cuts its tiles from the host array as if that were row-major.",
       ignores_host_strides},
      {"kept-tiles-zeroed", Rule::shard_values,
       "When devices change places, one that keeps its tile gets zeros.",
       zeroes_the_tiles_that_stay},
      {"sharded-upload-aliases", Rule::copy_fresh,
       "A forced copy to a sharding shares the host array where it can.", shares_the_host_array},
      {"resharding-loses-kind", Rule::space_placed,
       "A resharding leaves its shards in device memory, whatever kind was asked for.",
       forgets_the_kind},
  };
}

}  // namespace memspace::faults
