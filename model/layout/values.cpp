#include "model/values.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "model/layout/cursor.h"
#include "model/layout/floats.h"
#include "topology/support/arithmetic.h"

namespace memspace {
namespace {

using layout::FloatFormat;

static_assert(std::endian::native == std::endian::little);
__extension__ using ValueBits = unsigned __int128;

ValueBits bits_in(const Value& value) { return std::bit_cast<ValueBits>(value); }
Value value_with(ValueBits bits) { return std::bit_cast<Value>(bits); }
ValueBits low_ones(int count) { return ~ValueBits{0} >> (128 - count); }
bool is_floating(Type type) { return type != Type::pred && !is_integer(type); }

// Part 0 is the real one.
std::uint64_t float_part(const FloatFormat& format, ValueBits bits, int part) {
  return static_cast<std::uint64_t>(bits >> (part * format.bits()) & low_ones(format.bits()));
}

// The number may have a plus sign.
template <typename Number, typename... Base>
std::optional<Number> signed_number(std::string_view text, Base... base) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return parse_number<Number>(text, base...);
}

std::optional<ValueBits> read_hex_bits(Type type, std::string_view digits) {
  if (digits.empty()) return std::nullopt;
  ValueBits bits = 0;
  for (const char& c : digits) {
    const auto digit = signed_number<unsigned>({&c, 1}, 16);
    if (!digit || bits > low_ones(124)) return std::nullopt;
    bits = bits << 4 | *digit;
  }
  return bits <= low_ones(value_bits(type)) ? std::optional{bits} : std::nullopt;
}

std::uint64_t greatest_integer(Type type) {
  return static_cast<std::uint64_t>(low_ones(value_bits(type)) >>
                                    (is_signed_integer(type) ? 1 : 0));
}

std::int64_t least_integer(Type type) {
  return is_signed_integer(type) ? -static_cast<std::int64_t>(greatest_integer(type)) - 1 : 0;
}

std::optional<ValueBits> read_integer_bits(Type type, std::string_view text) {
  if (text.starts_with('-')) {
    const auto number = signed_number<std::int64_t>(text);
    if (!number || *number < least_integer(type)) return std::nullopt;
    return static_cast<std::uint64_t>(*number) & low_ones(value_bits(type));
  }
  const auto number = signed_number<std::uint64_t>(text);
  if (!number || *number > greatest_integer(type)) return std::nullopt;
  return *number;
}

std::optional<std::uint64_t> read_real_bits(const FloatFormat& format, std::string_view text) {
  if (text.ends_with(')')) return std::nullopt;  // from_chars would drop the payload of nan(1)
  if (format.bits() == 32) {                     // so as to round only once
    const auto number = signed_number<float>(text);
    return number ? format.encode(*number) : std::nullopt;
  }
  const auto number = signed_number<double>(text);
  return number ? format.encode(*number) : std::nullopt;
}

std::optional<ValueBits> read_complex_bits(const FloatFormat& format, std::string_view text) {
  if (layout::to_lower(text.back()) != 'i') return read_real_bits(format, text);
  text.remove_suffix(1);
  std::size_t sign = 0;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if ((text[i] == '+' || text[i] == '-') && layout::to_lower(text[i - 1]) != 'e') sign = i;
  }
  const auto real = read_real_bits(format, sign == 0 ? "0" : text.substr(0, sign));
  const auto imaginary = read_real_bits(format, text.substr(sign));
  if (!real || !imaginary) return std::nullopt;
  return ValueBits{*imaginary} << format.bits() | *real;
}

std::optional<ValueBits> read_value_bits(Type type, std::string_view text) {
  if (text.empty()) return std::nullopt;
  if (layout::same_word(text.substr(0, 2), "0x")) return read_hex_bits(type, text.substr(2));
  if (type == Type::pred && layout::same_word(text, "true")) return 1;
  if (type == Type::pred && layout::same_word(text, "false")) return 0;
  if (!is_floating(type)) return read_integer_bits(type, text);
  if (is_complex(type)) return read_complex_bits(FloatFormat::of(type), text);
  return read_real_bits(FloatFormat::of(type), text);
}

std::string accepted_values(Type type) {
  if (type == Type::pred) return "true or false";
  if (is_integer(type)) {
    return fmt::format("a whole number from {} to {}", least_integer(type), greatest_integer(type));
  }
  return fmt::format("a number in its range, such as {}, or its {} bits as 0x...",
                     is_complex(type) ? "1+2.5i" : "1.5", value_bits(type));
}

// The shortest text that reads back; nothing for a NaN with a sign or a payload.
std::optional<std::string> real_text(const FloatFormat& format, std::uint64_t code) {
  const double number = format.decode(code);
  if (std::isnan(number)) {
    return format.encode(number) == code ? std::optional<std::string>{"nan"} : std::nullopt;
  }
  if (number == std::trunc(number) && std::abs(number) < 1e15) return fmt::format("{:.0f}", number);
  if (format.bits() == 32) return fmt::format("{}", static_cast<float>(number));
  for (int digits = 1; format.bits() < 32 && digits < 8; ++digits) {
    const std::string text = fmt::format("{:.{}g}", number, digits);
    if (read_real_bits(format, text) == code)
      return fmt::format("{}", *signed_number<double>(text));
  }
  return fmt::format("{}", number);
}

