// Every index that tiling derives is kept as a linear function of the loop counters. Dividing one
// by a tile's extent is linear too, as long as no remainder carries; where one would, a loop is
// split in two levels or the piece is cut in two.
#include "backends/runtime/tiles.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "backends/runtime/geometry.h"

namespace memspace::runtime {
namespace {

template <typename T, std::size_t n>
using Few = boost::container::small_vector<T, n>;

// One derived index, by its column in an IndexTable.
struct TiledAxis {
  std::size_t column;
  std::int64_t extent;
};

// merges: minor += major * by. Otherwise: major = minor / by, and minor %= by.
struct TileStep {
  bool merges;
  std::size_t major, minor;
  std::int64_t by;
};

// The steps from both sides' logical indices to their physical ones.
struct TileProgram {
  std::size_t columns;
  Few<TileStep, 12> steps;

  // Gives the weight in elements of each column, for a side whose indices start at `first_column`.
  Few<std::pair<std::size_t, std::int64_t>, 12> add_side(const Shape& shape,
                                                         std::size_t first_column) {
    Few<std::pair<std::size_t, std::int64_t>, 12> weights;
    if (shape.layout.tiles.empty()) {
      for (const std::int64_t step : steps_of(shape)) weights.emplace_back(first_column++, step);
      return weights;
    }
    Few<TiledAxis, 12> axes;  // major first
    for (const std::int64_t axis : order_of(shape)) {
      axes.insert(axes.begin(), {first_column + static_cast<std::size_t>(axis), shape.dims[axis]});
    }
    for (const Dims& tile : shape.layout.tiles) add_tile(axes, tile);
    std::int64_t weight = 1;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      weights.emplace_back(axis->column, weight);
      weight *= axis->extent;
    }
    return weights;
  }

  void add_tile(Few<TiledAxis, 12>& axes, const Dims& tile) {
    while (axes.size() < tile.size()) axes.insert(axes.begin(), {columns++, 1});
    Few<TiledAxis, 12> tiled(axes.end() - static_cast<std::ptrdiff_t>(tile.size()), axes.end());
    Few<TiledAxis, 12> within;
    axes.resize(axes.size() - tile.size());
    for (std::size_t i = 0; i < tile.size(); ++i) {
      if (tile[i] == Layout::merged) {
        steps.push_back({true, tiled[i].column, tiled[i + 1].column, tiled[i + 1].extent});
        tiled[i + 1].extent *= tiled[i].extent;
        continue;
      }
      steps.push_back({false, columns, tiled[i].column, tile[i]});
      axes.push_back({columns++, (tiled[i].extent - 1) / tile[i] + 1});
      within.push_back({tiled[i].column, tile[i]});
    }
    axes.insert(axes.end(), within.begin(), within.end());
  }
};

// Row 0 holds each index at the piece's first element, and each later row what one loop adds to it.
// No entry is negative.
class IndexTable {
 public:
  explicit IndexTable(std::size_t columns) : columns_{columns} { add_row(1); }

  std::size_t rows() const { return counts_.size(); }
  std::int64_t count(std::size_t row) const { return counts_[row]; }
  std::int64_t& at(std::size_t row, std::size_t column) { return cells_[row * columns_ + column]; }

  std::size_t add_row(std::int64_t count) {
    counts_.push_back(count);
    cells_.resize(cells_.size() + columns_, 0);
    return rows() - 1;
  }

  // Keeps the loop's first `kept` turns, and returns the others.
  IndexTable cut(std::size_t row, std::int64_t kept) {
    IndexTable rest = *this;
    rest.counts_[row] -= kept;
    for (std::size_t column = 0; column < columns_; ++column) {
      rest.at(0, column) += kept * at(row, column);
    }
    counts_[row] = kept;
    return rest;
  }

  // Makes two loops of one, the inner of `period` turns.
  void split(std::size_t row, std::int64_t period) {
    const std::size_t outer = add_row(std::exchange(counts_[row], period) / period);
    for (std::size_t column = 0; column < columns_; ++column) {
      at(outer, column) = period * at(row, column);
    }
  }

