#include "topology/routes.h"

#include <fmt/core.h>

#include <algorithm>

#include "topology/travel_graph.h"

namespace memspace::topo {
namespace {

// Latency adds up while bandwidth is a minimum, so no one search finds the fastest path. Each round
// finds the least latency among the paths wider than the last; the fastest for any size is one.
std::vector<Path> pareto_front(const Topology::Graph& graph, TravelGraph& travel, SpaceId from,
                               SpaceId to, bool staging) {
  std::vector<Path> paths;
  double wider_than = 0;
  while (auto found = travel.least_latency(from, to, {wider_than, staging})) {
    wider_than = found->width;
    Path path{graph, std::move(found->legs), found->stripes};
    const auto same = [&](const Path& other) {
      return other.legs == path.legs && other.routes == path.routes;
    };
    if (std::ranges::none_of(paths, same)) paths.push_back(std::move(path));
  }
  return paths;
}

std::optional<SpaceId> first_missed(const std::vector<bool>& reached) {
  const auto missed = std::find(reached.begin(), reached.end(), false);
  if (missed == reached.end()) return std::nullopt;
  return static_cast<SpaceId>(missed - reached.begin());
}

}  // namespace

std::string why_no_route(const Topology::Graph& graph, SpaceId from, SpaceId to) {
  const char* cure =
      "add a link: bytes pass only through switches, host spaces and spaces with "
      "'forwards: true'";
  if (!graph.share_a_context(from, to)) {
    cure = "no context knows both, so link each to an unpinned_host space";
  } else if (!graph.may_join(from, to)) {
    cure = "they are under no_peer, so link each to a host space";
  }
  return fmt::format("space '{}' cannot reach space '{}'; {}", graph.description.space(from).name,
                     graph.description.space(to).name, cure);
}

Router::Router(const Topology::Graph& graph) : graph_{graph} {
  using Numbers = std::vector<std::uint32_t>;
  std::map<std::pair<Numbers, Numbers>, SpaceId> first;
  for (std::uint32_t i = 0; i < graph.memory.size(); ++i) {
    like_.push_back(
        first.try_emplace({graph.contexts[i], graph.no_peer_groups[i]}, SpaceId{i}).first->second);
  }
}

Router::~Router() = default;

std::optional<std::pair<SpaceId, SpaceId>> Router::find_gap() const {
  const SpaceId hub = graph_.host;
  // Bytes can be staged in a host space, so it is enough that all reach it and it reaches all.
  for (const bool reversed : {false, true}) {
    if (const auto missed = first_missed(TravelGraph{graph_, like_, hub, reversed}.reach(hub))) {
      return reversed ? std::pair{*missed, hub} : std::pair{hub, *missed};
    }
  }
  if (is_host(graph_.description.space(hub).kind)) return std::nullopt;
  return find_gap_without_staging();
}

std::optional<std::pair<SpaceId, SpaceId>> Router::find_gap_without_staging() const {
  for (const auto& group : graph_.description.no_peer) {
    if (group.size() > 1) return std::pair{group[0], group[1]};
  }
  std::vector<SpaceId> unlike;
  for (std::uint32_t i = 0; i < like_.size(); ++i) {
    if (like_[i] != SpaceId{i}) continue;
    for (const SpaceId other : unlike) {
      if (!graph_.share_a_context(other, SpaceId{i})) return std::pair{other, SpaceId{i}};
    }
    unlike.push_back(SpaceId{i});
  }
  // Every leg is legal, so only the links are in question.
  if (graph_.description.space(graph_.host).forwards) return std::nullopt;
  TravelGraph travel{graph_, std::vector<SpaceId>(like_.size(), graph_.host), graph_.host, false};
  for (std::uint32_t i = 0; i < like_.size(); ++i) {
    if (const auto missed = first_missed(travel.reach(SpaceId{i})))
      return std::pair{SpaceId{i}, *missed};
  }
  return std::nullopt;
}

TravelGraph& Router::travel_from(SpaceId from) {
  constexpr std::size_t most_kept = 16;
  const SpaceId like = like_[index_of(from)];
  if (!travel_.contains(like)) {
    if (travel_.size() == most_kept) travel_.clear();
    travel_.emplace(like, std::make_unique<TravelGraph>(graph_, like_, like, false));
  }
  return *travel_.at(like);
}

bool Router::has_leg(SpaceId from, SpaceId to) {
  const std::vector<Path>& paths = candidates(from, to);
  if (paths.empty()) return false;
  if (paths.front().legs.size() == 1) return true;
  // A leg of unknown speed is no candidate beside a staged path whose speed is known.
  const std::lock_guard lock{mutex_};
  return travel_from(from).least_latency(from, to, {std::nullopt, false}).has_value();
}

std::vector<Path> Router::search(SpaceId from, SpaceId to) {
  // Bytes do not leave a memory to reach another of its faces, even if its speed is unknown.
  const bool one_memory = graph_.memory[index_of(from)] == graph_.memory[index_of(to)];
  if (from == to || (one_memory && graph_.may_join(from, to)))
    return {Path{graph_, {Leg{from, to}}}};
  TravelGraph& travel = travel_from(from);
  std::vector<Path> paths = pareto_front(graph_, travel, from, to, true);
  // The search does not know what staging costs, so a staged path may have hidden a better leg.
  const auto is_direct = [](const Path& path) { return path.legs.size() == 1; };
  if (!std::ranges::all_of(paths, is_direct)) {
    std::erase_if(paths, is_direct);
    const std::vector<Path> direct = pareto_front(graph_, travel, from, to, false);
    paths.insert(paths.begin(), direct.begin(), direct.end());
  }
  for (const bool staging : {false, true}) {
    if (!paths.empty()) break;
    if (auto found = travel.least_latency(from, to, {std::nullopt, staging})) {
      paths.emplace_back(graph_, std::move(found->legs));
    }
  }
  return paths;
}

const std::vector<Path>& Router::candidates(SpaceId from, SpaceId to) {
  const std::uint64_t key = std::uint64_t{index_of(from)} << 32 | index_of(to);
  const std::lock_guard lock{mutex_};
  const auto found = found_.find(key);
  return found != found_.end() ? found->second
                               : found_.emplace(key, search(from, to)).first->second;
}

const Path& Router::fastest(SpaceId from, SpaceId to, std::uint64_t bytes) {
  const std::vector<Path>& paths = candidates(from, to);
  if (paths.empty()) throw InputError{why_no_route(graph_, from, to)};
  return *std::ranges::min_element(paths, {},
                                   [&](const Path& path) { return path.seconds(bytes); });
}

}  // namespace memspace::topo
