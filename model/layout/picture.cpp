#include "model/layout/picture.h"

#include <fmt/core.h>

#include <array>
#include <map>
#include <set>

#include "model/layout/notation.h"
#include "model/layout/tiling.h"
#include "model/offsets.h"

namespace memspace::layout {
namespace {

// An index along one side of the grid, or a gap that stands for those left out.
using Tick = std::optional<std::int64_t>;

// The last two dimensions at one index of the others.
struct Sheet {
  std::string title;
  std::vector<std::vector<Tick>> offsets;  // by row and column; nothing in a gap
};

struct Grid {
  std::vector<Tick> rows, columns;
  std::vector<Sheet> sheets;
  std::int64_t sheets_left_out = 0;
  std::size_t digits = 3;  // of the widest number
};

// The size that the first tile gives to an axis, or 0.
std::int64_t tile_size_on(const Shape& shape, std::size_t axis) {
  if (shape.layout.tiles.empty()) return 0;
  const Dims& tile = shape.layout.tiles.front();
  for (std::size_t back = 1; back <= std::min(tile.size(), shape.rank()); ++back) {
    if (axis_at(shape, shape.rank() - back) != axis) continue;
    return std::max<std::int64_t>(0, tile[tile.size() - back]);
  }
  return 0;
}

// `back` is 1 for the last axis, and 2 for the one before.
std::vector<Tick> ticks_along(const Shape& shape, std::size_t back) {
  if (back > shape.rank()) return {0};
  const std::int64_t extent = shape.dims[shape.rank() - back];
  const std::int64_t tile = tile_size_on(shape, shape.rank() - back);
  std::set<std::int64_t> shown;
  const auto show = [&](std::int64_t first, std::int64_t count) {
    for (auto i = std::max<std::int64_t>(first, 0); i < extent && i - first < count; ++i) {
      shown.insert(i);
    }
  };
  show(0, extent <= 16 ? extent : back == 1 ? 4 : 8);
  if (tile < extent) show(tile - 2, 4);
  show(extent - 2, 2);
  std::vector<Tick> ticks;
  for (const std::int64_t i : shown) {
    if (i > 0 && !shown.contains(i - 1)) ticks.emplace_back();
    ticks.emplace_back(i);
  }
  return ticks;
}

Sheet sheet_at(const Shape& shape, const Grid& grid, const Dims& outer) {
  Sheet sheet;
  if (!outer.empty()) sheet.title = fmt::format("[{},:,:]", comma_separated(outer));
  for (const Tick& row : grid.rows) {
    auto& cells = sheet.offsets.emplace_back();
    for (const Tick& column : grid.columns) {
      Dims index = outer;
      if (shape.rank() >= 2) index.push_back(row.value_or(0));
      if (shape.rank() >= 1) index.push_back(column.value_or(0));
      cells.push_back(row && column ? Tick{element_offset(shape, index)} : std::nullopt);
    }
  }
  return sheet;
}

Grid grid_of(const Shape& shape) {
  constexpr std::size_t max_sheets = 4;
  if (is_empty(shape.dims)) return {};
  Grid grid{ticks_along(shape, 2), ticks_along(shape, 1)};
  grid.digits = std::max(grid.digits, std::to_string(padded_count(shape) - 1).size());
  Dims outer_dims = shape.dims;
  outer_dims.resize(std::max<std::size_t>(shape.rank(), 2) - 2);
  Dims outer(outer_dims.size(), 0);
  do {
    grid.sheets.push_back(sheet_at(shape, grid, outer));
  } while (grid.sheets.size() < max_sheets && next_index(outer, outer_dims));
  grid.sheets_left_out = element_count(outer_dims) - std::ssize(grid.sheets);
  return grid;
}

std::string tick_label(const Tick& tick) { return tick ? std::to_string(*tick) : "..."; }

std::string closing_note(const Grid& grid) {
  if (grid.sheets.empty()) return "no elements";
  return grid.sheets_left_out == 0 ? "" : fmt::format("and {} more", grid.sheets_left_out);
}

// The elements that one colour covers: a tile of the first level, or a run of the most minor axis.
std::int64_t block_length(const Shape& shape) {
  if (shape.rank() == 0 || is_empty(shape.dims)) return 1;
  if (shape.layout.tiles.empty()) return shape.dims[axis_at(shape, shape.rank() - 1)];
  std::int64_t length = 1;
  for (const std::int64_t size : shape.layout.tiles.front()) length *= std::abs(size);
  return length;
}

// Draws sheets one under another.
class SvgCanvas {
 public:
  SvgCanvas(const Shape& shape, const Grid& grid)
      : grid_{grid},
        block_{block_length(shape)},
        cell_width_{static_cast<int>(grid.digits) * glyph + 16} {}