std::optional<std::string> number_text(Type type, ValueBits bits) {
  if (bits > low_ones(value_bits(type))) return std::nullopt;
  if (type == Type::pred) return bits != 0 ? "true" : "false";
  if (is_integer(type)) {
    if (bits <= greatest_integer(type)) return std::to_string(static_cast<std::uint64_t>(bits));
    return std::to_string(static_cast<std::int64_t>(bits | ~low_ones(value_bits(type))));
  }
  const FloatFormat format = FloatFormat::of(type);
  auto real = real_text(format, float_part(format, bits, 0));
  if (!real || !is_complex(type)) return real;
  const auto imaginary = real_text(format, float_part(format, bits, 1));
  if (!imaginary) return std::nullopt;
  return fmt::format("{}{}{}i", *real, imaginary->starts_with('-') ? "" : "+", *imaginary);
}

// It holds every value of every real type.
using Wide = long double;
static_assert(std::numeric_limits<Wide>::digits >= 64);

Wide number_in(Type type, ValueBits bits, int part) {
  if (is_floating(type)) {
    const FloatFormat format = FloatFormat::of(type);
    return format.decode(float_part(format, bits, part));
  }
  if (type == Type::pred) return bits != 0 ? 1 : 0;
  if (bits <= greatest_integer(type)) return static_cast<std::uint64_t>(bits);
  return static_cast<std::int64_t>(bits | ~low_ones(value_bits(type)));
}

// Some libraries flush what is subnormal as an f32 to zero.
bool is_unsettled(Wide number) {
  return std::isnan(number) ||
         (number != 0 && std::abs(number) < std::numeric_limits<float>::min());
}

std::optional<ValueBits> as_integer(Wide number, Type to, bool may_wrap, bool may_round) {
  const Wide whole = std::trunc(number);
  const bool fits = whole >= least_integer(to) && whole <= greatest_integer(to);
  if ((!fits && !may_wrap) || (whole != number && !may_round)) return std::nullopt;
  const auto magnitude = static_cast<std::uint64_t>(std::abs(whole));
  return (whole < 0 ? -magnitude : magnitude) & low_ones(value_bits(to));
}

// Libraries reach the narrow formats directly or by way of f32, so both ways have to agree.
std::optional<ValueBits> as_float(Wide number, const FloatFormat& format, bool may_round) {
  const auto near = static_cast<double>(number);
  std::optional<std::uint64_t> code = format.encode(near);
  if (code && format.bits() < 64) {
    const auto through_f32 = format.encode(static_cast<float>(number));
    if (format.bits() < 32 && (near != number || through_f32 != code)) return std::nullopt;
    code = through_f32;
  }
  if (!code || (!may_round && format.decode(*code) != number)) return std::nullopt;
  return *code;
}

}  // namespace

std::optional<Value> converted(const Value& value, Type from, Type to, Inexact promised) {
  if (from == to) return value;
  const Wide real = number_in(from, bits_in(value), 0);
  const Wide imaginary = is_complex(from) ? number_in(from, bits_in(value), 1) : 0;
  if (is_unsettled(real) || is_unsettled(imaginary) || (imaginary != 0 && !is_complex(to)))
    return std::nullopt;
  if (to == Type::pred) return value_with(real != 0 ? 1 : 0);
  if (is_integer(to)) {
    const auto bits = as_integer(real, to, promised.wraps && !is_floating(from), promised.rounds);
    return bits ? std::optional{value_with(*bits)} : std::nullopt;
  }
  const FloatFormat format = FloatFormat::of(to);
  const auto low = as_float(real, format, promised.rounds);
  const auto high = is_complex(to) ? as_float(imaginary, format, promised.rounds) : ValueBits{0};
  if (!low || !high) return std::nullopt;
  return value_with(*high << format.bits() | *low);
}

std::int64_t integer_in(Type type, const Value& value) {
  return static_cast<std::int64_t>(std::min<Wide>(number_in(type, bits_in(value), 0), INT64_MAX));
}

Value negated(Type type, const Value& value, bool real, bool imaginary) {
  const ValueBits bits = bits_in(value);
  if (is_integer(type)) return real ? value_with(-bits & low_ones(value_bits(type))) : value;
  const int part = FloatFormat::of(type).bits();
  const ValueBits signs = ValueBits{imaginary && is_complex(type)} << part | ValueBits{real};
  return value_with(bits ^ signs << (part - 1));
}

Value parse_value(Type type, std::string_view text) {
  if (const auto bits = read_value_bits(type, text)) return value_with(*bits);
  throw InputError{fmt::format("{} cannot hold '{}'; give {}", to_string(type),
                               layout::excerpt(text), accepted_values(type))};
}

std::string format_value(Type type, const Value& value) {
  if (auto text = number_text(type, bits_in(value))) return *std::move(text);
  return fmt::format("0x{:0{}x}", bits_in(value), 2 * byte_width(type));
}

Value value_from(Type type, std::uint64_t number) {
  if (!is_floating(type)) return value_with(number & low_ones(value_bits(type)));
  if (type == Type::f32)
    return value_with(std::bit_cast<std::uint32_t>(static_cast<float>(number)));
  return value_with(FloatFormat::of(type).nearest(number));
}

bool is_nan(Type type, const Value& value) {
  if (!is_floating(type)) return false;
  const FloatFormat format = FloatFormat::of(type);
  const auto part_is_nan = [&](int part) {
    return std::isnan(format.decode(float_part(format, bits_in(value), part)));
  };
  return part_is_nan(0) || (is_complex(type) && part_is_nan(1));
}

}  // namespace memspace
