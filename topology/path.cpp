#include "topology/path.h"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <limits>

#include "topology/support/lists.h"

namespace memspace::topo {
namespace {

// Resources are numbered: one for each node, then three for each link.
enum class LinkPart : std::uint8_t { forwards, backwards, both_ways };

ResourceId link_resource(const Topology::Graph& graph, std::uint32_t link, LinkPart part) {
  return static_cast<ResourceId>(graph.description.node_count() + std::size_t{3} * link +
                                 index_of(part));
}

std::pair<const Link&, LinkPart> link_part(const Topology::Graph& graph, ResourceId resource) {
  const std::size_t number = index_of(resource) - graph.description.node_count();
  return {graph.links[number / 3], static_cast<LinkPart>(number % 3)};
}

ResourceId direction_of(const Topology::Graph& graph, const Hop& hop) {
  return link_resource(graph, hop.link, hop.backwards ? LinkPart::backwards : LinkPart::forwards);
}

NodeId end_of(const Topology::Graph& graph, const Hop& hop) {
  const Link& link = graph.links[hop.link];
  return hop.backwards ? link.from : link.to;
}

using Loads = boost::container::small_vector<Use, 48>;

// Leaves one entry for each resource, in order.
void add_up(Loads& loads) {
  std::ranges::sort(loads, {}, &Use::resource);
  std::size_t kept = 0;
  for (const Use& use : loads) {
    if (kept > 0 && loads[kept - 1].resource == use.resource) {
      loads[kept - 1].accesses += use.accesses;
      loads[kept - 1].times += use.times;
    } else {
      loads[kept++] = use;
    }
  }
  loads.resize(kept);
}

Loads loads_of(const Topology::Graph& graph, const Leg& leg, const Stripes& stripes) {
  Loads loads;
  const auto access = [&](std::optional<SpaceId> id, auto rate_of) {
    for (; id; id = graph.description.space(*id).backed_by) {
      const Space& space = graph.description.space(*id);
      if (const auto rate = rate_of(space))
        loads.push_back({static_cast<ResourceId>(*id), 1, read_rate(space).value() / *rate});
    }
  };
  access(leg.from, read_rate);
  access(leg.to, write_rate);
  const auto cross = [&](const Hop& hop, double share) {
    const Link& link = graph.links[hop.link];
    if (link.bandwidth) loads.push_back({direction_of(graph, hop), 0, share});
    if (link.both_ways)
      loads.push_back({link_resource(graph, hop.link, LinkPart::both_ways), 0, share});
    const NodeId next = end_of(graph, hop);
    if (!graph.description.is_space(next) && graph.description.switch_at(next).bandwidth)
      loads.push_back({static_cast<ResourceId>(next), 0, share});
  };
  for (const auto& [hop, share] : stripes.shares) cross(hop, share);
  if (stripes.shares.empty()) {
    for (const Hop& hop : leg.hops) cross(hop, 1);
  }
  add_up(loads);
  return loads;
}

// A rate in bytes a second, and what sets it.
using Limit = std::pair<double, ResourceId>;
constexpr Limit no_limit{std::numeric_limits<double>::infinity(), {}};

Limit pageable_limit(const Topology::Graph& graph, const Leg& leg) {
  const Space& from = graph.description.space(leg.from);
  const Space& to = graph.description.space(leg.to);
  if (from.kind == to.kind) return no_limit;
  if (from.pageable_upload) return {*from.pageable_upload, static_cast<ResourceId>(leg.from)};
  if (to.pageable_download) return {*to.pageable_download, static_cast<ResourceId>(leg.to)};
  return no_limit;
}

// A leg needs the speed of each of its links or, within one memory, of that memory.
std::optional<ResourceId> first_unknown(const Topology::Graph& graph, const Leg& leg) {
  const auto memory = static_cast<ResourceId>(graph.memory[index_of(leg.from)]);
  if (leg.hops.empty() && !bandwidth_of(graph, memory)) return memory;
  for (const Hop& hop : leg.hops) {
    if (!graph.links[hop.link].bandwidth) return direction_of(graph, hop);
  }
  return std::nullopt;
}

Limit narrowest(const Topology::Graph& graph, const Loads& loads, Limit least) {
  for (const Use& use : loads)
    least = std::min(least, {bandwidth_of(graph, use.resource).value() / use.times, use.resource});
  return least;
}

}  // namespace

std::size_t resource_count(const Topology::Graph& graph) {
  return graph.description.node_count() + 3 * graph.links.size();
}

bool is_link(const Topology::Graph& graph, ResourceId resource) {
  return index_of(resource) >= graph.description.node_count();
}

std::optional<double> bandwidth_of(const Topology::Graph& graph, ResourceId resource) {
  const auto& spaces = graph.description.spaces;
  if (index_of(resource) < spaces.size()) return read_rate(spaces[index_of(resource)]);
  if (!is_link(graph, resource))
    return graph.description.switch_at(static_cast<NodeId>(resource)).bandwidth;
  const auto [link, part] = link_part(graph, resource);
  return part == LinkPart::both_ways ? link.both_ways : link.bandwidth;
}

std::pair<NodeId, NodeId> ends_of(const Topology::Graph& graph, ResourceId resource) {
  if (!is_link(graph, resource))
    return {static_cast<NodeId>(resource), static_cast<NodeId>(resource)};
  const auto [link, part] = link_part(graph, resource);
  return part == LinkPart::backwards ? std::pair{link.to, link.from}
                                     : std::pair{link.from, link.to};
}

std::string name_of(const Topology::Graph& graph, ResourceId resource) {
  const auto [from, to] = ends_of(graph, resource);
  const std::string& first = graph.description.name_of(from);
  if (!is_link(graph, resource)) return first;
  const bool both_ways = link_part(graph, resource).second == LinkPart::both_ways;
  return first + (both_ways ? " <-> " : " -> ") + graph.description.name_of(to);
}

Path::Path(const Topology::Graph& graph, std::vector<Leg> chain, std::span<const Stripes> stripes)
    : legs{std::move(chain)} {
  Loads loads;
  Limit cap = no_limit;
  bool known = true;
  double through_each_leg = 0;  // seconds a byte, one leg after the other
  const Stripes unsplit;
  for (std::size_t i = 0; i < legs.size(); ++i) {
    const Leg& leg = legs[i];
    const Stripes& split = stripes.empty() ? unsplit : stripes[i];
    routes = std::max(routes, split.routes);
    known = known && !first_unknown(graph, leg);
    const Space& from = graph.description.space(leg.from);
    const Space& to = graph.description.space(leg.to);
    latency += std::max(from.copy_overhead, to.copy_overhead);
    row_overhead = std::max({row_overhead, from.row_overhead, to.row_overhead});
    for (const Hop& hop : leg.hops) latency += graph.links[hop.link].latency;
    const Loads alone = loads_of(graph, leg, split);
    const Limit pageable = pageable_limit(graph, leg);
    cap = std::min(cap, pageable);
    through_each_leg += 1 / narrowest(graph, alone, pageable).first;
    loads.insert(loads.end(), alone.begin(), alone.end());
  }
  if (legs.size() > 1) add_up(loads);
  uses.assign(loads.begin(), loads.end());
  if (cap != no_limit) pageable_cap = cap.first;
  if (!known) return;
  const auto [least, resource] = narrowest(graph, loads, cap);
  rate = least;
  bottleneck = resource;
  fill_per_byte = std::max(0.0, through_each_leg - 1 / least);
}

double Path::lead_time(std::uint64_t bytes, std::uint64_t rows) const {
  return latency + static_cast<double>(rows - 1) * row_overhead +
         static_cast<double>(std::min(bytes, staging_chunk)) * fill_per_byte;
}

std::optional<double> Path::seconds(std::uint64_t bytes) const {
  if (!rate) return std::nullopt;
  return lead_time(bytes) + static_cast<double>(bytes) / *rate;
}

std::uint64_t Path::staging_bytes(std::uint64_t bytes) {
  return std::min(bytes, 2 * staging_chunk);
}

std::vector<SpaceId> Path::stops() const {
  return transformed(std::span{legs}.subspan(1), &Leg::from);
}

std::vector<std::string> Path::nodes(const Topology::Graph& graph) const {
  std::vector<NodeId> all{node_of(legs.front().from)};
  for (const Leg& leg : legs) {
    for (std::size_t i = 0; i + 1 < leg.hops.size(); ++i) all.push_back(end_of(graph, leg.hops[i]));
    all.push_back(node_of(leg.to));
  }
  return transformed(all, [&](NodeId node) { return graph.description.name_of(node); });
}

std::string unknown_speed_of(const Topology::Graph& graph, const Path& path) {
  for (const Leg& leg : path.legs) {
    if (const auto resource = first_unknown(graph, leg)) {
      return (leg.hops.empty() ? "the space " : "the link ") + name_of(graph, *resource) +
             " has no bandwidth";
    }
  }
  return "";
}

}  // namespace memspace::topo
