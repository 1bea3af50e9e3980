#include "model/reference/shards.h"

#include <algorithm>
#include <map>

#include "model/reference/machine.h"
#include "model/reference/traits.h"
#include "model/reference/views.h"

namespace memspace::reference {
namespace {

bool may_share_its_source(const Plan& plan, bool source_kept) {
  return plan.mode == Mode::may_alias || plan.mode == Mode::alias ||
         (source_kept && plan.sources.size() == 1);
}

// The replicas of a tile are neighbours.
template <typename Visit>
void for_each_earlier_replica(const Plan& plan, std::size_t place, const Capabilities& capabilities,
                              Visit visit) {
  const Part& part = plan.parts[place];
  for (std::size_t i = place; i-- > 0 && plan.parts[i].window == part.window;) {
    if (capabilities.can_share(plan.parts[i].space, part.space)) visit(i);
  }
}

void add_ways_to_take(std::vector<Way>& ways, const Plan& plan, const Choice& choice,
                      const Ledger& ledger, const Capabilities& capabilities) {
  const Part& part = plan.parts[choice.parts.size()];
  const Entry& donor = *plan.source().array;
  for_each_buffer(donor, [&](const Entry& buffer) {
    const auto took_it = [&](const Shard& made) { return made.buffer->hold == buffer.hold; };
    if (!capabilities.can_share(buffer.space, part.space) || !buffer.uses_storage() ||
        has_other_holders(donor, buffer, ledger) || std::ranges::any_of(choice.parts, took_it)) {
      return;
    }
    if (plan.result()->layout_open && buffer.shape.type == part.shape.type &&
        buffer.shape.dims == part.shape.dims) {
      ways.push_back({buffer.shape, Sharing::taken, &buffer});
    } else if (equivalent(buffer.shape, part.shape) ||
               (!has(buffer.traits, Feature::strided) &&
                byte_size(buffer.shape) == byte_size(part.shape))) {
      ways.push_back({part.shape, Sharing::taken, &buffer});
    }
  });
}

}  // namespace

std::optional<Window> intersection(const Window& a, const Window& b) {
  Window both = a;
  for (std::size_t axis = 0; axis < a.size.size(); ++axis) {
    both.start[axis] = std::max(a.start[axis], b.start[axis]);
    both.size[axis] =
        std::min(a.start[axis] + a.size[axis], b.start[axis] + b.size[axis]) - both.start[axis];
    if (both.size[axis] <= 0) return std::nullopt;
  }
  return both;
}

std::vector<Shard> shards_of(const Entry& array) {
  if (array.shards) return array.shards->all;
  return {{.window = {Dims(array.shape.rank(), 0), array.shape.dims}, .buffer = &array}};
}

std::pair<Region, std::vector<std::int64_t>> overlap_of(const Region& region, const Shard& shard) {
  const Dims zeros(region.dims().size(), 0);
  const Window outer = region.window.value_or(Window{zeros, region.dims()});
  std::optional<Window> both = intersection(outer, shard.window);
  if (!both) return {{shard.buffer, Window{zeros, zeros}}, {}};
  std::vector<std::int64_t> places;
  Dims index = zeros;
  do {
    std::int64_t place = 0;
    for (std::size_t axis = 0; axis < index.size(); ++axis)
      place = place * outer.size[axis] + (both->start[axis] + index[axis] - outer.start[axis]);
    places.push_back(place);
  } while (next_index(index, both->size));
  for (std::size_t axis = 0; axis < zeros.size(); ++axis)
    both->start[axis] -= shard.window.start[axis];
  return {Region{shard.buffer, both}, std::move(places)};
}

bool has_other_holders(const Entry& array, const Entry& shard, const Ledger& ledger) {
  int own = 0;
  for_each_buffer(array, [&](const Entry& buffer) {
    own += buffer.storage == shard.storage && buffer.uses_storage() ? 1 : 0;
  });
  return ledger.storage(shard.storage).users > own;
}

std::vector<Way> ways_to_share(const Plan& plan, const Part& part,
                               const Capabilities& capabilities) {
  const Entry& source = *plan.source().array;
  std::vector<Way> ways;
  if (source.shape.type != part.shape.type || is_lazy(source.traits) || is_encoded(source.traits))
    return ways;
  const auto consider = [&](const Entry& buffer, const Window& window) {
    if (!capabilities.can_share(buffer.space, part.space) ||
        intersection(window, part.window) != part.window) {
      return;
    }
    Viewed viewed{buffer.shape};
    if (window != part.window) {
      if (!is_plain(buffer.shape)) return;
      op::Select select{part.window.start, part.window.size, Dims(window.size.size(), 1)};
      for (std::size_t axis = 0; axis < window.size.size(); ++axis)
        select.start[axis] -= window.start[axis];
      viewed = std::get<Viewed>(view_of(buffer.shape, select));
    }
    if (plan.result()->layout_open || equivalent(viewed.shape, part.shape))
      ways.push_back({std::move(viewed.shape), Sharing::shared, &buffer, viewed.offset});
  };
  if (!source.shards) {
    consider(source, shards_of(source).front().window);
    return ways;
  }
  for (const Shard& shard : source.shards->all) consider(*shard.buffer, shard.window);
  return ways;
}

std::vector<Way> ways_to_make(const Plan& plan, const Choice& choice, const Ledger& ledger,
                              const Capabilities& capabilities) {
  const std::size_t place = choice.parts.size();
  const Part& part = plan.parts[place];
  if (plan.action == Action::view) {
    const Entry* buffer = plan.sources[place].array;
    return {{buffer->shape, Sharing::shared, buffer}};
  }
  if (element_count(part.shape.dims) == 0) return {{part.shape}};
  std::vector<Way> ways;
  if (may_share_its_source(plan, choice.source_kept))
    ways = ways_to_share(plan, part, capabilities);
  if (plan.mode == Mode::alias) return ways;
  for_each_earlier_replica(plan, place, capabilities, [&](std::size_t i) {
    ways.push_back({choice.parts[i].buffer->shape, Sharing::shared, choice.parts[i].buffer});
  });
  ways.push_back({part.shape});
  if (plan.mode == Mode::donate && !choice.source_kept)
    add_ways_to_take(ways, plan, choice, ledger, capabilities);
  return ways;
}

Plan plan_of_part(const Plan& plan, const Part& part, const Way& way) {
  Plan own{plan.action, plan.mode};
  own.features = plan.features;
  if (way.source != nullptr) {
    own.sources.push_back({way.source});
  } else {
    own.sources = plan.sources;
  }
  const bool shared = way.sharing == Sharing::shared;
  own.results.push_back(
      {.shape = way.shape,
       .space = part.space,
       .layout_open = way.source == nullptr && plan.result()->layout_open,
       .may_be_fresh = !shared || (plan.action != Action::view && plan.mode != Mode::alias),
       .may_share = shared,
       .may_take = way.sharing == Sharing::taken,
       .offset = way.offset,
       .traits = shared ? inherited_from(way.source->traits) : Features{}});
  return own;
}

bool Machine::parts_exceed_capacity(const Plan& plan) const {
  if (plan.action == Action::view) return false;
  std::map<SpaceId, std::uint64_t> asked;  // by memory
  for (std::size_t i = 0; i < plan.parts.size(); ++i) {
    const Part& part = plan.parts[i];
    bool shares =
        may_share_its_source(plan, false) && !ways_to_share(plan, part, capabilities_).empty();
    for_each_earlier_replica(plan, i, capabilities_, [&](std::size_t) { shares = true; });
    std::uint64_t& bytes = asked[topology_.memory_of(part.space)];
    if (!shares && __builtin_add_overflow(bytes, byte_size(part.shape), &bytes)) return true;
  }
  return std::ranges::any_of(
      asked, [&](const auto& memory) { return exceeds_capacity(memory.first, memory.second); });
}

void Machine::bind_part(const Op& op, const Plan& plan, const Way& way, const Shape& shape,
                        std::optional<std::uint64_t> address, StepIndex step, Choice& choice) {
  const Part& part = plan.parts[choice.parts.size()];
  const Entry& buffer =
      bind_array(op, plan_of_part(plan, part, way), {&shape, way.sharing, address}, step,
                 op.sharding ? std::optional{part.device} : std::nullopt);
  choice.parts.push_back({part.device, part.window, &buffer, way.sharing != Sharing::shared});
}

const Entry& Machine::bind_whole(const Op& op, const Plan& plan, const Choice& choice,
                                 StepIndex step) {
  Choice all = choice;
  while (all.parts.size() < plan.parts.size()) {
    const Way way = ways_to_make(plan, all, ledger_, capabilities_).front();
    bind_part(op, plan, way, way.shape, choice.address, step, all);
  }
  if (!op.sharding) return *all.parts.front().buffer;

  const Result& result = *plan.result();
  Entry whole{.name = *op.result,
              .made_at = step,
              .shape = {result.shape.type, result.shape.dims},
              .space = result.space,
              .storage = ledger_.add(Storage{.space = result.space, .made_at = step}),
              .hold = ledger_.add(Hold{.space = result.space})};
  for (const Shard& shard : all.parts) whole.traits |= shard.buffer->traits;
  whole.traits.reset(index_of(Feature::empty));
  whole.traits |= traits_of(whole.shape);
  whole.shards = std::make_shared<Shards>(Shards{op.sharding, std::move(all.parts)});
  return ledger_.bind(std::move(whole));
}

}  // namespace memspace::reference
