// Which elements a view selects.
#pragma once

#include <memspace/op.h>

#include <cstdint>
#include <variant>

#include "model/ops/fields.h"
#include "model/reference/plan.h"

namespace memspace::reference {

struct Viewed {
  Shape shape;
  std::int64_t offset = 0;  // in bytes, from the source's first element to the view's
};

std::variant<Viewed, Objection> view_of(const Shape& source, const ViewKind& kind);

}  // namespace memspace::reference
