// The shapes of HLO values: arrays, tuples and tokens.
#pragma once

#include <memspace/shape.h>

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "model/layout/notation.h"

namespace memspace::hlo {

inline constexpr std::int64_t fast_space = 1;
inline constexpr std::int64_t host_space = 5;

inline constexpr int max_tuple_depth = 100;
inline constexpr std::size_t max_distinct_shapes = 500'000;
inline constexpr std::size_t max_tuple_elements = 10'000'000;  // over all distinct tuples

struct ValueShape {
  enum class Kind : std::uint8_t { array, tuple, token, opaque, buffer };

  Kind kind = Kind::array;
  Shape array;
  layout::Unmodelled unmodelled;
  std::vector<const ValueShape*> elements;  // of a tuple; a buffer, b(..), has one

  bool is_array() const { return kind == Kind::array; }
  bool is_tuple() const { return kind == Kind::tuple; }
  std::int64_t space() const { return array.layout.color.value_or(0); }
  // Nothing unless it is an array whose dimensions have bounds.
  std::optional<std::int64_t> bytes() const;
  bool operator==(const ValueShape&) const = default;
};

// "S(5) host", for messages.
std::string space_name(std::int64_t space);

// For messages: an array in full, with its layout, but a tuple only by its length.
std::string describe(const ValueShape& shape);

// Owns shapes. Equal shapes have the same address.
class ShapePool {
 public:
  // An array that is written without a layout gets that of the same part of `like`, if it fits.
  const ValueShape* read(layout::Cursor& cursor, const ValueShape* like = nullptr, int depth = 0);

 private:
  struct Hash {
    std::size_t operator()(const ValueShape& shape) const;
  };

  ValueShape read_tuple(layout::Cursor& cursor, const ValueShape* like, int depth);

  std::unordered_set<ValueShape, Hash> shapes_;
  std::size_t tuple_elements_ = 0;
};

}  // namespace memspace::hlo
