// backends/runtime/convert.h in OpenCL C, which has no 128-bit integer: an element is two halves.

typedef struct {
  int infinite, nan, negative, exponent;
  ulong significand;
} Number;

ulong ones_of(long bits) { return bits >= 64 ? ~0UL : bits <= 0 ? 0 : (1UL << bits) - 1; }

ulong with_sign_changed(const Format* format, ulong code, long changes) {
  if (!changes) return code;
  return format->is_float ? code ^ 1UL << (format->bits - 1) : (0 - code) & ones_of(format->bits);
}

Number decoded(const Format* format, ulong code) {
  Number number = {0, 0, 0, 0, code != 0};
  if (format->is_truth) return number;
  number.negative = format->is_signed && code >> (format->bits - 1) != 0;
  if (!format->is_float) {
    number.significand = with_sign_changed(format, code, number.negative);
    return number;
  }
  const ulong magnitude = code & ones_of(format->bits - 1);
  if (magnitude > format->largest || (number.negative && !magnitude && !format->has_minus_zero)) {
    number.infinite = format->has_infinity && magnitude == format->largest + 1;
    number.nan = !number.infinite;
    return number;
  }
  const long field = magnitude >> format->mantissa_bits;
  number.significand =
      (field ? 1UL << format->mantissa_bits : 0) | (magnitude & ones_of(format->mantissa_bits));
  number.exponent = (field ? field : 1) - format->bias - format->mantissa_bits;
  return number;
}

// Ties go to the even code.
ulong nearest_magnitude(const Format* format, Number number) {
  const long lowest = 1 - format->bias;
  const long scale = max(63 - (long)clz(number.significand) + number.exponent, lowest);
  const long dropped = scale - format->mantissa_bits - number.exponent;
  ulong kept = dropped <= 0 ? number.significand << -dropped : 0;
  if (dropped > 0 && dropped < 64) {
    kept = number.significand >> dropped;
    kept += (number.significand & ones_of(dropped)) + kept % 2 > 1UL << (dropped - 1);
  }
  return ((ulong)(scale - lowest) << format->mantissa_bits) + kept;
}

ulong encoded(const Format* format, Number number) {
  if (format->is_truth) return number.significand != 0;
  if (!format->is_float) {
    if (number.infinite || number.nan || number.exponent <= -64 || number.exponent >= 64) return 0;
    const ulong whole = number.exponent < 0 ? number.significand >> -number.exponent
                                            : number.significand << number.exponent;
    return (number.negative ? 0 - whole : whole) & ones_of(format->bits);
  }
  if (number.nan) return ones_of(format->bits - 1);
  ulong magnitude = format->largest + format->has_infinity;
  if (!number.infinite)
    magnitude = number.significand ? min(magnitude, nearest_magnitude(format, number)) : 0;
  const bool has_sign = number.negative && (magnitude || format->has_minus_zero);
  return magnitude | (has_sign ? 1UL << (format->bits - 1) : 0);
}

void convert_element(const Format* from, const Format* to, ulong* halves) {
  const ulong upper = from->bits == 64 ? halves[1] : halves[0] >> from->bits;
  const Number first =
      decoded(from, with_sign_changed(from, halves[0] & ones_of(from->bits), from->negates_real));
  Number second = {0, 0, 0, 0, 0};
  if (from->is_complex)
    second = decoded(from, with_sign_changed(from, upper, from->negates_imaginary));
  halves[0] = with_sign_changed(to, encoded(to, first), to->negates_real);
  halves[1] = 0;
  if (to->is_truth) halves[0] |= encoded(to, second);
  if (!to->is_complex) return;
  halves[to->bits / 64] |= with_sign_changed(to, encoded(to, second), to->negates_imaginary)
                           << to->bits % 64;
}