  std::size_t next_step = 0;

 private:
  std::size_t columns_;
  Few<std::int64_t, 12> counts_;
  Few<std::int64_t, 128> cells_;
};

// Takes one step towards a table in which no remainder of the column carries; true once none does.
bool stop_carries(IndexTable& table, const TileStep& step, Few<IndexTable, 4>& waiting) {
  std::int64_t reach = table.at(0, step.minor) % step.by, widest = 0;
  std::size_t widest_row = 0;
  for (std::size_t row = 1; row < table.rows(); ++row) {
    const std::int64_t count = table.count(row), part = table.at(row, step.minor) % step.by;
    if (part == 0 || count == 1) continue;
    const std::int64_t period = step.by / std::gcd(part, step.by);
    if (count > period) {
      if (count % period != 0) waiting.push_back(table.cut(row, count - count % period));
      table.split(row, period);
      return false;
    }
    reach += part * (count - 1);
    if (part > widest) widest = part, widest_row = row;
  }
  if (reach < step.by) return true;
  const std::int64_t room = step.by - 1 - (reach - widest * (table.count(widest_row) - 1));
  waiting.push_back(table.cut(widest_row, std::max<std::int64_t>(room, 0) / widest + 1));
  return false;
}

void apply_step(IndexTable& table, const TileStep& step) {
  for (std::size_t row = 0; row < table.rows(); ++row) {
    std::int64_t& minor = table.at(row, step.minor);
    if (step.merges) {
      minor += table.at(row, step.major) * step.by;
    } else {
      table.at(row, step.major) = minor / step.by;
      minor %= step.by;
    }
  }
}

std::int64_t start_at(const Box& box, std::size_t axis) {
  return box.start.empty() ? 0 : box.start[axis];
}

IndexTable table_of_box(const Box& source, const Box& target, const Dims& size,
                        std::size_t columns) {
  IndexTable table{columns};
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    table.at(0, axis) = start_at(source, axis);
    table.at(0, size.size() + axis) = start_at(target, axis);
    if (size[axis] == 1) continue;
    const std::size_t row = table.add_row(size[axis]);
    table.at(row, axis) = table.at(row, size.size() + axis) = 1;
  }
  return table;
}

}  // namespace

Piece whole_piece(const Box& source, const Box& target, const Dims& size) {
  const Dims source_steps = steps_of(*source.shape), target_steps = steps_of(*target.shape);
  Piece piece;
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    piece.source_offset += start_at(source, axis) * source_steps[axis];
    piece.target_offset += start_at(target, axis) * target_steps[axis];
    piece.loops.push_back({size[axis], source_steps[axis], target_steps[axis]});
  }
  return piece;
}

void for_each_piece(const Box& source, const Box& target, const Dims& size,
                    const std::function<void(Piece&)>& take) {
  TileProgram program{.columns = 2 * size.size()};
  const auto source_weights = program.add_side(*source.shape, 0);
  const auto target_weights = program.add_side(*target.shape, size.size());
  Few<IndexTable, 4> waiting;
  waiting.push_back(table_of_box(source, target, size, program.columns));
  while (!waiting.empty()) {
    IndexTable table = std::move(waiting.back());
    waiting.pop_back();
    while (table.next_step < program.steps.size()) {
      const TileStep& step = program.steps[table.next_step];
      if (!step.merges && !stop_carries(table, step, waiting)) continue;
      apply_step(table, step);
      ++table.next_step;
    }
    const auto offset = [&](std::size_t row, const auto& weights) {
      std::int64_t sum = 0;
      for (const auto& [column, weight] : weights) sum += table.at(row, column) * weight;
      return sum;
    };
    Piece piece{offset(0, source_weights), offset(0, target_weights)};
    for (std::size_t row = 1; row < table.rows(); ++row) {
      if (table.count(row) == 1) continue;
      piece.loops.push_back(
          {table.count(row), offset(row, source_weights), offset(row, target_weights)});
    }
    take(piece);
  }
}

}  // namespace memspace::runtime
