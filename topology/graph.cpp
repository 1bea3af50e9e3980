// Checks a description and derives the tables that make questions about it cheap.
#include "topology/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "topology/routes.h"
#include "topology/support/lists.h"
#include "topology/support/words.h"

namespace memspace {
namespace topo {
namespace {

constexpr int max_backing_depth = 16;

template <typename T>
void sort_distinct(std::vector<T>& list) {
  std::sort(list.begin(), list.end());
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

bool intersect(const std::vector<std::uint32_t>& a, const std::vector<std::uint32_t>& b) {
  if (a.size() > b.size()) return intersect(b, a);
  return std::ranges::any_of(a, [&](std::uint32_t x) { return std::ranges::binary_search(b, x); });
}

template <typename Predicate>
std::optional<SpaceId> first_space(const Description& description, Predicate wanted) {
  const auto& spaces = description.spaces;
  const auto found = std::find_if(spaces.begin(), spaces.end(), wanted);
  if (found == spaces.end()) return std::nullopt;
  return static_cast<SpaceId>(found - spaces.begin());
}

SpaceId callers_space(const Description& description) {
  for (const SpaceKind kind : {SpaceKind::unpinned_host, SpaceKind::pinned_host}) {
    if (auto id = first_space(description, [&](const Space& s) { return s.kind == kind; }))
      return *id;
  }
  const auto is_cpu = [&](DeviceId id) { return description.devices[index_of(id)].kind == "cpu"; };
  const auto has_cpu = [&](const Space& s) { return std::ranges::any_of(s.devices, is_cpu); };
  return first_space(description, has_cpu).value_or(SpaceId{});
}

std::vector<Link> implied_links(const Description& description, SpaceId hub) {
  std::vector<Link> links;
  for (std::uint32_t i = 0; i < description.spaces.size(); ++i) {
    if (SpaceId{i} != hub) links.push_back({.from = node_of(hub), .to = NodeId{i}});
  }
  return links;
}

SpaceId backing_memory(const Description& description, SpaceId face) {
  SpaceId memory = face;
  for (int depth = 0; depth <= max_backing_depth; ++depth) {
    const auto& next = description.space(memory).backed_by;
    if (!next) return memory;
    memory = *next;
  }
  const std::string& name = description.space(face).name;
  throw Invalid{name, fmt::format("backed_by of space '{}' goes round in a circle or more than {} "
                                  "deep; name the space that stands for the physical memory",
                                  name, max_backing_depth)};
}

void check_space(const Space& space, const Space& memory) {
  if (!std::has_single_bit(space.alignment)) {
    throw Invalid{space.name,
                  fmt::format("the alignment of space '{}' is {} bytes; use a power of two",
                              space.name, space.alignment)};
  }
  if (space.capacity && space.capacity != memory.capacity) {
    throw Invalid{space.name, fmt::format("space '{0}' has a capacity but shares that of '{1}'; "
                                          "give the capacity on '{1}' only",
                                          space.name, memory.name)};
  }
  if (read_rate(space).has_value() != write_rate(space).has_value()) {
    throw Invalid{space.name, fmt::format("space '{}' has a rate for one direction only; give it "
                                          "both read_bandwidth and write_bandwidth",
                                          space.name)};
  }
  if ((space.pageable_upload || space.pageable_download) &&
      space.kind != SpaceKind::unpinned_host) {
    throw Invalid{space.name, fmt::format("space '{}' is not pageable; give pageable_upload and "
                                          "pageable_download to an unpinned_host space",
                                          space.name)};
  }
  if (space.devices.empty() && space.kind != SpaceKind::unpinned_host) {
    throw Invalid{space.name, fmt::format("no device addresses space '{}'; list some under its "
                                          "'devices'",
                                          space.name)};
  }
}

void check_default(const Description& description, DeviceId id) {
  const Device& device = description.devices[index_of(id)];
  const Space& space = description.space(device.default_space);
  if (!std::binary_search(space.devices.begin(), space.devices.end(), id)) {
    throw Invalid{device.name, fmt::format("device '{}' cannot address its default space '{}'; add "
                                           "it to that space's devices",
                                           device.name, space.name)};
  }
}

std::vector<std::vector<std::uint32_t>> contexts_by_space(const Description& description) {
  std::unordered_map<std::string_view, std::uint32_t> numbers;
  std::vector<std::uint32_t> of_device;
  for (const Device& device : description.devices) {
    of_device.push_back(numbers.try_emplace(device.context, numbers.size()).first->second);
  }
  std::vector<std::vector<std::uint32_t>> contexts;
  for (const Space& space : description.spaces) {
    auto& known_to = contexts.emplace_back();
    if (space.kind == SpaceKind::unpinned_host) continue;  // all know it; none is listed
    for (const DeviceId id : space.devices) known_to.push_back(of_device[index_of(id)]);
    sort_distinct(known_to);
  }
  return contexts;
}

}  // namespace

std::vector<std::string> Description::names_of(const std::vector<DeviceId>& ids) const {
  return transformed(ids, [&](DeviceId id) { return devices[index_of(id)].name; });
}

std::vector<std::string> Description::names_of(const std::vector<SpaceId>& ids) const {
  return transformed(ids, [&](SpaceId id) { return space(id).name; });
}

Topology make_topology(Description description) {
  if (description.devices.empty() || description.spaces.empty()) {
    throw Invalid{"",
                  "a topology needs a device and a space; list them under 'devices' and 'spaces'"};
  }
  for (Space& space : description.spaces) sort_distinct(space.devices);
  for (auto& group : description.no_peer) sort_distinct(group);
  for (std::uint32_t i = 0; i < description.devices.size(); ++i)
    check_default(description, DeviceId{i});
  return Topology{std::make_shared<const Topology::Graph>(std::move(description))};
}

void require_all_routes(const Topology& topology) {
  if (const auto gap = topology.graph().router->find_gap()) {
    throw Invalid{"",
                  fmt::format("cases copy between any two spaces, but in {} {}", topology.name(),
                              why_no_route(topology.graph(), gap->first, gap->second))};
  }
}

std::string_view to_string(Striping striping) {
  constexpr std::array<std::string_view, 3> names{"switches", "all", "none"};
  return names[index_of(striping)];
}

}  // namespace topo

Topology::Graph::Graph(topo::Description checked)
    : description{std::move(checked)},
      host{topo::callers_space(description)},
      contexts{topo::contexts_by_space(description)},
      no_peer_groups(description.spaces.size()) {
  for (std::uint32_t i = 0; i < description.devices.size(); ++i) {
    device_ids.emplace(lower_case(description.devices[i].name), DeviceId{i});
  }
  for (std::uint32_t i = 0; i < description.spaces.size(); ++i) {
    Space& space = description.spaces[i];
    space_ids.emplace(lower_case(space.name), SpaceId{i});
    memory.push_back(topo::backing_memory(description, SpaceId{i}));
    const Space& backing = description.space(memory.back());
    topo::check_space(space, backing);
    space.capacity = backing.capacity;
  }
  for (std::uint32_t i = 0; i < description.no_peer.size(); ++i) {
    for (const SpaceId id : description.no_peer[i]) no_peer_groups[index_of(id)].push_back(i);
  }
  const auto hub = topo::first_space(description, [](const Space& s) { return is_host(s.kind); });
  links =
      description.links ? *description.links : topo::implied_links(description, hub.value_or(host));
  router = std::make_unique<topo::Router>(*this);
}

Topology::Graph::~Graph() = default;

bool Topology::Graph::share_a_context(SpaceId a, SpaceId b) const {
  const auto& of_a = contexts[index_of(a)];
  const auto& of_b = contexts[index_of(b)];
  return of_a.empty() || of_b.empty() || topo::intersect(of_a, of_b);
}

bool Topology::Graph::may_join(SpaceId a, SpaceId b) const {
  return share_a_context(a, b) &&
         !topo::intersect(no_peer_groups[index_of(a)], no_peer_groups[index_of(b)]);
}

}  // namespace memspace
