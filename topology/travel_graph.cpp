#include "topology/travel_graph.h"

#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/dijkstra_shortest_paths_no_color_map.hpp>
#include <boost/graph/filtered_graph.hpp>
#include <boost/property_map/function_property_map.hpp>

#include <algorithm>
#include <limits>
#include <map>

namespace memspace::topo {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();
constexpr std::size_t max_moves = 8'000'000;

struct Move {
  double width = unlimited;  // 0 if unknown
  std::optional<Hop> hop;
};

using Vertex = std::uint32_t;  // the spaces, then the nodes once for each sort of beginning
using MoveGraph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, Move,
                                                     boost::no_property, Vertex, std::uint32_t>;
using MoveEdge = MoveGraph::edge_descriptor;

struct Cost {
  double latency = 0;
  std::uint32_t legs = 0;
  std::uint32_t links = 0;
  std::uint32_t pageable_stops = 0;
  auto operator<=>(const Cost&) const = default;
  Cost operator+(const Cost& more) const {
    return {latency + more.latency, legs + more.legs, links + more.links,
            pageable_stops + more.pageable_stops};
  }
};

// Lists the moves. The faces of one memory are one node, since they share its links.
class MoveList {
 public:
  MoveList(const Topology::Graph& graph, bool reversed)
      : graph_{graph},
        spaces_{graph.description.spaces},
        exits_(graph.description.node_count()),
        passes_(exits_.size(), true),
        vertices_{static_cast<Vertex>(spaces_.size())} {
    std::fill_n(passes_.begin(), spaces_.size(), false);
    for (Vertex i = 0; i < spaces_.size(); ++i) {
      if (spaces_[i].forwards) passes_[merged(NodeId{i})] = true;
    }
    for (std::uint32_t i = 0; i < graph.links.size(); ++i) {
      const Link& link = graph.links[i];
      Vertex from = merged(link.from);
      Vertex to = merged(link.to);
      if (reversed) std::swap(from, to);
      const double width = std::min(link.bandwidth.value_or(0), link.both_ways.value_or(unlimited));
      exits_[from].push_back({to, {std::min(width, width_of(to)), Hop{i, false}}});
      if (!link.one_way)
        exits_[to].push_back({from, {std::min(width, width_of(from)), Hop{i, true}}});
    }
  }

  void add_departures(SpaceId space, SpaceId like) {
    const Vertex layer = layer_of(like);
    const auto at_rest = static_cast<Vertex>(space);
    const Vertex memory = merged(node_of(space));
    for (const auto& [to, move] : exits_[memory]) add(at_rest, layer + to, move);
    add(at_rest, layer + memory, {copy_rate(spaces_[memory]).value_or(0)});  // to another face
  }

  MoveGraph finish() const {
    return {boost::edges_are_unsorted_multi_pass, ends_.begin(), ends_.end(), moves_.begin(),
            vertices_};
  }

 private:
  Vertex merged(NodeId node) const {
    return graph_.description.is_space(node) ? static_cast<Vertex>(graph_.memory[index_of(node)])
                                             : static_cast<Vertex>(node);
  }

  double width_of(Vertex node) const {
    if (node < spaces_.size()) return unlimited;
    return graph_.description.switch_at(NodeId{node}).bandwidth.value_or(unlimited);
  }

  void add(Vertex from, Vertex to, const Move& move) {
    ends_.emplace_back(from, to);
    moves_.push_back(move);
    check_size();
  }

  void check_size() const {
    if (moves_.size() > max_moves || vertices_ > max_moves) {
      throw Invalid{"",
                    "the topology has too many ways to stage bytes; give its host spaces fewer "
                    "different contexts and no_peer lists"};
    }
  }

  // The first vertex of the nodes as seen by legs that begin at a space like this one.
  Vertex layer_of(SpaceId like) {
    const auto [entry, fresh] = layers_.try_emplace(like, vertices_);
    const Vertex layer = entry->second;
    if (!fresh) return layer;
    vertices_ += exits_.size();
    check_size();
    for (Vertex node = 0; node < exits_.size(); ++node) {
      if (!passes_[node]) continue;
      for (const auto& [to, move] : exits_[node]) add(layer + node, layer + to, move);
    }
    for (Vertex i = 0; i < spaces_.size(); ++i) {
      if (graph_.may_join(like, SpaceId{i})) add(layer + merged(NodeId{i}), i, {});
    }
    return layer;
  }

  const Topology::Graph& graph_;
  const std::vector<Space>& spaces_;
  std::vector<std::vector<std::pair<Vertex, Move>>> exits_;  // by node
  std::vector<bool> passes_;                                 // by node
  std::map<SpaceId, Vertex> layers_;
  Vertex vertices_;
  std::vector<std::pair<Vertex, Vertex>> ends_;
  std::vector<Move> moves_;
};

// The moves that one search may make.
struct OpenMoves {
  const Topology::Graph* graph = nullptr;
  const MoveGraph* moves = nullptr;
  Vertex source = 0;
  TravelGraph::Limits limits;

