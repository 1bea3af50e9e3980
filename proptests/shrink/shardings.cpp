// Edits that leave shardings fewer devices, fewer tiles, or none.
#include <algorithm>

#include "model/layout/sharding.h"
#include "model/ops/spec.h"
#include "proptests/shrink/edits.h"

namespace memspace::shrinking {
namespace {

// With the first `kept` tiles along an axis. The one after the last counts the replicas.
Sharding narrowed(const Sharding& sharding, std::size_t axis, std::int64_t kept) {
  Dims counts = sharding.tiles;
  counts.push_back(static_cast<std::int64_t>(layout::replica_count(sharding)));
  const std::int64_t run =
      element_count({counts.begin() + static_cast<int>(axis) + 1, counts.end()});
  Sharding fewer{sharding.tiles, {}, sharding.kind};
  for (std::int64_t i = 0; i < std::ssize(sharding.devices); ++i) {
    if (i / run % counts[axis] < kept) fewer.devices.push_back(sharding.devices[i]);
  }
  if (axis < fewer.tiles.size()) fewer.tiles[axis] = std::min(kept, counts[axis]);
  if (element_count(fewer.tiles) == 1) fewer.tiles.clear();
  return fewer;
}

std::vector<Sharding> simpler_than(const Sharding& sharding, const Topology& topology) {
  std::vector<Sharding> all;
  for (const std::int64_t kept : {1, 2, 3}) {
    for (std::size_t axis = 0; axis <= sharding.tiles.size(); ++axis)
      all.push_back(narrowed(sharding, axis, kept));
  }
  all.push_back({{}, sharding.devices, sharding.kind});
  all.push_back({sharding.tiles, sharding.devices});
  std::ranges::sort(all.emplace_back(sharding).devices);
  std::vector<DeviceId> first = layout::Numbering{topology}.devices;
  first.resize(sharding.devices.size());
  all.push_back({sharding.tiles, first, sharding.kind});
  std::erase(all, sharding);
  return all;
}

void unshard(Op& op, const Topology& topology) {
  if (op.sharding && spec_of(op.kind()).shards == OpSpec::Shards::optional)
    remove_sharding(op, topology);
}

}  // namespace

void drop_axis_of_shardings(Program& program, std::size_t rank, std::size_t axis) {
  for (Step& step : program.steps) {
    if (!step.op.sharding || step.op.sharding->tiles.size() != rank) continue;
    Sharding sharding = narrowed(*step.op.sharding, axis, 1);
    if (!sharding.tiles.empty())
      sharding.tiles.erase(sharding.tiles.begin() + static_cast<int>(axis));
    step.op.sharding = std::make_shared<Sharding>(std::move(sharding));
  }
}

void add_sharding_edits(const Program& program, Edits& edits) {
  for (std::size_t index = 0; index < program.steps.size(); ++index) {
    const std::shared_ptr<const Sharding> old = program.steps[index].op.sharding;
    if (!old) continue;
    // In every op that has it, since they may have to agree, and then in this one alone.
    for (const bool everywhere : {true, false}) {
      const auto edit = [&](const auto& change) {
        edits.emplace_back([=](Program& p) {
          for (std::size_t i = 0; i < p.steps.size(); ++i) {
            Op& op = p.steps[i].op;
            if (i == index || (everywhere && op.sharding && *op.sharding == *old))
              change(op, p.topology);
          }
        });
      };
      edit(unshard);
      for (const Sharding& simpler : simpler_than(*old, program.topology)) {
        edit([shared = std::make_shared<Sharding>(simpler)](Op& op, const Topology&) {
          op.sharding = shared;
        });
      }
    }
  }
}

}  // namespace memspace::shrinking
