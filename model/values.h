// Elements as text.
#pragma once

#include <memspace/op.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace memspace {

// Reads a number, `true`, `false`, `inf`, `nan`, a complex `1+2i`, or the bits as `0x...`.
// Throws InputError, without a file or line, if the type cannot hold it.
Value parse_value(Type type, std::string_view text);

// Text that parse_value reads back to the same bits.
std::string format_value(Type type, const Value& value);

// The number as that type: integers and pred wrap, and the others round.
Value value_from(Type type, std::uint64_t number);

// Whether it is a NaN, or a complex number with one.
bool is_nan(Type type, const Value& value);

inline bool is_complex(Type type) { return type == Type::c64 || type == Type::c128; }
inline Type type_of_part(Type complex) { return complex == Type::c64 ? Type::f32 : Type::f64; }

// What a backend promises of values that a conversion cannot keep.
struct Inexact {
  bool wraps = false, rounds = false;
};
// The value as another type. Nothing where libraries need not agree.
std::optional<Value> converted(const Value& value, Type from, Type to, Inexact promised);

// The value of an integer type. A u64 above the greatest s64 gives that.
std::int64_t integer_in(Type type, const Value& value);

// With the sign of either part changed. A type that is not complex has only a real one.
Value negated(Type type, const Value& value, bool real, bool imaginary);

}  // namespace memspace