  double width(MoveEdge edge) const {
    double least = (*moves)[edge].width;
    if (edge.src == source || edge.src >= graph->memory.size()) return least;
    const Space& stop = graph->description.spaces[edge.src];
    least = std::min({least, stop.pageable_upload.value_or(unlimited),
                      stop.pageable_download.value_or(unlimited)});
    // Staged bytes are written and read.
    for (std::optional id = SpaceId{edge.src}; id;) {
      const Space& space = graph->description.space(*id);
      least = std::min(least, copy_rate(space).value_or(unlimited));
      id = space.backed_by;
    }
    return least;
  }

  bool operator()(MoveEdge edge) const {
    const auto& spaces = graph->description.spaces;
    const bool stages = edge.src != source && edge.src < spaces.size();
    if (stages && !(limits.staging && is_host(spaces[edge.src].kind))) return false;
    return !limits.wider_than || width(edge) > *limits.wider_than;
  }
};

struct Arrived {};

// Throwing is how Boost.Graph ends a search early.
struct Tracker : boost::default_dijkstra_visitor {
  Vertex goal;
  std::vector<MoveEdge>* came_by;

  template <typename G>
  void examine_vertex(Vertex vertex, const G&) const {
    if (vertex == goal) throw Arrived{};
  }
  template <typename G>
  void edge_relaxed(MoveEdge edge, const G& moves) const {
    (*came_by)[target(edge, moves)] = edge;
  }
};

TravelGraph::Walk retrace(const OpenMoves& open, const std::vector<MoveEdge>& came_by,
                          Vertex goal) {
  TravelGraph::Walk walk{.width = unlimited};
  for (Vertex at = goal; at != open.source; at = came_by[at].src) {
    if (at < open.graph->memory.size()) walk.legs.push_back({.to = SpaceId{at}});
    Leg& leg = walk.legs.back();
    leg.from = SpaceId{came_by[at].src};  // right once the leg's first move is reached
    if (const auto& hop = (*open.moves)[came_by[at]].hop) leg.hops.push_back(*hop);
    walk.width = std::min(walk.width, open.width(came_by[at]));
  }
  std::reverse(walk.legs.begin(), walk.legs.end());
  for (Leg& leg : walk.legs) std::reverse(leg.hops.begin(), leg.hops.end());
  return walk;
}

}  // namespace

struct TravelGraph::Moves {
  MoveGraph graph;
};

TravelGraph::TravelGraph(const Topology::Graph& graph, const std::vector<SpaceId>& like,
                         SpaceId source, bool reversed)
    : graph_{graph} {
  MoveList list{graph, reversed};
  for (std::uint32_t i = 0; i < like.size(); ++i) {
    if (like[i] == like[index_of(source)] || is_host(graph.description.spaces[i].kind)) {
      list.add_departures(SpaceId{i}, like[i]);
    }
  }
  moves_ = std::make_unique<Moves>(Moves{list.finish()});
}

TravelGraph::~TravelGraph() = default;

std::vector<bool> TravelGraph::reach(SpaceId from) const {
  const MoveGraph& moves = moves_->graph;
  const OpenMoves open{&graph_, &moves, static_cast<Vertex>(from)};
  std::vector<boost::default_color_type> colors(num_vertices(moves), boost::white_color);
  boost::queue<Vertex> queue;
  boost::breadth_first_visit(boost::make_filtered_graph(moves, open), open.source, queue,
                             boost::default_bfs_visitor{}, colors.data());
  std::vector<bool> reached(graph_.memory.size());
  for (std::size_t i = 0; i < reached.size(); ++i) reached[i] = colors[i] != boost::white_color;
  return reached;
}

std::optional<TravelGraph::Walk> TravelGraph::least_latency(SpaceId from, SpaceId to,
                                                            Limits limits) const {
  const MoveGraph& moves = moves_->graph;
  const OpenMoves open{&graph_, &moves, static_cast<Vertex>(from), limits};
  const auto cost_of = [&](MoveEdge edge) {
    const auto& hop = moves[edge].hop;
    const auto& spaces = graph_.description.spaces;
    const bool departs = edge.src < spaces.size();
    return Cost{hop ? graph_.links[hop->link].latency : 0, departs, hop.has_value(),
                departs && spaces[edge.src].kind == SpaceKind::unpinned_host};
  };
  constexpr Cost never{.latency = unlimited};
  std::vector<Cost> costs(num_vertices(moves), never);
  std::vector<MoveEdge> came_by(costs.size());
  costs[open.source] = {};
  try {
    boost::dijkstra_shortest_paths_no_color_map_no_init(
        boost::make_filtered_graph(moves, open), open.source, boost::dummy_property_map{},
        costs.data(), boost::make_function_property_map<MoveEdge>(cost_of),
        boost::typed_identity_property_map<Vertex>{}, std::less<>{}, std::plus<>{}, never, Cost{},
        Tracker{{}, static_cast<Vertex>(to), &came_by});
  } catch (const Arrived&) {
    return retrace(open, came_by, static_cast<Vertex>(to));
  }
  return std::nullopt;
}

}  // namespace memspace::topo
