// The bytes of its storage that a region touches, found by arithmetic at any size.
#pragma once

#include "model/reference/lattice.h"
#include "model/reference/region.h"

namespace memspace::reference {

// Simplified lattices, counted from the start of the storage. Exact, but that a window which tiles
// cut into tens of thousands of irregular pieces is widened to whole tiles.
std::vector<Lattice> footprint_of(const Region& region);

}  // namespace memspace::reference
