// A chart of times, as SVG.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace memspace::cli {

struct Plot {
  struct Point {
    std::optional<double> seconds;  // absent if unknown
    bool out_of_memory = false;
  };
  struct Series {
    std::string name;
    std::vector<Point> points;  // one for each label
  };

  std::string title;
  std::string axis;                 // what the labels are values of
  std::vector<std::string> labels;  // evenly spaced along the horizontal axis
  std::vector<Series> series;
  bool bars = false;  // for one series whose labels have no order
};

std::string plot_svg(const Plot& plot);

}  // namespace memspace::cli
