// Random contents for arrays and fills.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "model/values.h"
#include "proptests/moves/parts.h"

namespace memspace::generating {
namespace {

constexpr double zero_value = 1. / 12, edge_value = 0.2, long_carry = 1. / 6;
// A repeated byte or word is what a memset can do; with one byte off, it only looks so.
constexpr double repeated_bytes = 0.2, one_byte_off = 1. / 3;
constexpr double noise_data = 0.75, iota_data = 1. / 3, uniform_data = 0.2;
// A program spells such values out one by one.
constexpr std::int64_t most_listed_values = 64;

std::uint64_t ones(std::int64_t bits) { return bits == 0 ? 0 : ~std::uint64_t{0} >> (64 - bits); }

int mantissa_bits(Type type) {
  using enum Type;
  if (type == f64 || type == c128) return 52;
  if (type == f32 || type == c64) return 23;
  return type == f16 ? 10 : type == bf16 ? 7 : value_bits(type) / 2;
}

// What noise all but never gives: the ends of a range, a long carry, -0, infinity, a signalling
// NaN, a subnormal, a word that is half zero.
std::uint64_t draw_edge_bits(Dice& dice, Type type, int bits) {
  const std::uint64_t greatest = ones(bits - 1);
  const std::uint64_t infinity = greatest & ~ones(mantissa_bits(type));
  const std::uint64_t low = ones(dice.coin() ? bits / 2 : dice.between(0, bits));
  const std::uint64_t noise = dice.next();
  const auto edge = dice.any_of<std::uint64_t>(
      {0, 0, 0, 1, greatest, greatest, infinity, infinity + 1, low, noise | low, noise & ~low});
  return (dice.coin() ? edge ^ (greatest + 1) : edge) & ones(bits);
}

Value draw_edge_value(Dice& dice, Type type) {
  if (dice.chance(long_carry)) return value_from(type, ones(dice.between(1, 56)) + dice.below(2));
  const int parts = type == Type::c64 || type == Type::c128 ? 2 : 1;
  const std::size_t width = byte_width(type) / parts;
  Value value{};
  for (int part = 0; part < parts; ++part) {
    const std::uint64_t bits = draw_edge_bits(dice, type, value_bits(type) / parts);
    std::memcpy(&value[part * width], &bits, width);
  }
  return value;
}

}  // namespace

Value draw_value(Dice& dice, Type type) {
  Value value{};
  if (dice.chance(zero_value)) return value;
  if (dice.chance(edge_value)) return draw_edge_value(dice, type);
  const Bytes bytes = elements_of({Data::Kind::noise, dice.below(1 << 20)}, type, 1);
  const std::size_t period =
      dice.chance(repeated_bytes) ? dice.any_of({1, 1, 1, 2, 4, 8}) : bytes.size();
  for (std::size_t i = 0; i < bytes.size(); ++i) value[i] = bytes[i % period];
  if (period < bytes.size() && dice.chance(one_byte_off))
    value[dice.below(bytes.size())] ^= std::byte{0x10};
  return value;
}

Data draw_data(Dice& dice, Type type, std::int64_t count) {
  Data noise{Data::Kind::noise, 1 + dice.below(99999)};
  if (dice.chance(noise_data)) return noise;
  if (count == 0 || count > most_listed_values || dice.chance(iota_data)) {
    return {Data::Kind::iota, dice.any_of({0U, 0U, 1U, 120U})};
  }
  Data data{Data::Kind::values, 0, elements_of(noise, type, count)};
  const std::size_t width = byte_width(type);
  const bool uniform = dice.chance(uniform_data);
  Value edge = draw_edge_value(dice, type);
  for (std::size_t at = 0; at < data.values.size(); at += width) {
    if (!uniform && dice.coin()) continue;
    std::copy_n(edge.begin(), width, &data.values[at]);
    if (!uniform) edge = draw_edge_value(dice, type);
  }
  return data;
}

Data draw_numbers(Dice& dice, Type type, std::int64_t count) {
  Data iota{Data::Kind::iota, dice.any_of({0U, 1U, 120U, 250U})};
  if (count == 0 || count > most_listed_values) return iota;
  Data data{Data::Kind::values, 0, elements_of(iota, type, count)};
  const Type part = is_complex(type) && dice.coin() ? type_of_part(type) : type;
  for (std::size_t at = 0; at < data.values.size(); at += byte_width(part)) {
    const double power =
        std::ldexp(1, dice.any_of({0, 0, 1, 2, 3, 4, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63}));
    const double number =
        (dice.coin() ? power : -power) + dice.any_of({0., 0., 1., -1., 3., .5, -.25});
    Value bits{};
    std::memcpy(bits.data(), &number, sizeof number);
    if (const auto value = converted(bits, Type::f64, part, {.rounds = true}))
      std::copy_n(value->begin(), byte_width(part), &data.values[at]);
  }
  return data;
}

Data draw_true_bytes(Dice& dice, std::int64_t count) {
  if (count == 0 || count > most_listed_values) return draw_data(dice, Type::pred, count);
  Data data{Data::Kind::values, 0, Bytes(count)};
  for (std::byte& byte : data.values)
    byte = static_cast<std::byte>(dice.any_of({0, 0, 0, 1, 2, 0x80, 0xfe, 0xff}));
  return data;
}

}  // namespace memspace::generating
