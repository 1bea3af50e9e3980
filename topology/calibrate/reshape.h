// The changes that measurements make to a topology besides its figures.
#pragma once

#include "topology/calibrate/evidence.h"

namespace memspace::topo {

// The topology with its links listed, and with no_peer as the tools found it.
Description with_peer_access(const Topology& topology, const Readings& readings,
                             std::vector<std::string>& notes);

// A link has one rate for both directions, so one that is faster one way becomes two. Says whether
// there was any.
bool split_lopsided_links(Description& description, const Evidence& evidence);

}  // namespace memspace::topo
