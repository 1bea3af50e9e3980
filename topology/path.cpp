#include "topology/path.h"

#include <algorithm>
#include <limits>
#include <map>
#include <span>

#include "topology/support/lists.h"

namespace memspace::topo {
namespace {

// Resources are numbered: one for each space, then three for each link.
enum class LinkPart : std::uint8_t { forwards, backwards, both_ways };

ResourceId link_resource(const Topology::Graph& graph, std::uint32_t link, LinkPart part) {
  return static_cast<ResourceId>(graph.memory.size() + std::size_t{3} * link + index_of(part));
}

std::pair<const Link&, LinkPart> link_part(const Topology::Graph& graph, ResourceId resource) {
  const std::size_t number = index_of(resource) - graph.memory.size();
  return {graph.links[number / 3], static_cast<LinkPart>(number % 3)};
}

ResourceId direction_of(const Topology::Graph& graph, const Hop& hop) {
  return link_resource(graph, hop.link, hop.backwards ? LinkPart::backwards : LinkPart::forwards);
}

using Loads = std::map<ResourceId, double>;

void add_loads(const Topology::Graph& graph, const Leg& leg, Loads& loads) {
  const auto use = [&](ResourceId resource) {
    if (bandwidth_of(graph, resource)) ++loads[resource];
  };
  for (std::optional<SpaceId> end : {leg.from, leg.to}) {
    for (; end; end = graph.description.space(*end).backed_by) {
      use(static_cast<ResourceId>(*end));
    }
  }
  for (const Hop& hop : leg.hops) {
    use(direction_of(graph, hop));
    use(link_resource(graph, hop.link, LinkPart::both_ways));
  }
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

std::pair<double, ResourceId> narrowest(const Topology::Graph& graph, const Loads& loads) {
  std::pair least{std::numeric_limits<double>::infinity(), ResourceId{}};
  for (const auto& [resource, times] : loads) {
    least = std::min(least, {bandwidth_of(graph, resource).value() / times, resource});
  }
  return least;
}

}  // namespace

std::size_t resource_count(const Topology::Graph& graph) {
  return graph.memory.size() + 3 * graph.links.size();
}

std::optional<double> bandwidth_of(const Topology::Graph& graph, ResourceId resource) {
  const auto& spaces = graph.description.spaces;
  if (index_of(resource) < spaces.size()) return spaces[index_of(resource)].bandwidth;
  const auto [link, part] = link_part(graph, resource);
  return part == LinkPart::both_ways ? link.both_ways : link.bandwidth;
}

std::string name_of(const Topology::Graph& graph, ResourceId resource) {
  const Description& description = graph.description;
  if (index_of(resource) < description.spaces.size())
    return description.spaces[index_of(resource)].name;
  const auto [link, part] = link_part(graph, resource);
  const std::string& from = description.name_of(link.from);
  const std::string& to = description.name_of(link.to);
  if (part == LinkPart::backwards) return to + " -> " + from;
  return from + (part == LinkPart::forwards ? " -> " : " <-> ") + to;
}

Path::Path(const Topology::Graph& graph, std::vector<Leg> chain) : legs{std::move(chain)} {
  Loads loads;
  bool known = true;
  double through_each_leg = 0;  // seconds a byte, one leg after the other
  for (const Leg& leg : legs) {
    known = known && !first_unknown(graph, leg);
    for (const Hop& hop : leg.hops) latency += graph.links[hop.link].latency;
    Loads alone;
    add_loads(graph, leg, alone);
    through_each_leg += 1 / narrowest(graph, alone).first;
    for (const auto& [resource, times] : alone) loads[resource] += times;
  }
  for (const auto& [resource, times] : loads) uses.push_back({resource, times});
  if (!known) return;
  const auto [least, resource] = narrowest(graph, loads);
  rate = least;
  bottleneck = resource;
  fill_per_byte = std::max(0.0, through_each_leg - 1 / least);
}

double Path::lead_time(std::uint64_t bytes) const {
  return latency + static_cast<double>(std::min(bytes, staging_chunk)) * fill_per_byte;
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
    for (std::size_t i = 0; i + 1 < leg.hops.size(); ++i) {
      const Link& link = graph.links[leg.hops[i].link];
      all.push_back(leg.hops[i].backwards ? link.from : link.to);
    }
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
