// A topology and its routes, in text for people.
#pragma once

#include <memspace/topology.h>

namespace memspace::topo {

// Devices, spaces with who addresses them, links, and the bandwidth between each pair of spaces.
std::string describe(const Topology& topology);

// The route, its time and bottleneck, why it is staged if it is, and the routes that it beat.
std::string explain_route(const Topology& topology, SpaceId from, SpaceId to, std::uint64_t bytes);

// The space's bandwidth, or its rates for reads and for writes; empty if unknown.
std::string rates_text(const Space& space);

// Rows with their columns lined up.
std::string table(const std::vector<std::vector<std::string>>& rows);

}  // namespace memspace::topo
