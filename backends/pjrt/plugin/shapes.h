// Element types and layouts, as PJRT and StableHLO write them.
#pragma once

#include <memspace/shape.h>

#include <vector>

#include "backends/pjrt/plugin/api.h"

namespace memspace::pjrt {

// Each throws Refusal for a type that the other side lacks.
PJRT_Buffer_Type pjrt_type(Type type);
Type type_of(PJRT_Buffer_Type type);

// The order of the axes, written out even if it is the default.
Dims minor_to_major(const Shape& shape);

// Owns the lists that a PJRT layout points to.
class LayoutArgument {
 public:
  // Throws Refusal for what the struct cannot say: padding, packing and colors.
  explicit LayoutArgument(const Shape& shape);
  LayoutArgument(const LayoutArgument&) = delete;
  LayoutArgument& operator=(const LayoutArgument&) = delete;

  PJRT_Buffer_MemoryLayout* get() { return &layout_; }

 private:
  Dims order_, tile_dims_;
  std::vector<std::size_t> tile_sizes_;
  PJRT_Buffer_MemoryLayout layout_{.struct_size = PJRT_Buffer_MemoryLayout_STRUCT_SIZE};
};

// Throws Violation if it is no layout of that array.
Layout layout_of(const PJRT_Buffer_MemoryLayout& layout, const Shape& shape);
// Of the layouts extension's text. The API prescribes no notation, so this is absent unless the
// text is in XLA's, with only attributes that Layout has. Throws Violation for an impossible order.
std::optional<Layout> layout_of(const std::string& serialized, const Shape& shape);

}  // namespace memspace::pjrt
