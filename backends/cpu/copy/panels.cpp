#include "backends/cpu/copy/panels.h"

#include <algorithm>

#include "backends/cpu/copy/chunks.h"
#include "backends/cpu/copy/fault_hook.h"

namespace memspace::cpu {
namespace {

using runtime::Loops;
using runtime::Odometer;

// One of a loop's two steps, and the offset that it adds up to.
struct Side {
  std::int64_t Nest::Loop::*step;
  std::int64_t Odometer::*offset;
};
constexpr Side in_source{&Nest::Loop::source_step, &Odometer::source};
constexpr Side in_target{&Nest::Loop::target_step, &Odometer::target};

bool steps_by_lines(const Loops& loops, Side side) {
  return std::all_of(loops.at, loops.at + loops.rank,
                     [&](const Nest::Loop& loop) { return loop.*side.step % line_bytes == 0; });
}

// The bytes of each row that tiles stream at a time, or 0 if they should not. Rows that are a
// multiple of a large power of two apart queue for the same part of the memory, unless each gets
// several lines in a row.
std::int64_t streamed_tile_bytes(const Loops& rows) {
  const std::int64_t step = rows.rank == 0 ? 0 : rows.at[0].target_step;
  return step % 1024 == 0 ? 0 : step % 512 == 0 ? 2 * line_bytes : line_bytes;
}

// The size of the panels, their order, and how they are written.
struct Panelling {
  explicit Panelling(const Walk& walk) {
    const runtime::Method& method = walk.method;
    const std::int64_t width = method.width, height = walk.tuning.panel_height;
    const auto cut = [&](const Loops& loops, std::int64_t most) {
      const std::int64_t grain = line_bytes % width == 0 ? line_bytes / width : 1;
      return Chunks{loops.count, std::min(most, Panel::max_side), grain};
    };
    const auto on_lines = [&](const std::byte* start, std::int64_t run, const Loops& loops,
                              Side side) {
      return offset_in_line(start) == 0 && run * width % line_bytes == 0 &&
             steps_by_lines(loops, side) && steps_by_lines(method.outer, side);
    };
    target_on_lines = on_lines(walk.nest.target, method.columns.count, method.rows, in_target);
    const bool may_stream = walk.streams && target_on_lines;
    const std::int64_t tile_bytes = streamed_tile_bytes(method.rows);
    goes_across = may_stream && Panel::widest_lane % width == 0 && tile_bytes != 0;
    if (goes_across) {
      // Tall and narrow: a few long reads at a time are what hardware prefetches best.
      rows = cut(method.rows, 4 * height / width);
      columns = cut(method.columns, tile_bytes / width);
    } else {
      rows = cut(method.rows,
                 (width > Panel::widest_lane ? 2 : 1) * height / std::max<std::int64_t>(width, 2));
      std::int64_t most = walk.tuning.panel_width / width;
      if (width > Panel::widest_lane) {
        // A panel of very few rows would not repay its setting up.
        most = std::max(most * (method.rows.count < 4 ? max_run_bytes / Panel::max_tiled_bytes : 1),
                        Panel::fetched_columns);
      }
      columns = cut(method.columns, most);
    }
    target_on_lines = target_on_lines && columns.size * width % line_bytes == 0;
    source_on_lines = on_lines(walk.nest.source, rows.size, method.columns, in_source);
    const bool streamed = goes_across || (may_stream && width % line_bytes == 0);
    stores = streamed ? Stores::streamed : walk.streams ? Stores::assembled : Stores::plain;
  }

