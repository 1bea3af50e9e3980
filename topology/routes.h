// Finds routes on demand and remembers them. Safe to use from several threads.
#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "topology/path.h"

namespace memspace::topo {

class TravelGraph;

// "space 'a' cannot reach space 'b'", with the cause and the cure.
std::string why_no_route(const Topology::Graph& graph, SpaceId from, SpaceId to);

class Router {
 public:
  explicit Router(const Topology::Graph& graph);
  ~Router();

  // Two spaces of which the first cannot reach the second, if there are any.
  std::optional<std::pair<SpaceId, SpaceId>> find_gap() const;
  // The paths that are worth taking for some size, those without staging first; none if there is no
  // route. References last as long as the router.
  const std::vector<Path>& candidates(SpaceId from, SpaceId to);
  // The first of the fastest candidates. A path of unknown speed is taken only for lack of another.
  // Throws InputError if there is none.
  const Path& fastest(SpaceId from, SpaceId to, std::uint64_t bytes);
  // Whether bytes can go there without staging, be that the fastest way or not.
  bool has_leg(SpaceId from, SpaceId to);

 private:
  TravelGraph& travel_from(SpaceId from);
  std::vector<Path> search(SpaceId from, SpaceId to);
  std::optional<std::pair<SpaceId, SpaceId>> find_gap_without_staging() const;

  const Topology::Graph& graph_;
  // By space: the first one with the same contexts and no_peer groups, hence the same legal legs.
  std::vector<SpaceId> like_;
  std::mutex mutex_;
  std::map<SpaceId, std::unique_ptr<TravelGraph>> travel_;  // by like_ of the source
  std::unordered_map<std::uint64_t, std::vector<Path>> found_;
};

}  // namespace memspace::topo
