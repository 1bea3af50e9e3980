#include "topology/calibrate/least_squares.h"

// The matrices are small, and this compiles sooner.
#define EIGEN_DONT_VECTORIZE
#include <unsupported/Eigen/LevenbergMarquardt>

namespace memspace::topo {
namespace {

using Eigen::VectorXd;

// A faint pull towards the start settles the coordinates that no residual depends on.
constexpr double pull = 1e-3;

class Problem : public Eigen::DenseFunctor<double> {
 public:
  Problem(const Residuals& residuals, const std::vector<double>& start, double step)
      : DenseFunctor{static_cast<int>(start.size()),
                     static_cast<int>(start.size() + residuals(start).size())},
        residuals_{residuals},
        start_{start},
        step_{step} {}

  int operator()(const VectorXd& offset, VectorXd& values) const {
    const std::vector<double> own = residuals_(point_at(offset));
    values.resize(this->values());
    std::copy(own.begin(), own.end(), values.data());
    values.tail(inputs()) = pull * offset;
    return 0;
  }

  // One-sided, since a model of bottlenecks is flat above a figure that ties with another.
  int df(const VectorXd& offset, Eigen::MatrixXd& slopes) const {
    VectorXd here, below;
    (*this)(offset, here);
    for (int i = 0; i < inputs(); ++i) {
      (*this)(offset - step_ * VectorXd::Unit(inputs(), i), below);
      slopes.col(i) = (here - below) / step_;
    }
    return 0;
  }

  std::vector<double> point_at(const VectorXd& offset) const {
    std::vector<double> point = start_;
    for (int i = 0; i < inputs(); ++i) point[i] += offset[i];
    return point;
  }

 private:
  const Residuals& residuals_;
  const std::vector<double>& start_;
  double step_;
};

}  // namespace

std::vector<double> least_squares(const Residuals& residuals, const std::vector<double>& start,
                                  double step) {
  if (start.empty()) return start;
  Problem problem{residuals, start, step};
  Eigen::LevenbergMarquardt<Problem> solver{problem};
  solver.setFtol(1e-4);
  solver.setXtol(1e-4);
  solver.setMaxfev(60);
  solver.setFactor(0.5);  // the length of the first step
  solver.setExternalScaling(true);
  solver.diag().setOnes(problem.inputs());
  VectorXd offset = VectorXd::Zero(problem.inputs());
  solver.minimize(offset);
  return problem.point_at(offset);
}

}  // namespace memspace::topo
