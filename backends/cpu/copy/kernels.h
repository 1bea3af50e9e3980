// The vector code of copies, compiled once for each instruction set.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace memspace::cpu {

constexpr std::int64_t line_bytes = 64;
// The most that is collected in the first-level cache for one row of the target.
constexpr std::int64_t max_run_bytes = 4096;

inline std::int64_t offset_in_line(const std::byte* address) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(address) % line_bytes);
}

enum class Stores : std::uint8_t {
  plain,
  streamed,   // around the cache, straight from registers: the target must be whole cache lines
  assembled,  // around the cache, by way of a small buffer: any target
};

// A matrix whose rows are dense in the target, and whose columns are dense in the source.
struct Panel {
  static constexpr std::int64_t max_side = 1024;
  // A row of elements up to `widest_lane` has at most `max_tiled_bytes`. A row of wider ones has at
  // most max_run_bytes, or `fetched_columns` elements.
  static constexpr std::int64_t widest_lane = 16, max_tiled_bytes = 512;
  // For prefetching, each table of offsets goes on for so many entries more. That many columns are
  // fetched side by side.
  static constexpr std::int64_t fetched_columns = 4, fetched_rows = 16;

  const std::byte* source = nullptr;
  std::byte* target = nullptr;
  const std::int64_t* column_offsets = nullptr;  // from `source`
  const std::int64_t* row_offsets = nullptr;     // from `target`
  std::int64_t rows = 0, columns = 0;
  std::int64_t width = 0;  // the bytes of one element: any number
  // Whether every column starts on a cache line, and whether every row starts and ends on one.
  bool source_on_lines = false, target_on_lines = false;

  // For Stores::assembled: whether the rows end here, and how many earlier columns have offsets.
  // Unless the target is on lines, those reach back a cache line, or to the rows' start.
  bool is_last = true;
  std::int64_t earlier_columns = 0;
};

// `count` groups of 2, 3 or 4 elements, of 1, 2, 4 or 8 bytes each.
struct Channels {
  std::int64_t channels, width, count;
};

// While it works, each prefetches the source of a later call: `next`, which may have no columns, or
// what lies `prefetch_distance` bytes on.
struct Kernels {
  const char* name;
  std::int64_t vector_bytes;
  // Writes whole cache lines around the cache, and the ragged ends plainly.
  void (*stream)(std::byte* target, const std::byte* source, std::int64_t bytes,
                 std::int64_t prefetch_distance);
  // Ends a series of streaming stores, before another thread may read them.
  void (*fence)();
  void (*transpose)(const Panel& panel, const Panel& next, Stores stores);
  // Between one dense plane for each channel, and groups side by side.
  void (*interleave)(std::byte* groups, const std::byte* const* planes, const Channels& shape,
                     std::int64_t prefetch_distance);
  void (*deinterleave)(std::byte* const* planes, const std::byte* groups, const Channels& shape,
                       std::int64_t prefetch_distance);
};

// Those that this processor can run, best first. There may be none.
const std::vector<Kernels>& available_kernels();

}  // namespace memspace::cpu
