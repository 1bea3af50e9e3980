// What an op's reads and writes cost: the bytes that travel, and the rows that they are in.
#pragma once

#include "model/reference/region.h"

namespace memspace::simulate {

struct Traffic {
  std::uint64_t bytes = 0;
  std::uint64_t rows = 1;  // pieces with gaps between them, on the side that has more
};

Traffic traffic_of_read(const reference::Region& source);
// A whole array is written with its padding, which is how `hlo` counts a transfer too.
Traffic traffic_of_copy(const reference::Region& source, const Shape& whole_target);
Traffic traffic_of_copy(const reference::Region& source, const reference::Region& target);
// A fill writes and does not read. This is the copy within the space that takes as long.
Traffic traffic_of_fill(const reference::Region& target, const Topology& topology);

}  // namespace memspace::simulate
