// Reads XLA's shape notation.

#include <array>

#include "model/layout/notation.h"
#include "model/layout/tiling.h"
#include "topology/support/every.h"
#include "topology/support/words.h"

namespace memspace::layout {
namespace {

struct AttributeName {
  std::string_view name, meaning;
};

// In the order in which XLA wants them.
constexpr std::array<AttributeName, 10> attribute_names{{
    {"D", "dimension level types"},
    {"T", "tiles"},
    {"L", "tail alignment"},
    {"#", "the index type of a sparse array"},
    {"*", "the pointer type of a sparse array"},
    {"E", "element size"},
    {"S", "memory space"},
    {"SC", "split configurations"},
    {"P", "a physical shape"},
    {"M", "a dynamic shape's metadata prefix"},
}};
constexpr std::int64_t max_element_bits = 1024;

Type read_type(Cursor& cursor) {
  const std::size_t start = cursor.position();
  if (cursor.peek() == '(') cursor.fail(start, "a tuple is not an array; give one of its elements");
  const std::string_view name = cursor.word();
  if (name.empty()) cursor.fail_expecting("a shape, such as f32[8,128]{1,0}");
  if (const auto type = find_type(name)) return *type;
  if (same_word(name, "token") || same_word(name, "opaque")) {
    cursor.fail(start, "'{}' has no elements; give an array, such as f32[4]", name);
  }

  const std::string shown = excerpt(name);
  cursor.fail(start, "unknown element type '{}'; {}", shown,
              suggest(shown, words_for<Type>(type_count)));
}

void check_rank(Cursor& cursor, const Dims& so_far) {
  cursor.check_limit(cursor.position(), so_far.size() + 1, max_rank, "too many dimensions");
}

Dims read_extents(Cursor& cursor, Unmodelled* kept) {
  Dims dims;
  cursor.expect('[', "'[' and the dimensions; a scalar has []");
  if (cursor.accept(']')) return dims;
  do {
    check_rank(cursor, dims);
    const char first = cursor.peek();
    const std::size_t start = cursor.position();
    const bool unbounded = cursor.accept('?');
    if (unbounded || cursor.accept("<=")) {
      if (!kept) cursor.fail(start, "a dynamic dimension is not modelled; give a fixed size");
      kept->dynamic_axes |= std::uint64_t{1} << dims.size();
    }
    dims.push_back(unbounded ? Unmodelled::unbounded : cursor.number("a size of 0 or more"));
    const bool padded = dims.size() > 1 && cursor.position() - start == 3 && first == '0';
    if (padded) cursor.fail(start, "a comma starts a new dimension; write thousands without one");
  } while (cursor.accept(','));
  cursor.expect(']', "',' or ']'");
  return dims;
}

Dims read_order(Cursor& cursor, std::size_t rank) {
  Dims order;
  if (cursor.peek() != ':' && cursor.peek() != '}') {
    do {
      const std::size_t start = cursor.position();
      const std::int64_t axis = cursor.number("a dimension number");
      if (static_cast<std::size_t>(axis) >= rank) {
        cursor.fail(start,
                    "an array of rank {} has no dimension {}; list each of its "
                    "dimensions once, counting from 0",
                    rank, axis);
      }
      if (std::find(order.begin(), order.end(), axis) != order.end()) {
        cursor.fail(start, "dimension {} is listed twice; list each once", axis);
      }
      order.push_back(axis);
    } while (cursor.accept(','));
  }
  if (cursor.peek() != ':' && cursor.peek() != '}') cursor.fail_expecting("',', ':' or '}'");
  if (order.size() != rank) {
    cursor.fail(cursor.position(),
                "the order lists {} of {} dimensions; list them all, minor to major", order.size(),
                rank);
  }
  if (is_row_major(order)) order.clear();
  return order;
}

std::int64_t read_positive(Cursor& cursor, std::string_view what) {
  const std::size_t start = cursor.position();
  const std::int64_t value = cursor.number(what);
  if (value == 0) cursor.fail(start, "{} cannot be 0; use 1 or more", what);
  return value;
}

Dims read_tile(Cursor& cursor) {
  Dims tile;
  std::size_t last = 0;
  cursor.expect('(', "'('");
  do {
    check_rank(cursor, tile);
    last = cursor.position();
    tile.push_back(cursor.accept('*') ? Layout::merged : read_positive(cursor, "a tile size"));
  } while (cursor.accept(','));
  if (tile.back() == Layout::merged) {
    cursor.fail(last, "'*' merges a dimension into the next, and there is none; end with a size");
  }
  cursor.expect(')', "',' or ')'");
  return tile;
}

void read_tiles(Cursor& cursor, Layout& layout) {
  do {
    cursor.check_limit(cursor.position(), layout.tiles.size() + 1, max_tile_levels,
                       "too many tile levels");
    layout.tiles.push_back(read_tile(cursor));
  } while (cursor.peek() == '(');
}

// The argument of L, E or S.
void read_setting(Cursor& cursor, std::string_view name, Layout& layout) {
  cursor.expect('(', "'('");
  const std::size_t start = cursor.position();
  if (name == "L") {
    layout.tail_alignment = read_positive(cursor, "a tail alignment");
  } else if (name == "S") {
    layout.color = cursor.number("the number of a memory space");
  } else if (const std::int64_t bits = cursor.number("a size in bits"); bits <= max_element_bits) {
    layout.element_bits = static_cast<int>(bits);
  } else {
    cursor.fail(start, "the element is too wide; the limit is {} bits", max_element_bits);
  }
  cursor.expect(')', "')'");
}

void keep_attribute(Cursor& cursor, std::string_view name, std::string& kept) {
  if (cursor.peek() != '(') cursor.fail_expecting("'('");
  kept += name;
  while (cursor.peek() == '(') {
    const std::size_t start = cursor.position();
    cursor.skip_group();
    for (const char c : cursor.since(start)) {
      if (static_cast<unsigned char>(c) > ' ') kept += c;
    }
  }
}

const AttributeName* read_attribute_name(Cursor& cursor) {
  const std::size_t start = cursor.position();
  if (!cursor.accept('#') && !cursor.accept('*') && cursor.word().empty()) {
    cursor.fail_expecting("'}' or an attribute, such as T(8,128)");
  }
  const std::string_view name = cursor.since(start);
  for (const AttributeName& known : attribute_names) {
    if (same_word(known.name, name)) return &known;
  }
  cursor.fail(start, "unknown layout attribute '{}'; use T(..), L(n), E(n) or S(n)", excerpt(name));
}

void read_attributes(Cursor& cursor, Layout& layout, Unmodelled* kept) {
  const AttributeName* previous = nullptr;
  while (cursor.peek() != '}') {
    const std::size_t start = cursor.position();
    const AttributeName* attribute = read_attribute_name(cursor);
    const std::string_view name = attribute->name;
    if (attribute == previous) {
      cursor.fail(start, "{} is given twice; {}", name,
                  name == "T" ? "write levels as T(8,128)(2,1)" : "keep one");
    }
    if (previous && attribute < previous) {
      cursor.fail(start, "{} is out of order; put it before {}", name, previous->name);
    }
    previous = attribute;
    if (name == "T") {
      read_tiles(cursor, layout);
    } else if (name == "L" || name == "E" || name == "S") {
      read_setting(cursor, name, layout);
    } else if (kept) {
      keep_attribute(cursor, name,
                     name == "SC"  ? kept->split
                     : name == "M" ? kept->metadata
                                   : kept->attributes);
    } else {
      cursor.fail(start, "the attribute {}(..), {}, is not modelled; leave it out", name,
                  attribute->meaning);
    }
  }
}

Layout read_layout(Cursor& cursor, std::size_t rank, Unmodelled* kept) {
  Layout layout;
  cursor.expect('{', "a layout, such as {1,0}");
  layout.minor_to_major = read_order(cursor, rank);
  if (cursor.accept(':')) read_attributes(cursor, layout, kept);
  cursor.expect('}', "'}'");
  return layout;
}

}  // namespace

Shape read_shape(Cursor& cursor, Unmodelled* kept) {
  Shape shape;
  shape.type = read_type(cursor);
  shape.dims = read_extents(cursor, kept);
  if (cursor.peek() == '{') shape.layout = read_layout(cursor, shape.rank(), kept);
  return shape;
}

}  // namespace memspace::layout

namespace memspace {

Shape parse_shape(std::string_view text) {
  layout::Cursor cursor{text};
  Shape shape = layout::read_shape(cursor, nullptr);
  if (!cursor.at_end()) cursor.fail_expecting("the end of the shape");
  return shape;
}

Layout parse_layout(std::string_view text, std::size_t rank) {
  layout::Cursor cursor{text};
  Layout parsed = layout::read_layout(cursor, rank, nullptr);
  if (!cursor.at_end()) cursor.fail_expecting("the end of the layout");
  return parsed;
}

}  // namespace memspace