  Chunks rows, columns;
  bool goes_across;  // the next panel has the same rows; if not, the same columns
  bool source_on_lines, target_on_lines;
  Stores stores;
};

// The offsets of some of the rows or columns, on the side where they are not dense.
class OffsetTable {
 public:
  const std::int64_t* of(const Loops& loops, Side side, std::int64_t first, std::int64_t count) {
    if (first == first_ && count == count_) return offsets_;
    first_ = first;
    count_ = count;
    const Nest::Loop inner = loops.rank == 0 ? Nest::Loop{count, 0, 0} : loops.at[0];
    Odometer rest{loops, first / inner.count, 1};
    for (std::int64_t i = 0, index = first % inner.count; i < count; index = 0, rest.next()) {
      const std::int64_t stop = std::min(count, i + inner.count - index), step = inner.*side.step;
      for (std::int64_t at = rest.*side.offset + index * step; i < stop; at += step)
        offsets_[i++] = at;
    }
    return offsets_;
  }

 private:
  std::int64_t first_ = 0, count_ = 0;
  std::int64_t offsets_[Panel::max_side + line_bytes + Panel::fetched_rows];
};

// One panel after another. Each stays valid until the next but one is taken.
class PanelCursor {
 public:
  PanelCursor(const Walk& walk, const Panelling& plan, std::int64_t unit)
      : walk_{walk},
        plan_{plan},
        order_{order_of(plan)},
        piece_{order_, unit % order_.count},
        outer_{walk.method.outer, unit / order_.count} {}

  Panel take() {
    const runtime::Method& method = walk_.method;
    const std::int64_t row = piece_.source * plan_.rows.size;
    const std::int64_t column = piece_.target * plan_.columns.size;
    Panel panel{.source = walk_.nest.source + outer_.source + row * method.width,
                .target = walk_.nest.target + outer_.target + column * method.width,
                .rows = plan_.rows.size_of(piece_.source),
                .columns = plan_.columns.size_of(piece_.target),
                .width = method.width,
                .source_on_lines = plan_.source_on_lines,
                .target_on_lines = plan_.target_on_lines,
                .is_last = piece_.target + 1 == plan_.columns.pieces};
    if (plan_.stores == Stores::assembled && !plan_.target_on_lines) {
      panel.earlier_columns = std::min(column, (line_bytes - 1) / method.width + 1);
    }
    const std::int64_t earlier = panel.earlier_columns;
    table_ ^= 1;
    panel.row_offsets =
        rows_[table_].of(method.rows, in_target, row, panel.rows + Panel::fetched_rows);
    panel.column_offsets =
        earlier + columns_[table_].of(method.columns, in_source, column - earlier,
                                      earlier + panel.columns + Panel::fetched_columns);
    if (row != 0) panel.rows -= MEMSPACE_SHORTFALL("", "a later panel of rows");
    piece_.next();
    if (piece_.source == 0 && piece_.target == 0) outer_.next();
    return panel;
  }

 private:
  // Its "source" counts pieces of the rows, and its "target" pieces of the columns.
  static Loops order_of(const Panelling& plan) {
    const Nest::Loop down{plan.rows.pieces, 1, 0}, across{plan.columns.pieces, 0, 1};
    Loops order;
    order.add(plan.goes_across ? across : down);
    order.add(plan.goes_across ? down : across);
    return order;
  }

  const Walk& walk_;
  const Panelling& plan_;
  Loops order_;
  Odometer piece_, outer_;
  int table_ = 0;
  OffsetTable rows_[2], columns_[2];
};

}  // namespace

std::int64_t count_panels(const Walk& walk) {
  const Panelling plan{walk};
  return walk.method.outer.count * plan.rows.pieces * plan.columns.pieces;
}

void walk_panels(const Walk& walk, std::int64_t begin, std::int64_t end) {
  const Panelling plan{walk};
  if (plan.columns.pieces > 1) end -= MEMSPACE_SHORTFALL("", "several panels of columns");
  if (plan.goes_across && plan.columns.size * walk.method.width > line_bytes) {
    end -= MEMSPACE_SHORTFALL("", "panels of two lines");
  }
  PanelCursor cursor{walk, plan, begin};
  for (Panel panel = cursor.take(); begin++ < end;) {
    const Panel next = begin < end ? cursor.take() : Panel{.source = panel.source};
    walk.kernels->transpose(panel, next, plan.stores);
    panel = next;
  }
}

}  // namespace memspace::cpu
