// Transposes a panel.
// kernels.cpp includes this once for each instruction set, under Highway's kind of guard.
#if defined(MEMSPACE_CPU_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MEMSPACE_CPU_TRANSPOSE_INL
#undef MEMSPACE_CPU_TRANSPOSE_INL
#else
#define MEMSPACE_CPU_TRANSPOSE_INL
#endif

#include <algorithm>
#include <bit>

#include "backends/cpu/copy/lines-inl.h"

#if MEMSPACE_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace memspace::cpu::HWY_NAMESPACE {

// Prefetches the source of a panel, a few columns side by side, so that memory sees several long
// runs. It keeps pace with the lines that are streamed: reads and writes are then in flight
// together, and a processor may drop prefetches that come in a burst.
class Prefetcher {
 public:
  explicit Prefetcher(const Panel& panel)
      : source_{panel.source},
        at_{source_},
        end_{source_ + panel.rows * panel.width + (panel.source_on_lines ? 0 : line_bytes - 1)},
        column_{panel.column_offsets},
        last_{column_ + panel.columns} {}

  // Panel::fetched_columns lines.
  HWY_INLINE void step() {
    if (column_ >= last_) return;
#pragma GCC unroll 4
    for (int k = 0; k < Panel::fetched_columns; ++k) prefetch_line(at_, column_[k]);
    at_ += line_bytes;
    if (at_ < end_) return;
    at_ = source_;
    column_ += Panel::fetched_columns;
  }
  HWY_INLINE void advance(std::int64_t lines) {
    for (lines_due_ += lines; lines_due_ > 0; lines_due_ -= Panel::fetched_columns) step();
  }
  template <std::int64_t lines>
  HWY_INLINE void advance() {
    if constexpr (lines % Panel::fetched_columns != 0) return advance(lines);
    for (int k = 0; k < lines / Panel::fetched_columns; ++k) step();
  }
  HWY_INLINE void finish() {
    while (column_ < last_) step();
  }

 private:
  const std::byte *source_, *at_, *end_;
  const std::int64_t *column_, *last_;
  std::int64_t lines_due_ = 0;
};

template <std::int64_t width>
using Lane = hwy::UnsignedFromSize<std::min<std::size_t>(width, 8)>;

// A vector of 16 bytes from each of several columns, as many columns apart as those hold elements.
template <std::int64_t width, std::int64_t bytes>
HWY_INLINE auto gather_blocks(const std::byte* source, const std::int64_t* offsets) {
  using T = Lane<width>;
  if constexpr (bytes == 16) {
    return hn::LoadU(Tag<T, 16>{}, lanes_at<T>(source + *offsets));
  } else {
    return hn::Combine(Tag<T, bytes>{},
                       gather_blocks<width, bytes / 2>(source, offsets + bytes / 2 / width),
                       gather_blocks<width, bytes / 2>(source, offsets));
  }
}

// Where the rows of a band go: to the target, or to a buffer in which they are evenly spaced.
struct TargetRows {
  std::byte* start;
  const std::int64_t* offsets;

  HWY_INLINE std::byte* at(std::int64_t row) const { return start + offsets[row]; }
  HWY_INLINE TargetRows from(std::int64_t row, std::int64_t byte) const {
    return {start + byte, offsets + row};
  }
};
struct BufferRows {
  std::byte* start;
  std::int64_t pitch;

  HWY_INLINE std::byte* at(std::int64_t row) const { return start + row * pitch; }
  HWY_INLINE BufferRows from(std::int64_t row, std::int64_t byte) const {
    return {at(row) + byte, pitch};
  }
};

// Transposes 16 bytes of each column into one vector of each row. The blocks are loaded into their
// places, so that every shuffle stays within 16 bytes: log2(n) perfect shuffles transpose n by n.
template <std::int64_t width, std::int64_t bytes, bool streams, typename Rows>
HWY_INLINE void transpose_tile(const std::byte* source, const std::int64_t* column_offsets,
                               Rows rows) {
  using T = Lane<width>;
  constexpr int n = 16 / width, rounds = std::countr_zero(unsigned{n});
  const Tag<T, bytes> tag;
  hn::Vec<Tag<T, bytes>> now[n], next[n];
#pragma GCC unroll 16
  for (int k = 0; k < n; ++k) now[k] = gather_blocks<width, bytes>(source, column_offsets + k);
#pragma GCC unroll 4
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 8
    for (int k = 0; k < n / 2; ++k) {
      next[2 * k] = hn::InterleaveLower(tag, now[k], now[k + n / 2]);
      next[2 * k + 1] = hn::InterleaveUpper(tag, now[k], now[k + n / 2]);
    }
#pragma GCC unroll 16
    for (int k = 0; k < n; ++k) now[k] = next[k];
  }
#pragma GCC unroll 16
  for (int k = 0; k < n; ++k) {
    if constexpr (streams) {
      hn::Stream(now[k], tag, lanes_at<T>(rows.at(k)));
    } else {
      hn::StoreU(now[k], tag, lanes_at<T>(rows.at(k)));
    }
  }
}

