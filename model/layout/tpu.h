// The tiles that a TPU gives an array.
#pragma once

#include <memspace/shape.h>

namespace memspace::layout {

// The shape with the default tiles for its type, extents and order; as it is if it has tiles.
// Throws InputError for a type that a TPU does not keep as one array.
Shape with_tpu_tiles(Shape shape);

}  // namespace memspace::layout
