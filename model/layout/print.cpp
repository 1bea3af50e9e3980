// Writes XLA's shape notation.

#include <fmt/format.h>

#include "model/layout/notation.h"
#include "model/layout/tiling.h"
#include "topology/support/lists.h"

namespace memspace::layout {
namespace {

std::string attributes_text(const Layout& layout) {
  std::string text = tiles_text(layout);
  if (layout.tail_alignment != 1) text += fmt::format("L({})", layout.tail_alignment);
  if (layout.element_bits != 0) text += fmt::format("E({})", layout.element_bits);
  if (layout.color) text += fmt::format("S({})", *layout.color);
  return text;
}

}  // namespace

std::string comma_separated(const Dims& numbers) { return fmt::to_string(fmt::join(numbers, ",")); }

std::string order_text(const Layout& layout, std::size_t rank) {
  if (!layout.minor_to_major.empty()) return comma_separated(layout.minor_to_major);
  Dims order;
  while (rank > 0) order.push_back(static_cast<std::int64_t>(--rank));
  return comma_separated(order);
}

std::string tiles_text(const Layout& layout) {
  std::string text = layout.tiles.empty() ? "" : "T";
  const auto size_text = [](auto size) {
    return size == Layout::merged ? "*" : std::to_string(size);
  };
  for (const Dims& tile : layout.tiles) {
    text += fmt::format("({})", fmt::join(transformed(tile, size_text), ","));
  }
  return text;
}

}  // namespace memspace::layout

namespace memspace {

std::string to_string(const Layout& layout, std::size_t rank) {
  const std::string attributes = layout::attributes_text(layout);
  return fmt::format("{{{}{}{}}}", layout::order_text(layout, rank), attributes.empty() ? "" : ":",
                     attributes);
}

std::string to_string(const Shape& shape) {
  const bool is_default = layout::is_row_major(shape.layout.minor_to_major) &&
                          layout::attributes_text(shape.layout).empty();
  return fmt::format("{}[{}]{}", to_string(shape.type), layout::comma_separated(shape.dims),
                     is_default ? "" : to_string(shape.layout, shape.rank()));
}

}  // namespace memspace
