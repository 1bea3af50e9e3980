// The cheapest walks from one space, with all the ways that tie. One search serves many targets.
#pragma once

#include <boost/container/small_vector.hpp>

#include "topology/moves.h"

namespace memspace::topo {

class SearchTree {
 public:
  // Searches until it has settled `goal` and at least `least` vertices, or all that it can reach.
  SearchTree(const OpenMoves& open, Vertex goal, std::size_t least);

  bool reaches(Vertex vertex) const { return vertices_[vertex].rank != none; }
  bool complete() const { return complete_; }
  std::size_t settled() const { return settled_; }
  std::size_t bytes() const {
    return vertices_.size() * sizeof(Reached) + ways_.capacity() * sizeof(Way);
  }

  // It must reach the goal.
  TravelGraph::Walk walk_to(Vertex goal) const;

 private:
  static constexpr std::uint32_t none = UINT32_MAX;
  struct Reached {
    std::uint32_t rank = none;  // the order in which it was settled
    std::uint32_t way = none;   // the last found of its cheapest ways in
  };
  struct Way {
    MoveEdge edge;
    std::uint32_t earlier = none;
  };
  using Edges = boost::container::small_vector<MoveEdge, 20>;
  struct Visitor;

  bool at_rest(Vertex vertex) const { return vertex < open_.graph->memory.size(); }
  bool is_switch(Vertex vertex) const;
  bool is_staged(Vertex goal) const;
  // The ways into a vertex that one copy takes together. `turn` decides among the others.
  Edges ways_into(Vertex vertex, std::optional<std::uint32_t> turn) const;
  // Lowers `width` to that of the narrowest stripe.
  Stripes stripes_of(const Leg& leg, std::optional<std::uint32_t> turn, double& width) const;

  OpenMoves open_;
  std::vector<Reached> vertices_;
  std::vector<Way> ways_;
  std::uint32_t settled_ = 0;
  bool complete_ = false;
};

}  // namespace memspace::topo
