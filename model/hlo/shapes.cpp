#include "model/hlo/shapes.h"

#include <fmt/core.h>

namespace memspace::hlo {
namespace {

bool is_unbounded(const Shape& array) {
  return std::ranges::count(array.dims, layout::Unmodelled::unbounded) > 0;
}

ValueShape read_array(layout::Cursor& cursor) {
  const std::size_t start = cursor.position();
  ValueShape shape;
  shape.array = layout::read_shape(cursor, &shape.unmodelled);
  if (shape.space() == 0) shape.array.layout.color.reset();
  if (!is_unbounded(shape.array) && !size_fits(shape.array)) {
    cursor.fail(start, "the size of this shape overflows; keep it below 2^63 elements and bytes");
  }
  return shape;
}

std::string kept_text(const layout::Unmodelled& kept) {
  return kept.attributes + kept.split + kept.metadata;
}

std::string describe_array(const ValueShape& shape) {
  std::string extents;
  for (std::size_t axis = 0; axis < shape.array.rank(); ++axis) {
    const std::int64_t extent = shape.array.dims[axis];
    const bool dynamic = (shape.unmodelled.dynamic_axes >> axis & 1) != 0;
    if (axis > 0) extents += ',';
    extents += extent < 0 ? "?" : fmt::format("{}{}", dynamic ? "<=" : "", extent);
  }
  std::string braces = to_string(shape.array.layout, shape.array.rank());
  const std::string kept = layout::excerpt(kept_text(shape.unmodelled));
  if (!kept.empty()) {
    braces.insert(braces.size() - 1, (braces.find(':') == std::string::npos ? ":" : "") + kept);
  }
  return fmt::format("{}[{}]{}", to_string(shape.array.type), extents,
                     braces == "{}" ? "" : braces);
}

}  // namespace

std::optional<std::int64_t> ValueShape::bytes() const {
  if (!is_array() || is_unbounded(array)) return std::nullopt;
  return byte_size(array);
}

std::string space_name(std::int64_t space) {
  const char* meaning = space == host_space   ? " host"
                        : space == fast_space ? " fast"
                        : space == 0          ? " default"
                                              : "";
  return fmt::format("S({}){}", space, meaning);
}

std::string describe(const ValueShape& shape) {
  using enum ValueShape::Kind;
  if (shape.kind == array) return describe_array(shape);
  if (shape.kind == tuple) return fmt::format("a tuple of {}", shape.elements.size());
  if (shape.kind == buffer) return fmt::format("b({})", describe(*shape.elements[0]));
  return shape.kind == token ? "token[]" : "opaque[]";
}

std::size_t ShapePool::Hash::operator()(const ValueShape& shape) const {
  auto hash = static_cast<std::uint64_t>(shape.kind);
  const auto add = [&](std::uint64_t number) {
    hash = (hash ^ hash >> 29 ^ number) * 0x9e3779b97f4a7c15 + 1;
  };
  const auto add_all = [&](const Dims& numbers) {
    add(numbers.size());
    for (const std::int64_t number : numbers) add(number);
  };
  const Layout& layout = shape.array.layout;
  add(static_cast<std::uint64_t>(shape.array.type));
  add_all(shape.array.dims);
  add_all(layout.minor_to_major);
  for (const Dims& tile : layout.tiles) add_all(tile);
  add_all({layout.tail_alignment, layout.element_bits, shape.space()});
  add(shape.unmodelled.dynamic_axes);
  add(std::hash<std::string>{}(kept_text(shape.unmodelled)));
  for (const ValueShape* element : shape.elements) add(std::hash<const ValueShape*>{}(element));
  return hash;
}

ValueShape ShapePool::read_tuple(layout::Cursor& cursor, const ValueShape* like, int depth) {
  cursor.check_limit(cursor.position(), depth + 1, max_tuple_depth, "tuples nest too deeply");
  ValueShape tuple{ValueShape::Kind::tuple};
  cursor.expect('(', "'('");
  if (cursor.accept(')')) return tuple;
  do {
    const std::size_t i = tuple.elements.size();
    cursor.check_limit(cursor.position(), tuple_elements_ + i + 1, max_tuple_elements,
                       "too many tuple elements");
    const ValueShape* part = like && i < like->elements.size() ? like->elements[i] : nullptr;
    tuple.elements.push_back(read(cursor, part, depth + 1));
  } while (cursor.accept(','));
  cursor.expect(')', "',' or ')'");
  return tuple;
}

const ValueShape* ShapePool::read(layout::Cursor& cursor, const ValueShape* like, int depth) {
  const std::size_t start = cursor.position();
  const std::string_view word = cursor.word();
  ValueShape shape;
  if ((word.empty() || layout::same_word(word, "b")) && cursor.peek() == '(') {
    shape = read_tuple(cursor, like, depth);
    if (!word.empty()) shape.kind = ValueShape::Kind::buffer;
    if (!word.empty() && shape.elements.size() != 1) {
      cursor.fail(start, "a buffer holds one shape; write it as b(f32[4])");
    }
  } else if (layout::same_word(word, "token") || layout::same_word(word, "opaque")) {
    shape.kind =
        layout::same_word(word, "token") ? ValueShape::Kind::token : ValueShape::Kind::opaque;
    cursor.expect('[', "'[]'");
    cursor.expect(']', "']'");
  } else {
    cursor.move_to(start);
    shape = read_array(cursor);
    if (like && like->is_array() && like->array.type == shape.array.type &&
        like->array.dims == shape.array.dims &&
        like->unmodelled.dynamic_axes == shape.unmodelled.dynamic_axes &&
        cursor.since(start).find('{') == std::string_view::npos) {
      shape = *like;
    }
  }
  const auto [kept, is_new] = shapes_.insert(std::move(shape));
  if (is_new) tuple_elements_ += kept->elements.size();
  cursor.check_limit(start, shapes_.size(), max_distinct_shapes, "too many different shapes");
  return &*kept;
}

}  // namespace memspace::hlo
