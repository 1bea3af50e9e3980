#include "tools/cli/plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "topology/support/words.h"

namespace memspace::cli {
namespace {

// In pixels.
constexpr double plot_left = 80, plot_top = 50, plot_height = 300, least_plot_width = 480;
constexpr double letter_width = 7, legend_row = 20;
// Okabe and Ito's, which colour-blind readers can tell apart.
constexpr std::array series_colors{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                   "#e69f00", "#56b4e9", "#000000"};

std::string svg_text(double x, double y, const char* anchor, std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '&' || c == '<' || c == '>') {
      escaped += fmt::format("&#{};", int{c});
    } else {
      escaped += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor,
                     escaped);
}

std::string svg_line(double x1, double y1, double x2, double y2, std::string_view style) {
  return fmt::format("<line x1='{:.1f}' y1='{:.1f}' x2='{:.1f}' y2='{:.1f}' {}/>\n", x1, y1, x2, y2,
                     style);
}

// 1, 2 or 5 times a power of ten, such that at most five reach `highest`.
double tick_for(double highest) {
  const double power = std::pow(10, std::floor(std::log10(highest / 5)));
  for (const double factor : {1, 2, 5}) {
    if (5 * factor * power >= highest) return factor * power;
  }
  return 10 * power;
}

class Chart {
 public:
  explicit Chart(const Plot& plot) : plot_{plot} {
    double highest = 0;
    for (const Plot::Series& series : plot.series) {
      legend_width_ = std::max(legend_width_, width_of(series.name));
      for (const Plot::Point& point : series.points) {
        highest = std::max(highest, point.seconds.value_or(0));
        any_full_ |= point.out_of_memory;
      }
    }
    tick_ = tick_for(highest > 0 ? highest : 1);
    ticks_ = std::max(1, static_cast<int>(std::ceil(highest / tick_)));
    slot_ = least_plot_width / static_cast<double>(plot.labels.size());
    for (const std::string& label : plot.labels) slot_ = std::max(slot_, width_of(label) + 10);
  }

  std::string svg() const {
    const double legend_end = plot_top + legend_row * static_cast<double>(plot_.series.size());
    std::string text = fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{:.0f}' height='{:.0f}' "
        "font-family='Helvetica, sans-serif' font-size='12'>\n"
        "<rect width='100%' height='100%' fill='white'/>\n",
        right() + legend_width_ + 70, std::max(y_of(0) + 70, legend_end));
    text += svg_text(plot_left, plot_top - 25, "start", plot_.title) + axes();
    for (std::size_t i = 0; i < plot_.series.size(); ++i) text += marks(i);
    if (any_full_)
      text += svg_text(plot_left, y_of(0) + 60, "start", "Hollow marks ran out of memory.");
    return text + "</svg>\n";
  }

 private:
  static double width_of(const std::string& text) {
    return letter_width * static_cast<double>(text.size());
  }
  double x_of(std::size_t label) const {
    return plot_left + slot_ * (static_cast<double>(label) + 0.5);
  }
  double y_of(double seconds) const {
    return plot_top + plot_height * (1 - seconds / (tick_ * ticks_));
  }
  double right() const { return plot_left + slot_ * static_cast<double>(plot_.labels.size()); }

  std::string axes() const {
    std::string text;
    for (int i = 0; i <= ticks_; ++i) {
      const double y = y_of(i * tick_);
      text += svg_line(plot_left, y, right(), y, i == 0 ? "stroke='black'" : "stroke='#dddddd'");
      text += svg_text(plot_left - 8, y + 4, "end", i == 0 ? "0" : format_seconds(i * tick_));
    }
    for (std::size_t i = 0; i < plot_.labels.size(); ++i)
      text += svg_text(x_of(i), y_of(0) + 18, "middle", plot_.labels[i]);
    return text + svg_text((plot_left + right()) / 2, y_of(0) + 40, "middle", plot_.axis);
  }

  std::string marks(std::size_t number) const {
    constexpr std::array dashes{"none", "6 3", "2 3"};
    const auto& [name, points] = plot_.series[number];
    const char* color = series_colors[number % series_colors.size()];
    const std::string stroke = fmt::format("stroke='{}' stroke-width='2'", color);
    const std::string line = fmt::format("{} stroke-dasharray='{}'", stroke,
                                         dashes[number / series_colors.size() % dashes.size()]);
    std::string lines, shapes;
    for (std::size_t i = 0; i < points.size(); ++i) {
      const auto& [seconds, out_of_memory] = points[i];
      if (!seconds) continue;
      const double x = x_of(i), y = y_of(*seconds);
      shapes += plot_.bars
                    ? fmt::format("<rect x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}'",
                                  x - slot_ / 4, y, slot_ / 2, y_of(0) - y)
                    : fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='4'", x, y);
      shapes += fmt::format(" {} fill='{}'/>\n", stroke, out_of_memory ? "white" : color);
      if (plot_.bars) {
        shapes += svg_text(x, y - 6, "middle", format_seconds(*seconds));
      } else if (const auto before = i > 0 ? points[i - 1].seconds : std::nullopt) {
        lines += svg_line(x_of(i - 1), y_of(*before), x, y, line);
      }
    }
    if (name.empty()) return lines + shapes;
    const double y = plot_top + legend_row * static_cast<double>(number);
    return lines + shapes + svg_line(right() + 20, y, right() + 44, y, line) +
           svg_text(right() + 50, y + 4, "start", name);
  }

  const Plot& plot_;
  double tick_ = 1;  // seconds
  int ticks_ = 1;
  double slot_ = 0;  // the width for each label
  double legend_width_ = 0;
  bool any_full_ = false;
};

}  // namespace

std::string plot_svg(const Plot& plot) { return Chart{plot}.svg(); }

}  // namespace memspace::cli
