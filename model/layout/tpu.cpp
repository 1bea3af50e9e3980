// The compiler that chooses these is closed, so they follow the layouts in its published dumps.
#include "model/layout/tpu.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <bit>

namespace memspace::layout {
namespace {

// A vector register holds 8 rows of 128 words of 32 bits.
constexpr std::int64_t tpu_lanes = 128, tpu_sublanes = 8;
constexpr int tpu_word_bits = 32;

// The first power of two that holds the extent, but within the two bounds.
std::int64_t tile_extent(std::int64_t extent, std::int64_t least, std::int64_t most) {
  const auto bounded = static_cast<std::uint64_t>(std::clamp(extent, least, std::max(least, most)));
  return static_cast<std::int64_t>(std::bit_ceil(bounded));
}

}  // namespace

Shape with_tpu_tiles(Shape shape) {
  Layout& layout = shape.layout;
  if (!layout.tiles.empty()) return shape;
  if (shape.type != Type::pred && value_bits(shape.type) == 4 && layout.element_bits == 0)
    layout.element_bits = 4;
  const int bits = element_bits(shape);
  if (tpu_word_bits % bits != 0) {
    throw InputError{
        fmt::format("a TPU has no tiles for elements of {} bits; it splits wide ones into arrays "
                    "of 32 bits, so give one of those",
                    bits)};
  }
  const std::int64_t packed = tpu_word_bits / bits;  // rows that share a word
  if (shape.rank() == 0) {
    layout.tiles = {{tpu_lanes * packed}};
  } else if (shape.rank() == 1) {
    layout.tiles = {{tile_extent(shape.dims[0], tpu_lanes * packed, tpu_lanes * tpu_sublanes)}};
    if (packed > 1) layout.tiles.push_back({tpu_lanes});
  } else {
    const std::size_t rows = layout.minor_to_major.empty()
                                 ? shape.rank() - 2
                                 : static_cast<std::size_t>(layout.minor_to_major[1]);
    layout.tiles = {{tile_extent(shape.dims[rows], packed, tpu_sublanes), tpu_lanes}};
  }
  if (packed > 1 && shape.rank() > 0) layout.tiles.push_back({packed, 1});
  return shape;
}

}  // namespace memspace::layout
