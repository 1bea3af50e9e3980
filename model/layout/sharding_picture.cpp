// Who holds what, as text.
#include <fmt/format.h>

#include <algorithm>

#include "model/layout/sharding.h"

namespace memspace::layout {
namespace {

constexpr std::size_t most_rows = 32, most_columns = 16, most_replicas = 4;

std::string range_text(const Window& window, std::size_t axis) {
  return fmt::format("{}:{}", window.start[axis], window.start[axis] + window.size[axis]);
}

std::string holders_text(const Sharding& sharding, std::size_t tile) {
  const std::size_t replicas = replica_count(sharding);
  std::vector<std::size_t> numbers;
  for (std::size_t i = 0; i < std::min(replicas, most_replicas); ++i)
    numbers.push_back(index_of(sharding.devices[tile * replicas + i]));
  return fmt::format("{}{}", fmt::join(numbers, ","),
                     replicas > most_replicas ? fmt::format(",... ({} in all)", replicas) : "");
}

}  // namespace

std::string window_text(const Window& window) {
  std::vector<std::string> ranges;
  for (std::size_t axis = 0; axis < window.size.size(); ++axis)
    ranges.push_back(range_text(window, axis));
  return fmt::format("[{}]", fmt::join(ranges, ","));
}

std::string sharding_picture(const Sharding& sharding, const Dims& dims) {
  const std::size_t replicas = replica_count(sharding), tiles = sharding.devices.size() / replicas;
  const std::size_t columns = sharding.tiles.empty() ? 1 : sharding.tiles.back();
  const std::size_t rows = tiles / columns;
  std::vector<std::vector<std::string>> table{{""}};
  for (std::size_t row = 0; row < std::min(rows, most_rows); ++row) {
    Window leading = window_of(sharding, dims, row * columns * replicas);
    leading.size.resize(std::max<std::size_t>(dims.size(), 1) - 1);
    table.push_back({leading.size.empty() ? "" : window_text(leading)});
    for (std::size_t column = 0; column < std::min(columns, most_columns); ++column) {
      const Window window = window_of(sharding, dims, column * replicas);
      if (row == 0)
        table.front().push_back(dims.empty() ? "" : range_text(window, dims.size() - 1));
      table.back().push_back(holders_text(sharding, row * columns + column));
    }
  }
  std::vector<std::size_t> widths(table.front().size());
  for (const auto& cells : table) {
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (const auto& cells : table) {
    const char edge = &cells == &table.front() ? ' ' : '|';
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i)
      line += fmt::format("{:{}} {} ", cells[i], widths[i], edge);
    text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  if (rows > most_rows || columns > most_columns)
    text +=
        fmt::format("... of {} rows and {} columns of tiles; --json lists all\n", rows, columns);
  return text;
}

}  // namespace memspace::layout
