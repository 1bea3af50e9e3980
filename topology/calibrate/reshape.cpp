#include "topology/calibrate/reshape.h"

#include <fmt/core.h>

#include <algorithm>

namespace memspace::topo {
namespace {

using SpacePair = std::pair<SpaceId, SpaceId>;  // the lower first

// Covers the pairs with few groups, greedily.
std::vector<std::vector<SpaceId>> groups_covering(const std::set<SpacePair>& apart) {
  std::vector<std::vector<SpaceId>> groups;
  for (std::set<SpacePair> left = apart; !left.empty();) {
    auto& group = groups.emplace_back(std::vector{left.begin()->first, left.begin()->second});
    for (const auto& [first, other] : apart) {
      const auto apart_from = [&, id = other](SpaceId one) {
        return apart.contains(std::minmax(one, id));
      };
      if (first == group.front() && std::ranges::all_of(group, apart_from)) group.push_back(other);
    }
    for (const SpaceId a : group) {
      for (const SpaceId b : group) left.erase({a, b});
    }
  }
  return groups;
}

std::string unused_port_name(const Description& description) {
  std::set<std::string> taken;
  for (const Device& device : description.devices) taken.insert(device.name);
  for (std::uint32_t i = 0; i < description.node_count(); ++i)
    taken.insert(description.name_of(NodeId{i}));
  for (int number = 0;; ++number) {
    if (std::string name = fmt::format("port{}", number); !taken.contains(name)) return name;
  }
}

}  // namespace

Description with_peer_access(const Topology& topology, const Readings& readings,
                             std::vector<std::string>& notes) {
  Description description = topology.graph().description;
  description.links = topology.graph().links;
  std::set<SpacePair> apart;
  for (const auto& group : description.no_peer) {
    for (const SpaceId a : group) {
      for (const SpaceId b : group) {
        if (a < b) apart.emplace(a, b);
      }
    }
  }
  std::size_t joined = 0, parted = 0;
  const auto gpus = gpu_spaces(topology);
  for (const auto& [i, first] : readings.gpus) {
    for (const auto& [j, second] : readings.gpus) {
      const auto peers = readings.are_peers(i, j);
      if (!peers || !gpus.contains(i) || !gpus.contains(j) || gpus.at(i) >= gpus.at(j)) continue;
      if (*peers) joined += apart.erase({gpus.at(i), gpus.at(j)});
      if (!*peers && apart.emplace(gpus.at(i), gpus.at(j)).second) ++parted;
    }
  }
  if (joined + parted == 0) return description;
  description.no_peer = groups_covering(apart);
  notes.push_back(
      fmt::format("no_peer is as measured: {} pairs of GPUs gain peer access, and {} "
                  "lose it",
                  joined, parted));
  return description;
}

bool split_lopsided_links(Description& description, const Evidence& evidence) {
  constexpr double lopsided = 1.05;
  std::set<std::string> kinds, both_at_once;
  for (const auto& [link, loads] : evidence.directions) {
    const auto [slow, fast] = std::minmax(loads[0].own, loads[1].own);
    if (slow > 0 && fast > slow * lopsided) kinds.insert(likeness_of_link(description, link));
    if (evidence.crossed_both_ways.contains(link))
      both_at_once.insert(likeness_of_link(description, link));
  }
  std::vector<Link> links;
  for (std::size_t i = 0; i < description.links.value().size(); ++i) {
    Link link = description.links.value()[i];
    const std::string likeness = likeness_of_link(description, i);
    if (!kinds.contains(likeness)) {
      links.push_back(link);
      continue;
    }
    // Only a two-way link can cap both directions together, so one stays in front of the pair.
    if (link.both_ways || both_at_once.contains(likeness)) {
      const auto port = static_cast<NodeId>(description.node_count());
      description.switches.push_back({unused_port_name(description)});
      links.emplace_back(link).to = port;
      link = {.from = port, .to = link.to, .bandwidth = link.bandwidth};
    }
    link.one_way = true;
    links.push_back(link);
    std::swap(link.from, link.to);
    links.push_back(link);
  }
  description.links = std::move(links);
  return !kinds.empty();
}

}  // namespace memspace::topo
