// A route in full: the links it crosses, the bandwidth it uses and the time it takes.
#pragma once

#include <span>

#include "topology/graph.h"

namespace memspace::topo {

// Staged bytes move in chunks of this size, and each stop between two legs holds two of them.
constexpr std::uint64_t staging_chunk = 4 << 20;

// Bandwidth that transfers share: one direction of a link, the cap on both, or that of a space or
// a switch. Those of spaces and switches are numbered as their nodes.
enum class ResourceId : std::uint32_t {};

std::size_t resource_count(const Topology::Graph& graph);
bool is_link(const Topology::Graph& graph, ResourceId resource);
// For a space, that of its reads.
std::optional<double> bandwidth_of(const Topology::Graph& graph, ResourceId resource);
// Of a link, in the direction of travel; of a space or a switch, its node twice.
std::pair<NodeId, NodeId> ends_of(const Topology::Graph& graph, ResourceId resource);
std::string name_of(const Topology::Graph& graph, ResourceId resource);

struct Use {
  ResourceId resource{};
  std::uint32_t accesses = 0;  // of a space: how often each byte is read or written
  double times = 1;  // the bytes of its bandwidth that each byte takes; more for a slow write

  double passes() const { return accesses > 0 ? accesses : times; }
};

// A link, crossed in one direction.
struct Hop {
  std::uint32_t link = 0;
  bool backwards = false;
  bool operator==(const Hop&) const = default;
};

struct Leg {
  SpaceId from{};
  SpaceId to{};
  std::vector<Hop> hops;  // none within one memory
  bool operator==(const Leg&) const = default;
};

// How a leg's bytes are split over equal routes, of which its `hops` are one.
struct Stripes {
  std::vector<std::pair<Hop, double>>
      shares;  // the fraction that crosses each link; none if unsplit
  double routes = 1;
};

struct Path {
  // `stripes` is empty, or has an entry for each leg.
  Path(const Topology::Graph& graph, std::vector<Leg> chain, std::span<const Stripes> stripes = {});

  // The time before the bytes arrive at the full rate: latency, overheads, and filling the
  // pipeline. `rows` are the pieces between gaps.
  double lead_time(std::uint64_t bytes, std::uint64_t rows = 1) const;
  // With nothing else running; absent if a speed on the way is unknown.
  std::optional<double> seconds(std::uint64_t bytes) const;
  // What each stop between two legs holds meanwhile.
  static std::uint64_t staging_bytes(std::uint64_t bytes);
  // The spaces between two legs.
  std::vector<SpaceId> stops() const;
  // The name of every space and switch on the way, in order.
  std::vector<std::string> nodes(const Topology::Graph& graph) const;

  std::vector<Leg> legs;
  std::vector<Use> uses;  // of resources whose bandwidth is known
  double latency = 0;     // of its links, with the copy_overhead of each leg
  double routes = 1;      // that it is striped over, on the leg with the most
  double row_overhead = 0;
  std::optional<double> pageable_cap;  // on the rate of each copy
  std::optional<double> rate;          // bytes a second; absent if a speed on the way is unknown
  ResourceId bottleneck{};             // what sets the rate
  double fill_per_byte = 0;            // seconds that a byte of the first chunk adds
};

// What a path without a rate lacks, such as "the link a -> b has no bandwidth".
std::string unknown_speed_of(const Topology::Graph& graph, const Path& path);

}  // namespace memspace::topo