// The rows of a panel that one cache line of the source spans, or all of them if they are fewer.
struct Band {
  const std::byte* source;
  const std::int64_t* column_offsets;
  std::int64_t rows, columns, width;
};

// The movers below each transpose a band. `fixed_width` is 0 in those that take any.

// The last tile of each direction overlaps the one before. Tiles that stream go side by side until
// they fill a cache line.
template <std::int64_t width, std::int64_t bytes, bool streams>
struct ByTiles {
  static constexpr std::int64_t fixed_width = width, tall = 16 / width;
  static constexpr std::int64_t wide = (streams ? line_bytes : bytes) / width;

  template <typename Rows>
  static HWY_INLINE void move(const Band& band, Rows rows, Prefetcher& ahead) {
    [[maybe_unused]] constexpr const char* name = streams                 ? "tiles, streamed"
                                                  : bytes == vector_bytes ? "tiles"
                                                                          : "narrow tiles";
    const std::int64_t end = band.columns - wide * MEMSPACE_SHORTFALL(set_name, name, width);
    for (std::int64_t j = 0; j < end; j += wide) {
      const std::int64_t first = std::min(j, band.columns - wide);
      const auto tiles_at = [&](std::int64_t row) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 4
        for (std::int64_t k = 0; k < wide; k += bytes / width) {
          transpose_tile<width, bytes, streams>(band.source + row * width,
                                                band.column_offsets + first + k,
                                                rows.from(row, (first + k) * width));
        }
        if (streams) ahead.advance<tall>();
      };
      if (width == 4 && bytes == vector_bytes && band.rows == 4 * tall) {
#pragma GCC unroll 4
        for (std::int64_t i = 0; i < 4; ++i) tiles_at(i * tall);
      } else {
        for (std::int64_t i = 0; i < band.rows; i += tall) tiles_at(std::min(i, band.rows - tall));
      }
      if (!streams) ahead.advance<(wide + 1) / 2>();
    }
  }
};

// For elements of `unit` bytes or more.
template <std::int64_t unit>
struct ByElements {
  static constexpr std::int64_t fixed_width = 0, tall = 1;

  template <typename Rows>
  static HWY_INLINE void move(const Band& band, Rows rows, Prefetcher& ahead) {
    const std::int64_t end = band.columns - MEMSPACE_SHORTFALL(set_name, "elements", unit);
    for (std::int64_t j = 0; j < end; ++j) {
      const std::byte* column = band.source + band.column_offsets[j];
      for (std::int64_t i = 0; i < band.rows; ++i) {
        copy_by<unit>(rows.at(i) + j * band.width, column + i * band.width, band.width);
      }
      ahead.advance((band.width + line_bytes) / (2 * line_bytes));
    }
  }
};

// For elements that are whole cache lines.
struct ByLines {
  static constexpr std::int64_t fixed_width = 0, tall = 1;

  static HWY_INLINE void move(const Band& band, TargetRows rows, Prefetcher& ahead) {
    std::byte* target = rows.at(0);
    const std::int64_t end = band.columns - MEMSPACE_SHORTFALL(set_name, "whole lines, streamed");
    for (std::int64_t j = 0; j < end; ++j) {
      const std::byte* element = band.source + band.column_offsets[j];
      for (std::int64_t at = 0; at < band.width; at += line_bytes, target += line_bytes) {
        stream_line(target, element + at);
        ahead.advance<1>();
      }
    }
  }
};

// The last band overlaps the one before, if it would be less than a tile.
template <typename Mover, typename Visit>
HWY_INLINE void for_each_band(const Panel& panel, const Visit& visit) {
  const std::int64_t width = Mover::fixed_width != 0 ? Mover::fixed_width : panel.width;
  const std::int64_t most = std::max<std::int64_t>(line_bytes / width, 1);
  for (std::int64_t row = 0; row < panel.rows; row += most) {
    const std::int64_t first = std::min(row, panel.rows - Mover::tall);
    visit(Band{panel.source + first * width, panel.column_offsets - panel.earlier_columns,
               std::min(most, panel.rows - first), panel.earlier_columns + panel.columns, width},
          TargetRows{panel.target, panel.row_offsets + first});
  }
}

// All of it is inlined into this and the next. Copying a struct through memory would wait for
// every streaming store before it to drain.
template <typename Mover>
HWY_NOINLINE void move_directly(const Panel& given, const Panel& next) {
  const Panel panel = given;
  Prefetcher ahead{next};
  for_each_band<Mover>(
      panel, [&](const Band& band, TargetRows rows) HWY_ATTR
      __attribute__((always_inline)) { Mover::move(band, rows, ahead); });
  ahead.finish();
}

