// Cuts a box of elements into pieces within which two layouts, tiled or not, are both just strides.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <functional>

#include "backends/runtime/planner.h"

namespace memspace::runtime {

// Loops in no order, with offsets and steps in elements.
struct Piece {
  std::int64_t source_offset = 0, target_offset = 0;
  boost::container::small_vector<Nest::Loop, Nest::max_rank> loops;
};

// The box, for layouts without tiles.
Piece whole_piece(const Box& source, const Box& target, const Dims& size);

// Calls `take` for pieces that hold each element of the box once. The box is not empty. The number
// of pieces depends on the tiles, not on the box's size.
void for_each_piece(const Box& source, const Box& target, const Dims& size,
                    const std::function<void(Piece&)>& take);

}  // namespace memspace::runtime
