// The entries of `links`: pairs, one-way links, all-to-all, rings and tori.
#pragma once

#include "topology/graph.h"
#include "topology/yaml/entry.h"

namespace memspace::topo {

constexpr std::size_t max_links = 1'000'000;

// Appends the links that the entry stands for.
void add_links(const Entry& entry, Names& names, std::vector<Link>& links);

}  // namespace memspace::topo
