// A planned loop nest: the form in which a driver gets every copy, fill and compute.
// It is plain data, and needs no other header of ours, so a GPU kernel can take it as a parameter.
#pragma once

#include <cstddef>
#include <cstdint>

namespace memspace {

// Visits every combination of its loops' indices, in any order, and writes one target element for
// each. No two visits write the same bit, and none writes a bit that another reads.
//
// The planner leaves no loop shorter than 2, merges the loops that it can, and sorts the rest by
// target step, largest first. Target steps are positive; source steps may be zero or negative. So
// a dense copy has one loop at most, and a nest with no loops moves one element.
struct Nest {
  static constexpr int max_rank = 8;

  enum class Action : std::uint8_t {
    copy,
    fill,          // writes `value`; there is no source, and its steps are zero
    add_unsigned,  // source + 1, wrapped to result_bits
    add_signed,    // likewise, after extending the sign from value_bits
    add_float,     // source + 1, as f32 or f64 by value_bits
  };

  // Only a driver of level 2 gets it: from the source's format to the target's. It has no
  // enumerator, since a released driver may have a case for each.
  static constexpr Action convert{5};

  // What the bits of an element mean.
  struct Format {
    enum class Kind : std::uint8_t { truth, unsigned_integer, signed_integer, floating };
    Kind kind;
    std::uint8_t bits;  // of each part
    bool is_complex;
    bool negates_real, negates_imaginary;  // the value has the other sign than the bits say
    // Of a float.
    bool has_infinity, has_minus_zero;
    std::uint8_t mantissa_bits;
    std::int32_t bias;
    std::uint64_t largest;  // the code of the largest finite number
  };

  struct Loop {
    std::int64_t count;
    std::int64_t source_step, target_step;  // in bytes; in bits if the nest is `packed`
  };

  // The first element of each side. Addresses and steps need not be multiples of the element's
  // width: a host array may start at any byte.
  const std::byte* source;
  std::byte* target;

  Action action;
  // If not set, elements are 1, 2, 4, 8 or 16 whole bytes, and a copy's two sides are equally wide.
  // If set, an element is any run of bits, counted from the low end of a byte, and may straddle
  // two. The target's other bits must be kept: mind two threads that write one byte.
  bool packed;
  std::uint8_t source_bit, target_bit;  // where in its byte the first element starts; 0 to 7
  // The room that an element takes on each side. The target's is written whole, zeros on top.
  std::int32_t source_bits, target_bits;
  // The low bits of that room which carry the value; at most 128, and never more than the room.
  // A copy that is not `packed` moves whole elements, whatever these say.
  std::int32_t value_bits, result_bits;

  std::int32_t rank;
  Loop loops[max_rank];  // outermost first

  std::uint64_t value[2];  // for fill: the low half, then the high

  Format source_format, target_format;  // for convert
};

// The number of elements that the nest writes.
std::int64_t visit_count(const Nest& nest);

// The bytes [begin, end) from a side's address within which it stays. `begin` may be negative.
struct Extent {
  std::int64_t begin, end;
};
Extent source_extent(const Nest& nest);
Extent target_extent(const Nest& nest);

// Runs the nest now, on this thread, one element or dense row at a time.
void run_on_host(const Nest& nest);

}  // namespace memspace