// Sends out rows that were built in a buffer, starting `earlier_columns` early. A line that two
// panels share is written by the second, and so the first stops short.
HWY_INLINE void stream_rows(const Panel& panel, std::int64_t count, BufferRows from, TargetRows to,
                            Prefetcher& ahead) {
  const std::int64_t own_bytes = panel.columns * panel.width;
  const std::int64_t earlier_bytes = panel.earlier_columns * panel.width;
  from.start += earlier_bytes;
  const bool has_no_end = earlier_bytes >= line_bytes && !panel.is_last;
  if (own_bytes % line_bytes == 0 && (panel.target_on_lines || has_no_end)) {
    const std::int64_t bytes =
        own_bytes -
        line_bytes * MEMSPACE_SHORTFALL(set_name, has_no_end ? "assembled, between shared lines"
                                                             : "assembled, in whole lines");
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t back = offset_in_line(to.at(i));
      std::byte* target = to.at(i) - back;
      const std::byte* source = from.at(i) - back;
      for (std::int64_t at = 0; at < bytes; at += line_bytes) stream_line(target + at, source + at);
      ahead.advance(own_bytes / line_bytes / 2 + (panel.source_on_lines ? 0 : i & 1));
    }
    return;
  }
  const std::int64_t shortfall = MEMSPACE_SHORTFALL(
      set_name, earlier_bytes == 0 ? "assembled, ragged" : "assembled, ragged after a shared line");
  for (std::int64_t i = 0; i < count; ++i) {
    std::byte* row = to.at(i);
    // A row's ragged ends must be read before they are written. These are of a later band.
    const std::byte* later = to.at(i + Panel::fetched_rows);
    if (earlier_bytes == 0 && offset_in_line(later) != 0) prefetch_line(later);
    if (panel.is_last && offset_in_line(later + own_bytes) != 0) prefetch_line(later + own_bytes);
    const std::int64_t begin = shortfall - std::min(offset_in_line(row), earlier_bytes);
    const std::int64_t end = own_bytes - (panel.is_last ? 0 : offset_in_line(row + own_bytes));
    if (begin < end) stream_bytes(row + begin, from.at(i) + begin, end - begin);
    ahead.advance(own_bytes / line_bytes / 2 + 1);
  }
}

// Builds each band in the first-level cache, from which its rows go out one after another, in whole
// lines however they are aligned. Each of the two halves of the work does half of the prefetching.
template <typename Mover>
HWY_NOINLINE void move_assembled(const Panel& given, const Panel& next) {
  const Panel panel = given;
  // An odd number of lines, so that the rows fall in different sets of the cache.
  const std::int64_t row_bytes = Mover::fixed_width != 0
                                     ? Panel::max_tiled_bytes + line_bytes
                                     : (panel.earlier_columns + panel.columns) * panel.width;
  const std::int64_t pitch = (((row_bytes - 1) / line_bytes + 1) | 1) * line_bytes;
  alignas(line_bytes) std::byte buffer[(Panel::max_tiled_bytes + line_bytes) * line_bytes];
  static_assert(sizeof buffer >= (Panel::fetched_columns + 2) * max_run_bytes);
  Prefetcher ahead{next};
  for_each_band<Mover>(
      panel, [&](const Band& band, TargetRows rows) HWY_ATTR __attribute__((always_inline)) {
        Mover::move(band, BufferRows{buffer, pitch}, ahead);
        stream_rows(panel, band.rows, {buffer, pitch}, rows, ahead);
      });
  ahead.finish();
}

template <typename Mover>
void move_panel(const Panel& panel, const Panel& next, Stores stores) {
  if (stores == Stores::plain) return move_directly<Mover>(panel, next);
  move_assembled<Mover>(panel, next);
}

template <std::int64_t unit = vector_bytes>
void transpose_elements(const Panel& panel, const Panel& next, Stores stores) {
  if constexpr (unit > 1) {
    if (panel.width < unit) return transpose_elements<unit / 2>(panel, next, stores);
  }
  move_panel<ByElements<unit>>(panel, next, stores);
}

template <std::int64_t width>
void transpose_tiles(const Panel& panel, const Panel& next, Stores stores) {
  const std::int64_t tall = panel.rows * width, wide = panel.columns * width;
  if (tall < 16 || wide < 16) return transpose_elements(panel, next, stores);
  if (stores == Stores::streamed)
    return move_directly<ByTiles<width, vector_bytes, true>>(panel, next);
  if (wide < vector_bytes) return move_panel<ByTiles<width, 16, false>>(panel, next, stores);
  move_panel<ByTiles<width, vector_bytes, false>>(panel, next, stores);
}

void transpose(const Panel& panel, const Panel& next, Stores stores) {
  if (panel.width == 1) return transpose_tiles<1>(panel, next, stores);
  if (panel.width == 2) return transpose_tiles<2>(panel, next, stores);
  if (panel.width == 4) return transpose_tiles<4>(panel, next, stores);
  if (panel.width == 8) return transpose_tiles<8>(panel, next, stores);
  if (panel.width == 16) return transpose_tiles<16>(panel, next, stores);
  if (stores == Stores::streamed) return move_directly<ByLines>(panel, next);
  transpose_elements(panel, next, stores);
}

}  // namespace memspace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
