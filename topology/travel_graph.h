// The moves that bytes may make, as a plain graph in which every walk is a legal route.
#pragma once

#include "topology/path.h"

namespace memspace::topo {

// A vertex is either bytes at rest in a space, or bytes passing a node on a leg. Where a leg may
// end depends on where it began, so the nodes are repeated for each sort of beginning: that of the
// source, and those of the host spaces.
class TravelGraph {
 public:
  // `like` maps each space to one with the same legal legs. Walks may start at any space like
  // `source`. With `reversed`, every link points the other way.
  TravelGraph(const Topology::Graph& graph, const std::vector<SpaceId>& like, SpaceId source,
              bool reversed);
  ~TravelGraph();

  // By space, whether bytes get there.
  std::vector<bool> reach(SpaceId from) const;

  struct Limits {
    std::optional<double> wider_than;  // bytes a second; absent admits unknown speeds too
    bool staging = true;
  };
  struct Walk {
    std::vector<Leg> legs;
    std::vector<Stripes> stripes;  // by leg, or none
    double width = 0;              // the least bandwidth on the way
  };
  // Ties go to fewer legs, then to fewer links, then to staging in pinned memory.
  std::optional<Walk> least_latency(SpaceId from, SpaceId to, Limits limits);

 private:
  struct Moves;
  const Topology::Graph& graph_;
  std::unique_ptr<Moves> moves_;
};

}  // namespace memspace::topo