  void caption(const std::string& text) {
    if (text.empty()) return;
    body_ += fmt::format("<text x='{}' y='{}' text-anchor='start'>{}</text>\n", margin,
                         top_ + baseline, text);
    width_ = std::max(width_, static_cast<int>(text.size()) * glyph);
    top_ += cell_height;
  }

  void draw(const Sheet& sheet) {
    caption(sheet.title);
    for (std::size_t column = 0; column < grid_.columns.size(); ++column) {
      label(column + 1, tick_label(grid_.columns[column]), "#777");
    }
    top_ += cell_height;
    for (std::size_t row = 0; row < grid_.rows.size(); ++row, top_ += cell_height) {
      label(0, tick_label(grid_.rows[row]), "#777");
      for (std::size_t column = 0; column < grid_.columns.size(); ++column) {
        if (const Tick& offset = sheet.offsets[row][column]) cell(column + 1, *offset);
      }
    }
    draw_order();
    top_ += margin;
  }

  std::string finish() const {
    return fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
        "font-family='monospace' font-size='13' text-anchor='middle'>\n"
        "<rect width='{0}' height='{1}' fill='white'/>\n{2}{3}</svg>\n",
        width_ + 2 * margin, top_ + margin, under_, body_);
  }

 private:
  static constexpr int glyph = 8, cell_height = 32, baseline = 20, margin = 12;

  int left_of(std::size_t column) const { return margin + static_cast<int>(column) * cell_width_; }

  void label(std::size_t column, const std::string& text, std::string_view colour) {
    body_ += fmt::format("<text x='{}' y='{}' fill='{}'>{}</text>\n",
                         left_of(column) + cell_width_ / 2, top_ + baseline, colour, text);
    width_ = std::max(width_, left_of(column + 1));
  }

  void cell(std::size_t column, std::int64_t offset) {
    constexpr std::array colours{"#cfe3f6", "#fde0c2", "#d3ecd0", "#e6d7f0",
                                 "#fbf2bd", "#f8d3d6", "#cdeeea"};
    under_ += fmt::format("<rect x='{}' y='{}' width='{}' height='{}' fill='{}' stroke='white'/>\n",
                          left_of(column), top_, cell_width_, cell_height,
                          colours[offset / block_ % colours.size()]);
    label(column, std::to_string(offset), "black");
    centres_[offset] = {left_of(column) + cell_width_ / 2, top_ + cell_height / 2};
  }

  // Joins elements that are neighbours in memory and of one colour.
  void draw_order() {
    std::string path;
    for (const auto& [offset, centre] : centres_) {
      const bool follows = offset % block_ != 0 && centres_.contains(offset - 1);
      path += fmt::format("{}{} {}", follows ? 'L' : 'M', centre.first, centre.second);
    }
    under_ += fmt::format(
        "<path d='{}' fill='none' stroke='white' stroke-width='3' stroke-linejoin='round'/>\n",
        path);
    centres_.clear();
  }

  const Grid& grid_;
  std::int64_t block_;
  int cell_width_;
  int width_ = 0, top_ = margin;
  std::string under_, body_;
  std::map<std::int64_t, std::pair<int, int>> centres_;
};

}  // namespace

std::string picture_as_text(const Shape& shape) {
  const Grid grid = grid_of(shape);
  const auto line = [&](const std::string& head, const std::vector<Tick>& cells) {
    std::string text = fmt::format("{:>{}} |", head, grid.digits);
    for (const Tick& cell : cells) text += fmt::format(" {:>{}}", tick_label(cell), grid.digits);
    return text + '\n';
  };
  std::string text;
  for (const Sheet& sheet : grid.sheets) {
    if (!text.empty()) text += '\n';
    if (!sheet.title.empty()) text += sheet.title + '\n';
    text += line("", grid.columns);
    text += fmt::format("{:-<{}}+{:-<{}}\n", "", grid.digits + 1, "",
                        (grid.digits + 1) * grid.columns.size());
    for (std::size_t row = 0; row < grid.rows.size(); ++row) {
      text += line(tick_label(grid.rows[row]), sheet.offsets[row]);
    }
  }
  const std::string note = closing_note(grid);
  return note.empty() ? text : text + note + '\n';
}

std::string picture_as_svg(const Shape& shape) {
  const Grid grid = grid_of(shape);
  SvgCanvas canvas{shape, grid};
  // A printed shape holds no character that XML reserves.
  canvas.caption(
      fmt::format("{}: {} bytes, offsets in elements", to_string(shape), byte_size(shape)));
  for (const Sheet& sheet : grid.sheets) canvas.draw(sheet);
  canvas.caption(closing_note(grid));
  return canvas.finish();
}

}  // namespace memspace::layout
