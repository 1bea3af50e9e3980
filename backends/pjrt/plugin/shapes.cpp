#include "backends/pjrt/plugin/shapes.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <span>
#include <utility>

namespace memspace::pjrt {
namespace {

// clang-format off
constexpr std::pair<Type, PJRT_Buffer_Type> type_pairs[]{
    {Type::pred, PJRT_Buffer_Type_PRED},
    {Type::s2, PJRT_Buffer_Type_S2},     {Type::u2, PJRT_Buffer_Type_U2},
    {Type::s4, PJRT_Buffer_Type_S4},     {Type::u4, PJRT_Buffer_Type_U4},
    {Type::s8, PJRT_Buffer_Type_S8},     {Type::u8, PJRT_Buffer_Type_U8},
    {Type::s16, PJRT_Buffer_Type_S16},   {Type::u16, PJRT_Buffer_Type_U16},
    {Type::s32, PJRT_Buffer_Type_S32},   {Type::u32, PJRT_Buffer_Type_U32},
    {Type::s64, PJRT_Buffer_Type_S64},   {Type::u64, PJRT_Buffer_Type_U64},
    {Type::f16, PJRT_Buffer_Type_F16},   {Type::bf16, PJRT_Buffer_Type_BF16},
    {Type::f32, PJRT_Buffer_Type_F32},   {Type::f64, PJRT_Buffer_Type_F64},
    {Type::c64, PJRT_Buffer_Type_C64},   {Type::c128, PJRT_Buffer_Type_C128},
    {Type::f4e2m1fn, PJRT_Buffer_Type_F4E2M1FN},
    {Type::f8e3m4, PJRT_Buffer_Type_F8E3M4},
    {Type::f8e4m3, PJRT_Buffer_Type_F8E4M3},
    {Type::f8e4m3fn, PJRT_Buffer_Type_F8E4M3FN},
    {Type::f8e4m3fnuz, PJRT_Buffer_Type_F8E4M3FNUZ},
    {Type::f8e4m3b11fnuz, PJRT_Buffer_Type_F8E4M3B11FNUZ},
    {Type::f8e5m2, PJRT_Buffer_Type_F8E5M2},
    {Type::f8e5m2fnuz, PJRT_Buffer_Type_F8E5M2FNUZ},
    {Type::f8e8m0fnu, PJRT_Buffer_Type_F8E8M0FNU}};
// clang-format on

Layout strided_layout(const PJRT_Buffer_MemoryLayout_Strides& strides, const Shape& shape) {
  Layout layout;
  const int width = byte_width(shape.type);
  for (const std::int64_t bytes : std::span{strides.byte_strides, strides.num_byte_strides}) {
    if (bytes % width == 0) layout.strides.push_back(bytes / width);
  }
  if (layout.strides.size() != shape.rank()) {
    throw Violation{"the plugin reports strides that are not whole elements, one for each axis"};
  }
  return layout;
}

}  // namespace

PJRT_Buffer_Type pjrt_type(Type type) {
  for (const auto& [ours, theirs] : type_pairs) {
    if (ours == type) return theirs;
  }
  throw Refusal{fmt::format("PJRT has no type {}", to_string(type))};
}

Type type_of(PJRT_Buffer_Type type) {
  for (const auto& [ours, theirs] : type_pairs) {
    if (theirs == type) return ours;
  }
  throw Violation{fmt::format("the plugin reports the element type {}", static_cast<int>(type))};
}

Dims minor_to_major(const Shape& shape) {
  Dims order = shape.layout.minor_to_major;
  for (std::size_t axis = shape.rank(); order.size() < shape.rank();) {
    order.push_back(static_cast<std::int64_t>(--axis));
  }
  return order;
}

LayoutArgument::LayoutArgument(const Shape& shape) : order_{minor_to_major(shape)} {
  const Layout& layout = shape.layout;
  if (layout != Layout{.minor_to_major = layout.minor_to_major, .tiles = layout.tiles}) {
    throw Refusal{"a PJRT layout has only an order and tiles"};
  }
  for (const Dims& tile : layout.tiles) {
    for (const std::int64_t extent : tile) {
      if (extent == Layout::merged) throw Refusal{"a PJRT tile cannot merge axes"};
      tile_dims_.push_back(extent);
    }
    tile_sizes_.push_back(tile.size());
  }
  layout_.type = PJRT_Buffer_MemoryLayout_Type_Tiled;
  layout_.tiled = {.struct_size = PJRT_Buffer_MemoryLayout_Tiled_STRUCT_SIZE,
                   .minor_to_major = order_.data(),
                   .minor_to_major_size = order_.size(),
                   .tile_dims = tile_dims_.data(),
                   .tile_dim_sizes = tile_sizes_.data(),
                   .num_tiles = tile_sizes_.size()};
}

Layout layout_of(const PJRT_Buffer_MemoryLayout& reported, const Shape& shape) {
  if (reported.type == PJRT_Buffer_MemoryLayout_Type_Strides) {
    return strided_layout(reported.strides, shape);
  }
  const PJRT_Buffer_MemoryLayout_Tiled& tiled = reported.tiled;
  Layout layout;
  layout.minor_to_major.assign(tiled.minor_to_major,
                               tiled.minor_to_major + tiled.minor_to_major_size);
  const std::int64_t* extents = tiled.tile_dims;
  for (const std::size_t size : std::span{tiled.tile_dim_sizes, tiled.num_tiles}) {
    layout.tiles.emplace_back(extents, extents + size);
    extents += size;
  }
  try {
    return parse_layout(to_string(layout, shape.rank()), shape.rank());
  } catch (const InputError& error) {
    throw Violation{fmt::format("the plugin reports an impossible layout: {}", error.what())};
  }
}

std::optional<Layout> layout_of(const std::string& serialized, const Shape& shape) {
  try {
    Layout layout = parse_layout(serialized, shape.rank());
    layout.color.reset();  // the API does not say which number a memory has
    return layout;
  } catch (const InputError& error) {
    const bool only_an_order = serialized.starts_with('{') &&
                               serialized.find_first_not_of("{0123456789,}") == std::string::npos;
    if (!only_an_order) return std::nullopt;
    throw Violation{fmt::format("the plugin reports an impossible layout: {}", error.what())};
  }
}

}  // namespace memspace::pjrt
