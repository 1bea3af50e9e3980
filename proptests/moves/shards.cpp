// Shardings for what other ops make, and the ops that name a shard or assemble an array.
#include <algorithm>

#include "model/layout/sharding.h"
#include "model/reference/traits.h"
#include "proptests/moves/parts.h"
#include "topology/support/lists.h"

namespace memspace::generating {
namespace {

// Of the ops that could have a sharding, by whether their first operand has one.
constexpr double newly_sharded = 0.7, still_sharded = 0.88;
constexpr double sharding_kept = 0.35, tiles_kept = 0.3, replicated = 0.15, replica_factor = 0.2;
constexpr double reordered_devices = 0.3, fewer_devices = 0.2, another_kind = 0.3;
constexpr double shard_written = 0.4, from_its_own_shards = 0.5;

std::vector<DeviceId> draw_holders(ProgramBuilder& b, const Sharding* like) {
  const Few<DeviceId>& mesh = b.profile.mesh;
  std::vector<DeviceId> devices{mesh.begin(), mesh.end()};
  if (like != nullptr && b.coin()) devices = like->devices;
  if (b.chance(Feature::other_devices, reordered_devices)) {
    // Each order is a compilation of its own.
    if (b.profile.few_meshes || b.coin()) {
      std::reverse(devices.begin() + b.dice.below(2), devices.end());
    } else {
      b.dice.shuffle(devices);
    }
  }
  if (devices.size() > 1 && b.chance(Feature::other_devices, fewer_devices)) {
    const std::size_t kept =
        b.profile.few_meshes ? devices.size() / 2 : 1 + b.dice.below(devices.size() - 1);
    if (b.coin())
      std::rotate(devices.begin(), devices.end() - static_cast<int>(kept), devices.end());
    devices.resize(kept);
  }
  return devices;
}

// Each prime factor of the count splits some axis, or else makes replicas.
Dims draw_tiles(ProgramBuilder& b, const Dims& dims, std::int64_t count) {
  if (dims.empty() || b.chance(replicated)) return {};
  Dims tiles(dims.size(), 1);
  for (std::int64_t factor = 2; count > 1;) {
    if (count % factor != 0) {
      ++factor;
      continue;
    }
    count /= factor;
    const std::size_t axis = b.dice.below(dims.size());
    const bool fits =
        b.profile.uses(Feature::uneven_shards) || dims[axis] % (tiles[axis] * factor) == 0;
    if (fits && !b.chance(replica_factor)) tiles[axis] *= factor;
  }
  return element_count(tiles) > 1 ? tiles : Dims{};
}

std::shared_ptr<const Sharding> draw_sharding(ProgramBuilder& b, const Dims& dims,
                                              const Sharding* like, bool any_kind) {
  const bool tiles_fit = like != nullptr &&
                         (like->tiles.empty() || like->tiles.size() == dims.size()) &&
                         (b.profile.uses(Feature::uneven_shards) || layout::is_even(*like, dims));
  Sharding sharding;
  if (tiles_fit && b.chance(sharding_kept)) {
    sharding = *like;
  } else {
    sharding.devices = draw_holders(b, like);
    const bool keeps =
        tiles_fit && like->devices.size() == sharding.devices.size() && b.chance(tiles_kept);
    sharding.tiles = keeps ? like->tiles : draw_tiles(b, dims, std::ssize(sharding.devices));
  }
  if (b.chance(Feature::other_kinds, another_kind))
    sharding.kind = b.topology().space(b.dice.pick(b.profile.spaces)).kind;
  const auto has_the_kind = [&](DeviceId device) {
    return space_of(device, sharding.kind, b.topology()).has_value();
  };
  if (!any_kind || !std::ranges::all_of(sharding.devices, has_the_kind))
    sharding.kind = SpaceKind::device;
  return std::make_shared<Sharding>(std::move(sharding));
}

const Entry* some_sharded_array(ProgramBuilder& b) {
  return b.recent([&](const Entry& entry) { return entry.shards && b.is_small(entry); });
}

void add_shard(ProgramBuilder& b) {
  const Entry* array = some_sharded_array(b);
  if (array == nullptr) return;
  const Entry* shard = b.propose(shard_of(b, *array));
  if (shard != nullptr && b.chance(shard_written)) overwrite(b, *shard);
  disturb_source(b, *array);
}

void invalidate_shard(ProgramBuilder& b, Op& op) {
  op.as<op::Shard>()->device = DeviceId(b.dice.below(b.topology().devices().size()));
}

// The buffers of an old array, or new ones with the same values for each replica.
std::vector<Name> buffers_for(ProgramBuilder& b, const Shape& shape, const Sharding& sharding,
                              const Entry* old) {
  std::vector<Name> buffers;
  const Entry* values = nullptr;
  for (const DeviceId device : sharding.devices) {
    const Entry* buffer = nullptr;
    if (old != nullptr) {
      b.add(op_with(op::Shard{old->name, device}), &buffer);
    } else {
      if (buffers.size() % layout::replica_count(sharding) == 0) {
        values = new_host_array(b, shape.type,
                                layout::window_of(sharding, shape.dims, buffers.size()).size);
      }
      if (values == nullptr) return {};
      const SpaceId space = *space_of(device, sharding.kind, b.topology());
      b.add(put_in(space, *values, b.coin() ? Mode::may_alias : Mode::copy), &buffer) ||
          b.add(put_in(space, *values), &buffer);
    }
    if (buffer == nullptr) return {};
    buffers.push_back(buffer->name);
  }
  return buffers;
}

void add_assemble(ProgramBuilder& b) {
  if (b.profile.mesh.empty()) return;
  const Entry* old = b.chance(from_its_own_shards) ? some_sharded_array(b) : nullptr;
  const Shape shape = old != nullptr
                          ? old->shape
                          : Shape{b.dice.pick(b.profile.types), b.dice.pick(b.profile.shapes)};
  auto sharding = std::make_shared<Sharding>(
      old != nullptr ? *old->shards->sharding : *draw_sharding(b, shape.dims, nullptr, true));
  // Even tiles fit in each other's places.
  if (old != nullptr && layout::is_even(*sharding, shape.dims) && b.coin())
    std::ranges::reverse(sharding->devices);
  const std::vector<Name> buffers = buffers_for(b, shape, *sharding, old);
  if (buffers.empty()) return;
  Op op = op_with(op::Assemble{shape, buffers});
  op.sharding = sharding;
  b.propose(op);
  disturb_source(b, b.entry(b.dice.pick(buffers)));
}

void invalidate_assemble(ProgramBuilder& b, Op& op) {
  auto& [shape, buffers] = *op.as<op::Assemble>();
  if (shape.rank() > 0 && b.coin()) {
    ++shape.dims[b.dice.below(shape.rank())];
  } else if (b.coin()) {
    std::rotate(buffers.begin(), buffers.begin() + 1, buffers.end());
  } else {
    buffers.pop_back();
  }
}

}  // namespace

Op shard_of(ProgramBuilder& b, const Entry& array) {
  return op_with(op::Shard{array.name, b.dice.pick(array.shards->all).device});
}

Op distributed(ProgramBuilder& b, Op op) {
  if (b.profile.mesh.empty() || op.sharding ||
      spec_of(op.kind()).shards != OpSpec::Shards::optional) {
    return op;
  }
  const Entry* source = nullptr;
  for_each_operand(op, [&](Name name) {
    if (source == nullptr && b.entry(name).is_array()) source = &b.entry(name);
  });
  const Sharding* like =
      source != nullptr && source->shards ? source->shards->sharding.get() : nullptr;
  Shape shape = source != nullptr ? source->shape : Shape{};
  bool has_positions = false;
  for_each_field(op, [&](const Field& field, auto value) {
    outline(shape, field, value);
    if constexpr (std::is_same_v<decltype(value), std::optional<Name>*>)
      has_positions |= field.kind == Field::Kind::positions && value->has_value();
  });
  // What they select is never sharded, and need not have the rank of the outline.
  if (has_positions) return op;
  // A buffer that is sized to fill one space would be far too large in each of the others.
  if (like == nullptr && !(size_fits(shape) && byte_size(shape) <= reference::huge_bytes))
    return op;
  if (b.chance(like != nullptr ? still_sharded : newly_sharded)) {
    op.sharding =
        draw_sharding(b, shape.dims, like, spec_of(op.kind()).action != reference::Action::compute);
  }
  if (like == nullptr && !op.sharding) return op;
  visit_op(op, [&](auto& body) {
    if constexpr (requires { body.relayout; }) body.relayout = true;
    if constexpr (requires { body.place.reset(); }) {
      if (!body.place && !op.sharding) body.place = some_place(b);
    }
  });
  return op;
}

void add_sharded_upload(ProgramBuilder& b) {
  if (b.profile.mesh.empty()) return;
  const Dims& dims = b.dice.pick(b.profile.shapes);
  const Entry* values = new_host_array(b, b.dice.pick(b.profile.types), dims);
  if (values == nullptr) return;
  // Nothing runs on an array that has shown a failure, so this is by the freest request.
  Op put = put_in({}, *values, Mode::may_alias);
  put.sharding = draw_sharding(b, dims, nullptr, true);
  if (!b.add(put)) b.propose(put_in(some_place(b), *values));
}

Move move_for(Of<op::Shard>) {
  return {.add = add_shard, .invalidate = invalidate_shard, .sharded_weight = 5};
}

Move move_for(Of<op::Assemble>) {
  return {.add = add_assemble,
          .invalidate = invalidate_assemble,
          .matches_shapes = true,
          .sharded_weight = 3};
}

}  // namespace memspace::generating
