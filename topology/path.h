// A route in full: the links it crosses, the bandwidth it uses and the time it takes.
#pragma once

#include "topology/graph.h"

namespace memspace::topo {

// Staged bytes move in chunks of this size, and each stop between two legs holds two of them.
constexpr std::uint64_t staging_chunk = 4 << 20;

// Bandwidth that transfers share: one direction of a link, the cap on both, or a space's own.
enum class ResourceId : std::uint32_t {};

std::size_t resource_count(const Topology::Graph& graph);
std::optional<double> bandwidth_of(const Topology::Graph& graph, ResourceId resource);
std::string name_of(const Topology::Graph& graph, ResourceId resource);

struct Use {
  ResourceId resource{};
  double times = 1;  // how often each byte passes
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

struct Path {
  Path(const Topology::Graph& graph, std::vector<Leg> chain);

  // The time before the bytes arrive at the full rate: latency, and filling the pipeline.
  double lead_time(std::uint64_t bytes) const;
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
  double latency = 0;
  std::optional<double> rate;  // bytes a second; absent if a speed on the way is unknown
  ResourceId bottleneck{};     // what sets the rate
  double fill_per_byte = 0;    // seconds that a byte of the first chunk adds
};

// What a path without a rate lacks, such as "the link a -> b has no bandwidth".
std::string unknown_speed_of(const Topology::Graph& graph, const Path& path);

}  // namespace memspace::topo
