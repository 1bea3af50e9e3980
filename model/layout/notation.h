// XLA's notation in parts: a shape in the middle of a longer text, and the pieces of a layout.
#pragma once

#include <memspace/shape.h>

#include <string>

#include "model/layout/cursor.h"

namespace memspace::layout {

inline constexpr std::size_t max_rank = 64;  // of an array, and of a tile
inline constexpr std::size_t max_tile_levels = 16;

// What XLA can say of an array and Shape cannot.
struct Unmodelled {
  static constexpr std::int64_t unbounded = -1;  // the extent of a `?` dimension

  std::uint64_t dynamic_axes = 0;  // a bit for each `<=n` or `?`
  std::string split;               // SC(..)
  std::string attributes;          // D(), #(), *() and P()
  std::string metadata;            // M(), which XLA never compares

  bool operator==(const Unmodelled&) const = default;
};

// Reads one array shape. What Shape cannot hold goes to `kept` or, if that is null, is refused.
Shape read_shape(Cursor& cursor, Unmodelled* kept);

std::string comma_separated(const Dims& numbers);                // 8,128
std::string order_text(const Layout& layout, std::size_t rank);  // 1,0
std::string tiles_text(const Layout& layout);                    // T(8,128)(2,1), or nothing

}  // namespace memspace::layout
