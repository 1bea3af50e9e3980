#include "backends/runtime/shards.h"

#include <algorithm>
#include <set>
#include <span>

#include "backends/runtime/geometry.h"
#include "topology/distance.h"

namespace memspace::runtime {
namespace {

void check_sharding(const Sharding& sharding, std::size_t rank, const Topology& topology) {
  require(sharding.tiles.empty() || sharding.tiles.size() == rank,
          "the sharding's rank is not the array's");
  std::size_t left = sharding.devices.size();
  for (const std::int64_t count : sharding.tiles) {
    require(count > 0 && left % count == 0, "the tiles do not each have as many devices");
    left /= count;
  }
  std::set<DeviceId> seen;
  for (const DeviceId device : sharding.devices) {
    require(index_of(device) < topology.devices().size(), "the topology has no such device");
    require(seen.insert(device).second, "a device comes twice in the sharding");
  }
  require(left > 0, "the sharding has no devices");
}

// The start and the extents of each tile, in row-major order.
std::vector<Window> tiles_of(const Dims& counts, const Dims& dims) {
  std::vector<Window> tiles{{Dims(dims.size(), 0), dims}};
  for (std::size_t axis = 0; axis < counts.size(); ++axis) {
    const std::int64_t longest = dims[axis] == 0 ? 0 : (dims[axis] - 1) / counts[axis] + 1;
    std::vector<Window> finer;
    for (Window tile : tiles) {
      for (std::int64_t i = 0; i < counts[axis]; ++i) {
        tile.size[axis] = std::min(longest, dims[axis] - tile.start[axis]);
        finer.push_back(tile);
        tile.start[axis] += tile.size[axis];
      }
    }
    tiles = std::move(finer);
  }
  return tiles;
}

}  // namespace

Sharded pieces_of(State& s, Name name) {
  if (const auto* sharded = s.find_as<Sharded>(name)) return *sharded;
  const Array& array = s.array(name);
  return {array.shape.type, array.shape.dims, {{{}, Dims(array.shape.rank(), 0), array}}};
}

void touch(State& s, const Sharded& array, bool writes) {
  for (const Sharded::Piece& piece : array.pieces) s.job.touch(piece.array, writes);
}

bool is_same_tile(const Sharded::Piece& a, const Sharded::Piece& b) {
  return a.start == b.start && a.array.shape.dims == b.array.shape.dims;
}

Sharded operand(State& s, Name name) {
  Sharded array = pieces_of(s, name);
  touch(s, array, false);
  return array;
}

Shape shape_of(State& s, Name name) {
  const Sharded array = pieces_of(s, name);
  return {array.type, array.dims};
}

void check_donor(State& s, Name name) {
  const auto* array = s.find_as<Array>(name);
  require(array == nullptr || !array->host, "a host array cannot be donated");
}

Sharded outline_pieces(const State& s, Type type, const Dims& dims, const Place& place) {
  check_shape({type, dims});
  if (s.sharding == nullptr) {
    const auto* device = std::get_if<DeviceId>(&place);
    const Array array{{type, dims}, nullptr, s.space_at(place)};
    return {type, dims, {{device != nullptr ? *device : DeviceId{}, Dims(dims.size(), 0), array}}};
  }
  check_sharding(*s.sharding, dims.size(), s.topology);
  const std::vector<Window> tiles = tiles_of(s.sharding->tiles, dims);
  Sharded whole{type, dims, {}, s.sharding->devices.size() / tiles.size(), true};
  for (const DeviceId device : s.sharding->devices) {
    const auto space = space_of(device, s.sharding->kind, s.topology);
    require(space.has_value(), "a device addresses no space of that kind");
    const Window& tile = tiles[whole.pieces.size() / whole.replicas];
    whole.pieces.push_back({device, tile.start, {{type, tile.size}, nullptr, space.value()}});
  }
  return whole;
}

const Sharded::Piece& nearest_replica(State& s, const Sharded& array, std::size_t first,
                                      SpaceId to) {
  if (array.replicas == 1) return array.pieces[first];
  const auto replicas = std::span{array.pieces}.subspan(first, array.replicas);
  return *std::ranges::min_element(replicas, {}, [&](const Sharded::Piece& piece) {
    return topo::distance(s.topology, piece.array.home(), to);
  });
}

void bring(State& s, const Sharded& source, const Dims& start, const Array& target) {
  for (std::size_t first = 0; first < source.pieces.size(); first += source.replicas) {
    const Sharded::Piece& tile = source.pieces[first];
    Dims from, to, size;
    for (std::size_t axis = 0; axis < start.size(); ++axis) {
      const std::int64_t ahead = tile.start[axis] - start[axis];
      from.push_back(std::max<std::int64_t>(-ahead, 0));
      to.push_back(std::max<std::int64_t>(ahead, 0));
      size.push_back(std::max<std::int64_t>(
          std::min(tile.array.shape.dims[axis] - from.back(), target.shape.dims[axis] - to.back()),
          0));
    }
    if (is_empty(size)) continue;
    s.job.copy({nearest_replica(s, source, first, target.home()).array, from}, {target, to}, size);
  }
}

void describe_sharded(const State& s, const Sharded& array, Outcome& outcome) {
  for (const Sharded::Piece& piece : array.pieces) {
    s.describe(piece.array, outcome);
    outcome.shards.push_back({piece.device, piece.start, outcome.description});
  }
  outcome.description = Description{{array.type, array.dims}};
}

void deliver(State& s, Sharded&& made, Outcome& outcome) {
  if (!made.has_sharding) return s.deliver(std::move(made.pieces.front().array), outcome);
  touch(s, made, true);
  s.job.commit();
  describe_sharded(s, made, outcome);
  s.names.insert_or_assign(s.result, std::move(made));
}

}  // namespace memspace::runtime
