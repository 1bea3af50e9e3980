// The plain way to run a loop nest on the host.
#include <memspace/nest.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/runtime/convert.h"

namespace memspace {
namespace {

static_assert(std::endian::native == std::endian::little);
__extension__ using Bits128 = unsigned __int128;

Bits128 low_bits(Bits128 value, int count) {
  return count >= 128 ? value : value & ((Bits128{1} << count) - 1);
}

Bits128 load_bits(const std::byte* base, std::int64_t first, int count) {
  Bits128 value = 0;
  for (int got = 0; got < count;) {
    const int shift = static_cast<int>((first + got) & 7);
    value |= Bits128{std::to_integer<unsigned>(base[(first + got) >> 3]) >> shift} << got;
    got += 8 - shift;
  }
  return low_bits(value, count);
}

void store_bits(std::byte* base, std::int64_t first, int count, Bits128 value) {
  for (int put = 0; put < count;) {
    const int shift = static_cast<int>((first + put) & 7);
    const int now = std::min(8 - shift, count - put);
    const auto mask = static_cast<std::byte>(((1U << now) - 1) << shift);
    std::byte& byte = base[(first + put) >> 3];
    byte = (byte & ~mask) | (static_cast<std::byte>(value << shift) & mask);
    value >>= now;
    put += now;
  }
}

// The target's element for the source's, which has no bits above value_bits.
Bits128 result_for(const Nest& nest, Bits128 value) {
  if (nest.action == Nest::convert)
    return runtime::convert_element(nest.source_format, nest.target_format, value);
  switch (nest.action) {
    case Nest::Action::copy:
      return value;
    case Nest::Action::fill:
      return Bits128{nest.value[1]} << 64 | nest.value[0];
    case Nest::Action::add_unsigned:
      return low_bits(value + 1, nest.result_bits);
    case Nest::Action::add_signed: {
      const Bits128 sign = Bits128{1} << (nest.value_bits - 1);
      return low_bits((value ^ sign) - sign + 1, nest.result_bits);
    }
    case Nest::Action::add_float:
      break;
  }
  if (nest.value_bits == 32) {
    return std::bit_cast<std::uint32_t>(std::bit_cast<float>(static_cast<std::uint32_t>(value)) +
                                        1);
  }
  return std::bit_cast<std::uint64_t>(std::bit_cast<double>(static_cast<std::uint64_t>(value)) + 1);
}

template <std::size_t width>
void copy_each(const std::byte* source, std::byte* target, Nest::Loop loop) {
  for (std::int64_t i = 0; i < loop.count; ++i) {
    std::memcpy(target + i * loop.target_step, source + i * loop.source_step, width);
  }
}

void copy_elements(const std::byte* source, std::byte* target, const Nest::Loop& loop, int width) {
  if (loop.source_step == width && loop.target_step == width) {
    std::memcpy(target, source, static_cast<std::size_t>(loop.count * width));
    return;
  }
  constexpr decltype(&copy_each<1>) by_width[]{copy_each<1>, copy_each<2>, copy_each<4>,
                                               copy_each<8>, copy_each<16>};
  by_width[std::countr_zero(static_cast<unsigned>(width))](source, target, loop);
}

// Offsets are in the unit of the nest's steps.
void run_innermost(const Nest& nest, const Nest::Loop& loop, std::int64_t from, std::int64_t to) {
  const bool fills = nest.action == Nest::Action::fill;
  if (!nest.packed && (fills || nest.action == Nest::Action::copy)) {
    const auto* source = fills ? reinterpret_cast<const std::byte*>(nest.value) : nest.source;
    copy_elements(source + from, nest.target + to, loop, nest.target_bits / 8);
    return;
  }
  const int unit = nest.packed ? 1 : 8;
  for (std::int64_t i = 0; i < loop.count; ++i, from += loop.source_step, to += loop.target_step) {
    const Bits128 value =
        fills ? 0 : load_bits(nest.source, from * unit + nest.source_bit, nest.value_bits);
    store_bits(nest.target, to * unit + nest.target_bit, nest.target_bits, result_for(nest, value));
  }
}

void run_from_level(const Nest& nest, int level, std::int64_t from, std::int64_t to) {
  const Nest::Loop& loop = nest.loops[level];
  if (level + 1 == nest.rank) return run_innermost(nest, loop, from, to);
  for (std::int64_t i = 0; i < loop.count; ++i) {
    run_from_level(nest, level + 1, from + i * loop.source_step, to + i * loop.target_step);
  }
}

Extent side_extent(const Nest& nest, std::int64_t Nest::Loop::*step, int first_bit, int bits) {
  Extent extent{0, 0};
  for (int level = 0; level < nest.rank; ++level) {
    const std::int64_t reach = (nest.loops[level].count - 1) * (nest.loops[level].*step);
    (reach < 0 ? extent.begin : extent.end) += reach;
  }
  if (!nest.packed) return {extent.begin, extent.end + bits / 8};
  return {(extent.begin + first_bit) >> 3, (extent.end + first_bit + bits + 7) >> 3};
}

}  // namespace

std::int64_t visit_count(const Nest& nest) {
  std::int64_t count = 1;
  for (int level = 0; level < nest.rank; ++level) count *= nest.loops[level].count;
  return count;
}

Extent source_extent(const Nest& nest) {
  if (nest.action == Nest::Action::fill) return {0, 0};
  return side_extent(nest, &Nest::Loop::source_step, nest.source_bit, nest.source_bits);
}

Extent target_extent(const Nest& nest) {
  return side_extent(nest, &Nest::Loop::target_step, nest.target_bit, nest.target_bits);
}

void run_on_host(const Nest& nest) {
  if (nest.rank == 0) return run_innermost(nest, {1, 0, 0}, 0, 0);
  run_from_level(nest, 0, 0, 0);
}

}  // namespace memspace
