#include "model/simulate/shards.h"

#include <algorithm>

#include "model/layout/sharding.h"
#include "model/reference/shards.h"
#include "model/simulate/traffic.h"
#include "topology/distance.h"

namespace memspace::simulate {
namespace {

using reference::Entry;
using reference::Part;
using reference::Shard;

Window shifted(Window window, const Dims& by, int sign) {
  for (std::size_t axis = 0; axis < by.size(); ++axis) window.start[axis] += sign * by[axis];
  return window;
}

// An operand, and the place in the result's coordinates at which it starts.
class Supply {
 public:
  Supply(const Entry& array, const Dims& start, int sign)
      : shards_{shards_of(array)},
        replicas_{array.shards ? layout::replica_count(*array.shards->sharding) : 1},
        sent_(shards_.size()) {
    for (Shard& shard : shards_) shard.window = shifted(shard.window, start, sign);
  }

  void deliver(const Part& part, const Topology& topology, Transfers& transfers) {
    const Entry target{.shape = part.shape};
    for (std::size_t first = 0; first < shards_.size(); first += replicas_) {
      const auto both = reference::intersection(shards_[first].window, part.window);
      if (!both) continue;
      const Traffic traffic =
          traffic_of_copy({shards_[first].buffer, shifted(*both, shards_[first].window.start, -1)},
                          reference::Region{&target, shifted(*both, part.window.start, -1)});
      transfers.push_back(
          {&nearest(first, part.space, traffic.bytes, topology), traffic.bytes, traffic.rows});
    }
  }

 private:
  // Replicas that are as near as each other take turns.
  const topo::Path& nearest(std::size_t first, SpaceId to, std::uint64_t bytes,
                            const Topology& topology) {
    std::size_t best = first;
    std::optional<std::pair<topo::Distance, std::size_t>> least;
    for (std::size_t i = first; replicas_ > 1 && i < first + replicas_; ++i) {
      const std::pair cost{topo::distance(topology, shards_[i].buffer->space, to, bytes), sent_[i]};
      if (!least || cost < *least) std::tie(least, best) = std::pair{cost, i};
    }
    ++sent_[best];
    return topology.graph().router->fastest(shards_[best].buffer->space, to, bytes);
  }

  std::vector<Shard> shards_;
  std::size_t replicas_;
  std::vector<std::size_t> sent_;
};

// The donor's shard that already is the part.
const Entry* donated_for(const Part& part, const reference::Plan& plan,
                         const reference::Ledger& ledger, const Capabilities& capabilities) {
  for (const reference::Way& way : ways_to_share(plan, part, capabilities)) {
    if (way.source->shape.dims == part.shape.dims &&
        !has_other_holders(*plan.source().array, *way.source, ledger))
      return way.source;
  }
  return nullptr;
}

}  // namespace

std::vector<Origin> origins_of(const reference::Plan& plan, const reference::Ledger& ledger,
                               const Topology& topology, const Capabilities& capabilities,
                               Transfers& transfers) {
  std::vector<Origin> origins;
  if (plan.action == reference::Action::view) {
    for (const reference::Region& buffer : plan.sources)
      origins.push_back({.buffer = buffer.array, .shape = buffer.array->shape});
    return origins;
  }
  std::optional<Supply> source, patch;
  if (const reference::Region& first = plan.source())
    source.emplace(*first.array, first.window ? first.window->start : Dims{}, -1);
  if (plan.sources.size() > 1) patch.emplace(*plan.sources.back().array, plan.patch_start, 1);

  for (const Part& part : plan.parts) {
    const std::size_t place = origins.size();
    Origin& origin = origins.emplace_back(Origin{.shape = part.shape});
    if (plan.mode == Mode::may_alias || plan.mode == Mode::alias) {
      if (const auto ways = ways_to_share(plan, part, capabilities); !ways.empty()) {
        origin = {ways.front().source, {}, ways.front().shape, ways.front().offset};
        continue;
      }
    }
    for (std::size_t i = place;
         !origin.replica && i-- > 0 && plan.parts[i].window == part.window;) {
      if (capabilities.can_share(plan.parts[i].space, part.space))
        origin = {nullptr, i, origins[i].shape};
    }
    if (origin.replica) continue;
    if (plan.mode == Mode::donate) origin.buffer = donated_for(part, plan, ledger, capabilities);
    if (origin.buffer != nullptr) {
      origin.shape = origin.buffer->shape;
    } else if (source) {
      source->deliver(part, topology, transfers);
    }
    if (patch) patch->deliver(part, topology, transfers);
  }
  return origins;
}

void add_download(const Entry& array, const Topology& topology, Transfers& transfers) {
  const Window all{Dims(array.shape.rank(), 0), array.shape.dims};
  Supply{array, {}, 1}.deliver({{}, all, array.shape, topology.host_space()}, topology, transfers);
}

}  // namespace memspace::simulate
