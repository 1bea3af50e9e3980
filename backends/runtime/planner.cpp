#include "backends/runtime/planner.h"

#include <algorithm>
#include <cstring>

#include "backends/runtime/geometry.h"
#include "backends/runtime/tiles.h"

namespace memspace::runtime {
namespace {

// Leaves the loops as Nest promises them: long, forwards in the target, sorted and merged.
void tidy_loops(Piece& piece) {
  auto& loops = piece.loops;
  const auto trivial = [](const Nest::Loop& loop) { return loop.count == 1; };
  loops.erase(std::remove_if(loops.begin(), loops.end(), trivial), loops.end());
  if (loops.empty()) return;
  for (Nest::Loop& loop : loops) {
    if (loop.target_step >= 0) continue;
    piece.source_offset += (loop.count - 1) * loop.source_step;
    piece.target_offset += (loop.count - 1) * loop.target_step;
    loop = {loop.count, -loop.source_step, -loop.target_step};
  }
  std::ranges::sort(loops, std::greater{}, &Nest::Loop::target_step);
  auto outer = loops.begin();
  for (auto inner = outer + 1; inner != loops.end(); ++inner) {
    if (outer->source_step == inner->count * inner->source_step &&
        outer->target_step == inner->count * inner->target_step) {
      *outer = {outer->count * inner->count, inner->source_step, inner->target_step};
    } else {
      *++outer = *inner;
    }
  }
  loops.erase(outer + 1, loops.end());
}

// A packed copy whose dense rows all start and end on a byte is a copy of bytes.
void use_bytes_if_whole(Nest& nest) {
  if (nest.action != Nest::Action::copy || nest.rank == 0) return;
  Nest::Loop& row = nest.loops[nest.rank - 1];
  const std::int64_t bits = nest.value_bits;
  if (nest.source_bits != bits || nest.target_bits != bits) return;
  if (row.source_step != bits || row.target_step != bits || row.count * bits < 16) return;
  std::int64_t positions = nest.source_bit | nest.target_bit | row.count * bits;
  for (int level = 0; level + 1 < nest.rank; ++level) {
    positions |= nest.loops[level].source_step | nest.loops[level].target_step;
  }
  if (positions % 8 != 0) return;
  row = {row.count * bits / 8, 8, 8};
  for (int level = 0; level < nest.rank; ++level) {
    nest.loops[level].source_step /= 8;
    nest.loops[level].target_step /= 8;
  }
  nest.packed = false;
  nest.source_bits = nest.target_bits = nest.value_bits = nest.result_bits = 8;
}

// `pattern` has everything but the loops, and points at each side's element zero. Loops beyond
// Nest::max_rank are unrolled here, from `level` on.
void add_nests(const Nest& pattern, const Piece& piece, std::size_t level, std::int64_t from,
               std::int64_t to, std::vector<Nest>& nests) {
  if (piece.loops.size() - level > Nest::max_rank) {
    const Nest::Loop& loop = piece.loops[level];
    for (std::int64_t i = 0; i < loop.count; ++i) {
      add_nests(pattern, piece, level + 1, from + i * loop.source_step, to + i * loop.target_step,
                nests);
    }
    return;
  }
  Nest& nest = nests.emplace_back(pattern);
  nest.source += from * nest.source_bits >> 3;
  nest.target += to * nest.target_bits >> 3;
  nest.source_bit = static_cast<std::uint8_t>(from * nest.source_bits & 7);
  nest.target_bit = static_cast<std::uint8_t>(to * nest.target_bits & 7);
  const int shift = nest.packed ? 0 : 3;
  for (; level < piece.loops.size(); ++level) {
    const Nest::Loop& loop = piece.loops[level];
    nest.loops[nest.rank++] = {loop.count, loop.source_step * (nest.source_bits >> shift),
                               loop.target_step * (nest.target_bits >> shift)};
  }
  if (nest.packed) use_bytes_if_whole(nest);
}

Nest pattern_for(Nest::Action action, const Box& source, const Box& target) {
  Nest nest{.source = source.origin, .target = target.origin, .action = action};
  nest.source_bits = element_bits(*source.shape);
  nest.target_bits = element_bits(*target.shape);
  nest.value_bits = std::min(value_bits(source.shape->type), nest.source_bits);
  nest.result_bits = std::min(value_bits(target.shape->type), nest.target_bits);
  nest.packed = nest.source_bits != 8 * byte_width(source.shape->type) ||
                nest.target_bits != 8 * byte_width(target.shape->type);
  return nest;
}

// A float with that many bits of mantissa. `lost`: how many codes at the top are no numbers.
Nest::Format float_format(int bits, int mantissa_bits, int bias, std::uint64_t lost) {
  return {.kind = Nest::Format::Kind::floating,
          .bits = static_cast<std::uint8_t>(bits),
          .has_infinity = lost > 1,
          .has_minus_zero = true,
          .mantissa_bits = static_cast<std::uint8_t>(mantissa_bits),
          .bias = bias,
          .largest = (std::uint64_t{1} << (bits - 1)) - 1 - lost};
}

Nest::Format format_of(Type type) {
  const auto ieee = [](int bits, int mantissa_bits) {
    return float_format(bits, mantissa_bits, (1 << (bits - mantissa_bits - 2)) - 1,
                        std::uint64_t{1} << mantissa_bits);
  };
  const auto one_zero = [](int mantissa_bits, int bias) {
    Nest::Format format = float_format(8, mantissa_bits, bias, 0);
    format.has_minus_zero = false;
    return format;
  };
  using Kind = Nest::Format::Kind;
  // clang-format off
  switch (type) {
    case Type::pred:          return {Kind::truth, 8};
    case Type::f16:           return ieee(16, 10);
    case Type::bf16:          return ieee(16, 7);
    case Type::f32:
    case Type::c64:           return ieee(32, 23);
    case Type::f64:
    case Type::c128:          return ieee(64, 52);
    case Type::f8e3m4:        return ieee(8, 4);
    case Type::f8e4m3:        return ieee(8, 3);
    case Type::f8e5m2:        return ieee(8, 2);
    case Type::f4e2m1fn:      return float_format(4, 1, 1, 0);
    case Type::f6e2m3fn:      return float_format(6, 3, 1, 0);
    case Type::f6e3m2fn:      return float_format(6, 2, 3, 0);
    case Type::f8e4m3fn:      return float_format(8, 3, 7, 1);
    case Type::f8e4m3fnuz:    return one_zero(3, 8);
    case Type::f8e4m3b11fnuz: return one_zero(3, 11);
    case Type::f8e5m2fnuz:    return one_zero(2, 16);
    default:                  return {is_signed_integer(type) ? Kind::signed_integer : Kind::unsigned_integer,
                                      static_cast<std::uint8_t>(value_bits(type))};
  }
  // clang-format on
}

Nest::Format format_of(const Box& box) {
  Nest::Format format = format_of(box.shape->type);
  format.is_complex = value_bits(box.shape->type) == 2 * format.bits;
  format.negates_real = box.signs.real;
  format.negates_imaginary = box.signs.imaginary;
  return format;
}

void lower(const Nest& pattern, const Box& source, const Box& target, const Dims& size,
           std::vector<Nest>& nests) {
  if (is_empty(size)) return;
  const auto take = [&](Piece& piece) {
    if (pattern.action == Nest::Action::fill) {
      piece.source_offset = 0;
      for (Nest::Loop& loop : piece.loops) loop.source_step = 0;
    }
    tidy_loops(piece);
    add_nests(pattern, piece, 0, piece.source_offset, piece.target_offset, nests);
  };
  if (!source.shape->layout.tiles.empty() || !target.shape->layout.tiles.empty()) {
    return for_each_piece(source, target, size, take);
  }
  Piece piece = whole_piece(source, target, size);
  take(piece);
}

}  // namespace

void plan_copy(const Box& source, const Box& target, const Dims& size, std::vector<Nest>& nests) {
  lower(pattern_for(Nest::Action::copy, source, target), source, target, size, nests);
}

void plan_fill(const Value& value, const Box& target, const Dims& size, std::vector<Nest>& nests) {
  Nest pattern = pattern_for(Nest::Action::fill, target, target);
  pattern.source = nullptr;
  std::memcpy(pattern.value, value.data(), sizeof pattern.value);
  lower(pattern, target, target, size, nests);
}

void plan_compute(const Box& source, const Box& target, const Dims& size,
                  std::vector<Nest>& nests) {
  const Type type = source.shape->type;
  const Nest::Action action = !is_integer(type)         ? Nest::Action::add_float
                              : is_signed_integer(type) ? Nest::Action::add_signed
                                                        : Nest::Action::add_unsigned;
  lower(pattern_for(action, source, target), source, target, size, nests);
}

void plan_convert(const Box& source, const Box& target, const Dims& size,
                  std::vector<Nest>& nests) {
  Nest pattern = pattern_for(Nest::convert, source, target);
  // Any bit of its byte makes a pred true.
  if (source.shape->type == Type::pred) pattern.value_bits = pattern.source_bits;
  pattern.source_format = format_of(source);
  pattern.target_format = format_of(target);
  lower(pattern, source, target, size, nests);
}

bool is_dense_copy(const Nest& nest) {
  if (nest.action != Nest::Action::copy || nest.packed || nest.rank > 1) return false;
  const std::int64_t width = nest.target_bits / 8;
  return nest.rank == 0 ||
         (nest.loops[0].source_step == width && nest.loops[0].target_step == width);
}

}  // namespace memspace::runtime
