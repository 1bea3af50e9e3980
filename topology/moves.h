// The vertices and edges of a TravelGraph, and which of them one search may use.
#pragma once

#include <boost/graph/compressed_sparse_row_graph.hpp>

#include <limits>

#include "topology/travel_graph.h"

namespace memspace::topo {

constexpr double unlimited = std::numeric_limits<double>::infinity();

struct Move {
  double width = unlimited;  // 0 if unknown
  std::optional<Hop> hop;
};

using Vertex = std::uint32_t;  // the spaces, then the nodes once for each sort of beginning
using MoveGraph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, Move,
                                                     boost::no_property, Vertex, std::uint32_t>;
using MoveEdge = MoveGraph::edge_descriptor;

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

}  // namespace memspace::topo
