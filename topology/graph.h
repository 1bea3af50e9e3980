// What a Topology is made of: its description, expanded, and the tables derived from it.
#pragma once

#include <memspace/error.h>
#include <memspace/topology.h>

#include <map>
#include <unordered_map>

namespace memspace {
namespace topo {

// An end of a link: the spaces in order, then the switches.
enum class NodeId : std::uint32_t {};

constexpr NodeId node_of(SpaceId space) { return static_cast<NodeId>(space); }

struct Link {
  NodeId from{};
  NodeId to{};
  bool one_way = false;
  std::optional<double> bandwidth;  // bytes a second, in each direction
  std::optional<double> both_ways;  // a cap on the two directions together
  double latency = 0;               // seconds
};

struct Switch {
  std::string name;
  std::optional<double> bandwidth;  // bytes a second, of all that passes through; absent: no limit
};

inline std::optional<double> read_rate(const Space& space) {
  return space.read_bandwidth ? space.read_bandwidth : space.bandwidth;
}
inline std::optional<double> write_rate(const Space& space) {
  return space.write_bandwidth ? space.write_bandwidth : space.bandwidth;
}
// Of bytes that are both written to the space and read from it.
inline std::optional<double> copy_rate(const Space& space) {
  const auto read = read_rate(space), write = write_rate(space);
  return read && write ? std::optional{*read / (1 + *read / *write)} : std::nullopt;
}

// Which of several equal routes one copy is split over. Copies spread over the others.
enum class Striping : std::uint8_t {
  switches,  // parallel links, and routes through different switches
  all,       // routes through different forwarding spaces too
  none,
};
std::string_view to_string(Striping striping);

// By name, in lower case.
using ParameterValues = std::map<std::string, std::string>;

// A file with params, kept so that it can be read again with other values.
struct Parameterized {
  std::string yaml, origin;
  std::vector<std::string> names;  // that it declares
  ParameterValues given;           // in place of their defaults
};

// A topology that has not been checked yet.
struct Description {
  std::string name;
  std::vector<Device> devices;
  std::vector<Space> spaces;
  std::vector<Switch> switches;
  std::optional<std::vector<Link>> links;  // absent: each space is linked to the first host space
  std::vector<std::vector<SpaceId>> no_peer;
  Striping striping = Striping::switches;
  std::shared_ptr<const Parameterized> source;  // null without params

  const Space& space(SpaceId id) const { return spaces[index_of(id)]; }
  std::size_t node_count() const { return spaces.size() + switches.size(); }
  std::vector<std::string> names_of(const std::vector<DeviceId>& ids) const;
  std::vector<std::string> names_of(const std::vector<SpaceId>& ids) const;
  bool is_space(NodeId node) const { return index_of(node) < spaces.size(); }
  const Switch& switch_at(NodeId node) const { return switches[index_of(node) - spaces.size()]; }
  const std::string& name_of(NodeId node) const {
    return is_space(node) ? spaces[index_of(node)].name : switch_at(node).name;
  }
};

// What is wrong with a description, and the device or space to which a reader should point.
class Invalid : public InputError {
 public:
  Invalid(std::string about, const std::string& message)
      : InputError{message}, name{std::move(about)} {}
  std::string name;
};

// Throws Invalid. Names must be distinct already, and ids in range.
Topology make_topology(Description description);

// For what may copy between any two spaces. Throws Invalid if some pair has no route.
void require_all_routes(const Topology& topology);

bool has_parameter(const Topology& topology, std::string_view name);
// The topology with some of its params replaced. Throws InputError.
Topology with_parameters(const Topology& topology, const ParameterValues& values);

constexpr std::int64_t default_color(SpaceKind kind) { return is_host(kind) ? 5 : 0; }

class Router;

}  // namespace topo

struct Topology::Graph {
  explicit Graph(topo::Description checked);
  ~Graph();

  bool share_a_context(SpaceId a, SpaceId b) const;
  // Whether contexts and no_peer allow a leg between two different spaces.
  bool may_join(SpaceId a, SpaceId b) const;

  topo::Description description;
  std::vector<topo::Link> links;  // those described, or the implied ones
  SpaceId host{};
  std::unordered_map<std::string, DeviceId> device_ids;  // by name in lower case
  std::unordered_map<std::string, SpaceId> space_ids;

  // By space.
  std::vector<SpaceId> memory;
  std::vector<std::vector<std::uint32_t>> contexts;        // that know it, sorted
  std::vector<std::vector<std::uint32_t>> no_peer_groups;  // that list it, sorted

  std::unique_ptr<topo::Router> router;
};

}  // namespace memspace
