// The vertices and edges of a TravelGraph, and which of them one search may use.
#pragma once

#include <boost/graph/compressed_sparse_row_graph.hpp>

#include <limits>

#include "topology/travel_graph.h"

namespace memspace::topo {

constexpr double unlimited = std::numeric_limits<double>::infinity();

// Compared by latency, then by `ties`.
struct Cost {
  // A walk has under 2^18 legs and 2^28 links, so the three counts never run into each other.
  static constexpr std::uint64_t pageable_stop = 1, link = 1ULL << 18, leg = 1ULL << 46;

  double picoseconds = 0;  // a whole number, so that equal routes tie exactly
  std::uint64_t ties = 0;

  bool operator==(const Cost&) const = default;
  bool operator<(const Cost& other) const {
    return picoseconds < other.picoseconds ||
           (picoseconds == other.picoseconds && ties < other.ties);
  }
  Cost operator+(const Cost& more) const {
    return {picoseconds + more.picoseconds, ties + more.ties};
  }
};

struct Move {
  double width = unlimited;  // 0 if unknown
  std::optional<Hop> hop;
  Cost cost;
};

using Vertex = std::uint32_t;  // the spaces, then the nodes once for each sort of beginning
using MoveGraph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, Move,
                                                     boost::no_property, Vertex, std::uint32_t>;
using MoveEdge = MoveGraph::edge_descriptor;

// The moves that one search may make.
struct OpenMoves {
  const Topology::Graph* graph = nullptr;
  const MoveGraph* moves = nullptr;
  const double* staging_widths = nullptr;  // by space; 0 where bytes cannot be staged
  Vertex source = 0;
  TravelGraph::Limits limits;

  bool stages(MoveEdge edge) const { return edge.src < graph->memory.size() && edge.src != source; }
  double width(MoveEdge edge) const {
    return stages(edge) ? std::min((*moves)[edge].width, staging_widths[edge.src])
                        : (*moves)[edge].width;
  }

  bool operator()(MoveEdge edge) const {
    if (stages(edge) && !(limits.staging && staging_widths[edge.src] > 0)) return false;
    return !limits.wider_than || width(edge) > *limits.wider_than;
  }
};

}  // namespace memspace::topo
