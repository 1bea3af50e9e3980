// One element from one format to another, for the host and for kernels. It uses integers alone, so
// that every device gives the same bits.
#pragma once

#include <memspace/nest.h>

#include <cstdint>

#ifdef __CUDACC__
#define MEMSPACE_ANYWHERE __host__ __device__ inline
#else
#define MEMSPACE_ANYWHERE inline
#endif

namespace memspace::runtime {

// significand * 2^exponent, unless it is special.
struct Number {
  enum class Kind : std::uint8_t { finite, infinite, nan };
  Kind kind;
  bool negative;
  std::uint64_t significand;
  int exponent;
};

MEMSPACE_ANYWHERE std::uint64_t ones_of(int bits) { return ~std::uint64_t{0} >> (64 - bits); }

MEMSPACE_ANYWHERE Number decoded(const Nest::Format& format, std::uint64_t code) {
  using Kind = Nest::Format::Kind;
  if (format.kind == Kind::truth) return {{}, false, code != 0 ? 1U : 0U, 0};
  const bool negative = format.kind != Kind::unsigned_integer && code >> (format.bits - 1) != 0;
  if (format.kind != Kind::floating)
    return {{}, negative, negative ? (0 - code) & ones_of(format.bits) : code, 0};
  const std::uint64_t magnitude = code & ones_of(format.bits - 1);
  if (magnitude > format.largest || (negative && magnitude == 0 && !format.has_minus_zero)) {
    const bool infinite = format.has_infinity && magnitude == format.largest + 1;
    return {infinite ? Number::Kind::infinite : Number::Kind::nan, negative, 1, 0};
  }
  const auto field = static_cast<int>(magnitude >> format.mantissa_bits);
  const std::uint64_t leading = field == 0 ? 0 : std::uint64_t{1} << format.mantissa_bits;
  return {{},
          negative,
          leading | (magnitude & ones_of(format.mantissa_bits)),
          (field == 0 ? 1 : field) - format.bias - format.mantissa_bits};
}

// Of a number that is finite and not zero. Ties go to the even code.
MEMSPACE_ANYWHERE std::uint64_t nearest_magnitude(const Nest::Format& format,
                                                  const Number& number) {
  int top = 0;
  for (int step = 32; step > 0; step /= 2)
    top += number.significand >> (top + step) != 0 ? step : 0;
  const int lowest = 1 - format.bias;
  const int scale = top + number.exponent < lowest ? lowest : top + number.exponent;
  const int dropped = scale - format.mantissa_bits - number.exponent;
  std::uint64_t kept = dropped <= 0 ? number.significand << -dropped : 0;
  if (dropped > 0 && dropped < 64) {
    kept = number.significand >> dropped;
    const std::uint64_t half = std::uint64_t{1} << (dropped - 1);
    if ((number.significand & ones_of(dropped)) + kept % 2 > half) ++kept;
  }
  return (static_cast<std::uint64_t>(scale - lowest) << format.mantissa_bits) + kept;
}

// An integer is cut toward zero, and wraps. A float without infinities saturates.
MEMSPACE_ANYWHERE std::uint64_t encoded(const Nest::Format& format, const Number& number) {
  if (format.kind == Nest::Format::Kind::truth) return number.significand != 0 ? 1 : 0;
  const bool finite = number.kind == Number::Kind::finite;
  if (format.kind != Nest::Format::Kind::floating) {
    if (!finite || number.exponent <= -64 || number.exponent >= 64) return 0;
    const std::uint64_t whole = number.exponent < 0 ? number.significand >> -number.exponent
                                                    : number.significand << number.exponent;
    return (number.negative ? 0 - whole : whole) & ones_of(format.bits);
  }
  const std::uint64_t beyond = format.largest + (format.has_infinity ? 1 : 0);
  if (number.kind == Number::Kind::nan) return ones_of(format.bits - 1);
  std::uint64_t magnitude = !finite                   ? beyond
                            : number.significand == 0 ? 0
                                                      : nearest_magnitude(format, number);
  if (magnitude > beyond) magnitude = beyond;
  const bool has_sign = number.negative && (magnitude != 0 || format.has_minus_zero);
  return magnitude | (has_sign ? std::uint64_t{1} << (format.bits - 1) : 0);
}

MEMSPACE_ANYWHERE std::uint64_t with_sign_changed(const Nest::Format& format, std::uint64_t code,
                                                  bool changes) {
  if (!changes) return code;
  if (format.kind != Nest::Format::Kind::floating) return (0 - code) & ones_of(format.bits);
  return code ^ std::uint64_t{1} << (format.bits - 1);
}

// `element` has no bits above those of its format.
MEMSPACE_ANYWHERE __uint128_t convert_element(const Nest::Format& from, const Nest::Format& to,
                                              __uint128_t element) {
  const std::uint64_t real = static_cast<std::uint64_t>(element) & ones_of(from.bits);
  const Number first = decoded(from, with_sign_changed(from, real, from.negates_real));
  Number second{};
  if (from.is_complex) {
    const auto imaginary = static_cast<std::uint64_t>(element >> from.bits);
    second = decoded(from, with_sign_changed(from, imaginary, from.negates_imaginary));
  }
  const __uint128_t low = with_sign_changed(to, encoded(to, first), to.negates_real);
  if (to.kind == Nest::Format::Kind::truth) return low | encoded(to, second);
  if (!to.is_complex) return low;
  return low | __uint128_t{with_sign_changed(to, encoded(to, second), to.negates_imaginary)}
                   << to.bits;
}

}  // namespace memspace::runtime
