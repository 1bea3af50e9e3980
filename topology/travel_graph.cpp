#include "topology/travel_graph.h"

#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/filtered_graph.hpp>

#include <algorithm>
#include <cmath>
#include <map>

#include "topology/search_tree.h"
#include "topology/support/lists.h"

namespace memspace::topo {
namespace {

constexpr std::size_t max_moves = 8'000'000;
constexpr std::size_t most_bytes_of_trees = 128 << 20;

// Staged bytes are written and read.
double staging_width(const Description& all, const Space& stop) {
  if (!is_host(stop.kind)) return 0;
  double least = std::min(stop.pageable_upload.value_or(unlimited),
                          stop.pageable_download.value_or(unlimited));
  for (const Space* space = &stop; space != nullptr;
       space = space->backed_by ? &all.space(*space->backed_by) : nullptr)
    least = std::min(least, copy_rate(*space).value_or(unlimited));
  return least;
}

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
    Cost& cost = moves_.emplace_back(move).cost;
    if (move.hop) cost = {std::rint(graph_.links[move.hop->link].latency * 1e12), Cost::link};
    if (from < spaces_.size())
      cost.ties +=
          Cost::leg + (spaces_[from].kind == SpaceKind::unpinned_host ? Cost::pageable_stop : 0);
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

}  // namespace

struct TravelGraph::Moves {
  MoveGraph graph;
  std::vector<double> staging_widths;
  std::map<std::tuple<SpaceId, std::optional<double>, bool>, SearchTree>
      trees;  // by source and limits
  std::size_t bytes_of_trees = 0;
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
  moves_ = std::make_unique<Moves>(
      Moves{list.finish(), transformed(graph.description.spaces, [&](const Space& space) {
              return staging_width(graph.description, space);
            })});
}

TravelGraph::~TravelGraph() = default;

std::vector<bool> TravelGraph::reach(SpaceId from) const {
  const MoveGraph& moves = moves_->graph;
  const OpenMoves open{&graph_, &moves, moves_->staging_widths.data(), static_cast<Vertex>(from)};
  std::vector<boost::default_color_type> colors(num_vertices(moves), boost::white_color);
  boost::queue<Vertex> queue;
  boost::breadth_first_visit(boost::make_filtered_graph(moves, open), open.source, queue,
                             boost::default_bfs_visitor{}, colors.data());
  std::vector<bool> reached(graph_.memory.size());
  for (std::size_t i = 0; i < reached.size(); ++i) reached[i] = colors[i] != boost::white_color;
  return reached;
}

std::optional<TravelGraph::Walk> TravelGraph::least_latency(SpaceId from, SpaceId to,
                                                            Limits limits) {
  auto& [moves, staging_widths, trees, bytes] = *moves_;
  const auto goal = static_cast<Vertex>(to);
  const std::tuple key{from, limits.wider_than, limits.staging};
  auto found = trees.find(key);
  if (found == trees.end() || !(found->second.reaches(goal) || found->second.complete())) {
    // Each search from a space goes much further than the last, so that there are only a few.
    const std::size_t least = found == trees.end() ? 0 : 8 * found->second.settled();
    if (found != trees.end()) bytes -= found->second.bytes();
    if (bytes > most_bytes_of_trees) {
      trees.clear();
      bytes = 0;
    }
    const OpenMoves open{&graph_, &moves, staging_widths.data(), static_cast<Vertex>(from), limits};
    found = trees.insert_or_assign(key, SearchTree{open, goal, least}).first;
    bytes += found->second.bytes();
  }
  if (!found->second.reaches(goal)) return std::nullopt;
  return found->second.walk_to(goal);
}

}  // namespace memspace::topo
