// Nonlinear least squares, by Eigen's Levenberg-Marquardt.
#pragma once

#include <functional>
#include <vector>

namespace memspace::topo {

using Residuals = std::function<std::vector<double>(const std::vector<double>& point)>;

// A point near `start` with the least sum of squares. Slopes are taken over `step` below a point.
std::vector<double> least_squares(const Residuals& residuals, const std::vector<double>& start,
                                  double step);

}  // namespace memspace::topo
