#include "topology/search_tree.h"

#include <boost/graph/dijkstra_shortest_paths_no_color_map.hpp>
#include <boost/graph/filtered_graph.hpp>
#include <boost/property_map/function_property_map.hpp>

#include <algorithm>

namespace memspace::topo {
namespace {

constexpr std::size_t usual_hops = 6;

struct Arrived {};

}  // namespace

// Throwing is how Boost.Graph ends a search early.
struct SearchTree::Visitor : boost::default_dijkstra_visitor {
  SearchTree* tree;
  const Cost* costs;
  Vertex goal;
  std::size_t least;

  template <typename G>
  void examine_vertex(Vertex vertex, const G&) const {
    tree->vertices_[vertex].rank = tree->settled_++;
    // Going on costs little more, and the next goal is often about as far.
    if (tree->reaches(goal) &&
        tree->settled_ > std::max(least, std::size_t{2} * tree->vertices_[goal].rank))
      throw Arrived{};
  }
  template <typename G>
  void edge_relaxed(MoveEdge edge, const G& moves) const {
    add(edge, target(edge, moves), none);
  }
  template <typename G>
  void edge_not_relaxed(MoveEdge edge, const G& moves) const {
    const Vertex to = target(edge, moves);
    if (!tree->reaches(to) && costs[edge.src] + moves[edge].cost == costs[to])
      add(edge, to, tree->vertices_[to].way);
  }
  void add(MoveEdge edge, Vertex to, std::uint32_t earlier) const {
    tree->vertices_[to].way = static_cast<std::uint32_t>(tree->ways_.size());
    tree->ways_.push_back({edge, earlier});
  }
};

SearchTree::SearchTree(const OpenMoves& open, Vertex goal, std::size_t least)
    : open_{open}, vertices_(num_vertices(*open.moves)) {
  constexpr Cost never{unlimited};
  std::vector<Cost> costs(vertices_.size(), never);
  costs[open.source] = {};
  try {
    boost::dijkstra_shortest_paths_no_color_map_no_init(
        boost::make_filtered_graph(*open.moves, open), open.source, boost::dummy_property_map{},
        costs.data(), boost::make_function_property_map<MoveEdge>([&](MoveEdge e) {
          return (*open.moves)[e].cost;
        }),
        boost::typed_identity_property_map<Vertex>{}, std::less<>{}, std::plus<>{}, never, Cost{},
        Visitor{{}, this, costs.data(), goal, least});
  } catch (const Arrived&) {
    return;
  }
  complete_ = true;
}

bool SearchTree::is_switch(Vertex vertex) const {
  const Description& all = open_.graph->description;
  return !at_rest(vertex) && (vertex - all.spaces.size()) % all.node_count() >= all.spaces.size();
}

// Walks that tie have equally many legs, so any one tells.
bool SearchTree::is_staged(Vertex goal) const {
  Vertex at = goal;
  do at = ways_[vertices_[at].way].edge.src;
  while (!at_rest(at));
  return at != open_.source;
}

SearchTree::Edges SearchTree::ways_into(Vertex vertex, std::optional<std::uint32_t> turn) const {
  Edges edges;
  for (std::uint32_t way = vertices_[vertex].way; way != none; way = ways_[way].earlier)
    edges.push_back(ways_[way].edge);
  if (edges.size() == 1) return edges;
  std::reverse(edges.begin(), edges.end());
  const Striping striping = open_.graph->description.striping;
  MoveEdge first = edges.front();
  const auto apart = [&](MoveEdge other) {
    if (striping != Striping::switches) return striping == Striping::none && other != first;
    return other.src != first.src && !(is_switch(other.src) && is_switch(first.src));
  };
  if (std::ranges::none_of(edges, apart)) return edges;
  if (turn) first = edges[*turn % edges.size()];
  edges.erase(std::remove_if(edges.begin(), edges.end(), apart), edges.end());
  return edges;
}

// Each vertex draws equally on its ways in. If they cannot all bring as much from the leg's start,
// as with PCIe beside NVLink, the leg is not split: a search for wider routes will find the equal
// ones.
Stripes SearchTree::stripes_of(const Leg& leg, std::optional<std::uint32_t> turn,
                               double& width) const {
  struct Junction {
    Vertex vertex = 0;
    std::uint32_t rank = 0;
    std::uint32_t first_way = 0, end_way = 0;  // in `ways`
    double capacity = 0, each = 0, routes = 0, share = 0;
  };
  boost::container::small_vector<Junction, 32> junctions;  // from the leg's end backwards
  boost::container::small_vector<std::pair<MoveEdge, double>, 48> ways;  // with what each brings
  const auto junction_at = [&](Vertex vertex) -> Junction& {
    const std::uint32_t rank = vertices_[vertex].rank;
    const auto at = std::ranges::lower_bound(junctions, rank, std::greater{}, &Junction::rank);
    return at != junctions.end() && at->rank == rank ? *at : *junctions.insert(at, {vertex, rank});
  };
  junction_at(static_cast<Vertex>(leg.to)).share = 1;
  for (std::size_t i = 0; i < junctions.size(); ++i) {  // each adds only later ones
    const Vertex vertex = junctions[i].vertex;
    if (i > 0 && at_rest(vertex)) continue;
    junctions[i].first_way = static_cast<std::uint32_t>(ways.size());
    for (const MoveEdge edge : ways_into(vertex, turn)) {
      ways.emplace_back(edge, 0);
      junction_at(edge.src);
    }
    junctions[i].end_way = static_cast<std::uint32_t>(ways.size());
  }
  if (ways.size() + 1 == junctions.size()) return {};

  junction_at(static_cast<Vertex>(leg.from)).capacity = unlimited;
  junction_at(static_cast<Vertex>(leg.from)).routes = 1;
  bool equal = true;
  for (std::size_t i = junctions.size(); i-- > 0;) {
    Junction& junction = junctions[i];
    for (std::uint32_t way = junction.first_way; way < junction.end_way; ++way) {
      auto& [edge, brings] = ways[way];
      const Junction& before = junction_at(edge.src);
      brings = std::min(before.capacity, (*open_.moves)[edge].width);
      if (brings == 0) continue;  // it comes from another stop
      equal = equal && (junction.each == 0 || junction.each == brings);
      width = std::min(width, brings);
      junction.each = brings;
      junction.capacity += brings;
      junction.routes += before.routes;
    }
  }
  if (!equal) return {};
  Stripes stripes{.routes = junctions.front().routes};
  stripes.shares.reserve(ways.size());
  for (const Junction& junction : junctions) {
    for (std::uint32_t way = junction.first_way; way < junction.end_way; ++way) {
      const auto [edge, brings] = ways[way];
      if (brings == 0) continue;
      const double share = junction.share * (brings / junction.capacity);
      junction_at(edge.src).share += share;
      if (const auto& hop = (*open_.moves)[edge].hop) stripes.shares.emplace_back(*hop, share);
    }
  }
  return stripes;
}

TravelGraph::Walk SearchTree::walk_to(Vertex goal) const {
  // Pairs take turns at the routes that are not striped, unless a turn might move a stop.
  std::optional<std::uint32_t> turn;
  if (open_.limits.wider_than && !is_staged(goal)) turn = open_.source + goal;
  TravelGraph::Walk walk{.width = unlimited};
  bool ties = false;
  for (Vertex at = goal; at != open_.source;) {
    if (at_rest(at)) walk.legs.emplace_back(Leg{.to = SpaceId{at}}).hops.reserve(usual_hops);
    const Way& way = ways_[vertices_[at].way];
    ties |= way.earlier != none;
    const MoveEdge edge = way.earlier == none ? way.edge : ways_into(at, turn).front();
    Leg& leg = walk.legs.back();
    at = edge.src;
    leg.from = SpaceId{at};  // right once the leg's first move is reached
    if (const auto& hop = (*open_.moves)[edge].hop) leg.hops.push_back(*hop);
    walk.width = std::min(walk.width, open_.width(edge));
  }
  const bool splits = ties && open_.limits.wider_than;
  std::reverse(walk.legs.begin(), walk.legs.end());
  for (Leg& leg : walk.legs) {
    std::reverse(leg.hops.begin(), leg.hops.end());
    if (splits) walk.stripes.push_back(stripes_of(leg, turn, walk.width));
  }
  return walk;
}

}  // namespace memspace::topo
