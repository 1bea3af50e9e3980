// Where the elements of a view are.
#pragma once

#include <cstdint>

#include "model/ops/fields.h"

namespace memspace::runtime {

struct Viewed {
  Shape shape;
  std::int64_t shift = 0;  // bytes from the source's element zero to the view's
};

// Refuses a view that the source does not allow.
Viewed view_of(const Shape& source, const ViewKind& kind);

}  // namespace memspace::runtime
