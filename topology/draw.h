// Pictures of a topology, through Graphviz.
#pragma once

#include <memspace/topology.h>

namespace memspace::topo {

constexpr std::size_t max_drawn_parts = 2000;  // boxes and lines

// In a machine of more than a few parts, those that are alike are drawn once unless `expand`.
// Throws InputError if the picture would have too many parts.
std::string draw_dot(const Topology& topology, bool expand);

// By node, a number that the spaces and switches share which the picture draws as one.
std::vector<std::size_t> alike_nodes(const Topology& topology);

// Runs Graphviz's dot. Throws Unavailable without it.
std::string dot_to_svg(const std::string& dot);

}  // namespace memspace::topo
