// Three steps: what lone transfers show is settled; the rest is fitted to every experiment; and
// each figure that explains nothing is dropped.
#include "topology/calibrate/fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "topology/calibrate/least_squares.h"
#include "topology/calibrate/reshape.h"

namespace memspace::topo {
namespace {

// These are differences of logarithms, and so nearly fractions.
constexpr double slope_step = 0.005;
constexpr double harmless = 0.02;  // how much further off a prediction may get by a simpler model
constexpr double half_lopsided = 0.03;  // what one rate for both directions of a link may be off by
constexpr double outlying = 0.25;       // beyond this an error counts by its size, not its square
constexpr double no_prediction = 10;    // the error where there is none
constexpr double priority = 8;          // the weight of a figure that is to come out as measured

using Experiments = std::vector<const Experiment*>;

double four_digits(double value) { return std::stod(fmt::format("{:.3e}", value)); }

class Fitter {
 public:
  Fitter(const Description& description, const std::vector<Experiment>& experiments,
         const Evidence& evidence, StagedCopies staged)
      : base_{description}, staged_{staged}, unknowns_{choose_unknowns(description, evidence)} {
    for (const Experiment& experiment : experiments) {
      all_.push_back(&experiment);
      if (experiment.passages.size() == 1 && !experiment.staged) lone_.push_back(&experiment);
    }
  }

  Fit fit() && {
    settle_by_lone_transfers();
    fit_the_rest();
    drop_rates_that_mimic_a_link();
    drop_what_explains_nothing();
    Fit fit;
    for (Unknown& unknown : unknowns_) {
      unknown.value = four_digits(unknown.value);
      if (!unknown.used) continue;
      const Origin origin = origin_of(unknown);
      for (const FigureId figure : unknown.figures) fit.origins[figure] = origin;
    }
    fit.description = with_values(base_, unknowns_);
    return fit;
  }

 private:
  std::vector<double> errors(const Experiments& experiments) const {
    Predictor predictor{with_values(base_, unknowns_), &experiments == &lone_
                                                           ? Predictor::Routes::direct_if_any
                                                           : Predictor::Routes::fastest};
    std::vector<double> errors;
    errors.reserve(experiments.size());
    for (const Experiment* experiment : experiments) {
      const auto predicted = predictor.predict(*experiment);
      errors.push_back(predicted ? std::log(*predicted / experiment->measurement->value)
                                 : no_prediction);
    }
    return errors;
  }

  std::vector<double> residuals(const Experiments& experiments) const {
    std::vector<double> values = errors(experiments);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Experiment& experiment = *experiments[i];
      const bool first = experiment.measurement->lone() &&
                         (!experiment.measurement->peers_off || staged_ == StagedCopies::first);
      const double softened = std::sqrt(2 / (1 + std::hypot(1, values[i] / outlying)));
      values[i] = values[i] == no_prediction ? 0 : values[i] * softened * (first ? priority : 1);
    }
    return values;
  }

  // Gives the sum of squares that is left.
  double solve(const std::vector<Unknown*>& free, const Experiments& experiments) {
    std::vector<double> start;
    start.reserve(free.size());
    for (const Unknown* unknown : free) start.push_back(std::log(unknown->value));
    const auto at = [&](const std::vector<double>& point) {
      constexpr double furthest = 12;
      for (std::size_t i = 0; i < free.size(); ++i) {
        // Nothing may get slower than a lone transfer has shown it to be.
        const double least = &experiments == &lone_ ? 0 : free[i]->load.direct;
        free[i]->value = std::max(
            least, std::exp(std::clamp(point[i], start[i] - furthest, start[i] + furthest)));
      }
      return residuals(experiments);
    };
    const std::vector<double> left = at(least_squares(at, start, slope_step));
    return std::inner_product(left.begin(), left.end(), left.begin(), 0.0);
  }

  // The errors with one unknown at another value, or without it.
  std::vector<double> errors_if(Unknown& unknown, std::optional<double> value,
                                const Experiments& experiments) {
    const Unknown before = unknown;
    unknown.used = value.has_value();
    unknown.value = value.value_or(0);
    std::vector<double> changed = errors(experiments);
    unknown = before;
    return changed;
  }

  static bool worse(const std::vector<double>& after, const std::vector<double>& before,
                    double by = harmless) {
    return !std::ranges::equal(after, before, [by](double now, double then) {
      return std::abs(now) < std::abs(then) + by;
    });
  }

  void settle_by_lone_transfers() {
    std::vector<Unknown*> free;
    for (Unknown& unknown : unknowns_) {
      const bool only_staged = unknown.key() == FigureKey::copy_overhead &&
                               is_host(base_.spaces[unknown.figures.front().owner].kind);
      if (only_staged) continue;
      if (is_time(unknown.key()) || unknown.load.own > 0) {
        free.push_back(&unknown);
      } else {  // so as not to be in the way meanwhile
        unknown.value *= 100;
      }
    }
    if (lone_.empty()) return;
    solve(free, lone_);
    const std::vector<double> fitted = errors(lone_);
    for (Unknown* unknown : free) {
      unknown->settled = !is_time(unknown->key()) &&
                         worse(errors_if(*unknown, unknown->value * 0.95, lone_), fitted);
    }
  }

  // A limit that binds nothing has no slope, so this starts from loose limits, then tighter ones.
  void fit_the_rest() {
    std::vector<Unknown*> free;
    for (Unknown& unknown : unknowns_) {
      if (!unknown.settled) free.push_back(&unknown);
    }
    std::optional<std::pair<double, std::vector<Unknown>>> best;
    const std::vector<Unknown> before = unknowns_;
    for (const auto start : {&Load::mixed, &Load::any, &Load::lone}) {
      std::ranges::copy(before, unknowns_.begin());
      for (Unknown* unknown : free) {
        const Load& load = unknown->load;
        const bool only_direct = start == &Load::lone && load.lone == load.direct;
        if (!is_time(unknown->key())) unknown->value = only_direct ? load.any : load.*start;
      }
      const double left = solve(free, all_);
      if (!best || left < best->first * 0.99) best = {left, unknowns_};
    }
    unknowns_ = best.value().second;
  }

  bool may_drop(Unknown& unknown, const std::vector<double>& fitted) {
    if (worse(errors_if(unknown, std::nullopt, all_), fitted)) return false;
    // A figure that the topology had right is still a measured one.
    return !unknown.settled || !worse(errors_if(unknown, unknown.value * 2, all_), fitted);
  }

  // A memory's two rates can stand in for a link's, but would then slow the memory's other links
  // too. They go together, since one that is left alone counts for both directions.
  void drop_rates_that_mimic_a_link() {
    const std::vector<double> fitted = errors(all_);
    const std::vector<Unknown> before = unknowns_;
    for (Unknown& unknown : unknowns_) {
      if (unknown.key() <= FigureKey::read_bandwidth && unknown.load.own == 0) unknown.used = false;
    }
    if (worse(errors(all_), fitted, half_lopsided)) unknowns_ = before;
  }

  void drop_what_explains_nothing() {
    const std::vector<double> fitted = errors(all_);
    for (bool dropped = true; std::exchange(dropped, false);) {
      for (Unknown& unknown : unknowns_) {
        if (!unknown.used || !may_drop(unknown, fitted)) continue;
        unknown.used = false;
        dropped = true;
      }
    }
    // The figures that stay take up what was shared with those dropped.
    std::vector<Unknown*> free;
    for (Unknown& unknown : unknowns_) {
      if (unknown.used && !unknown.settled) free.push_back(&unknown);
    }
    solve(free, all_);
  }

  Origin origin_of(Unknown& unknown) {
    if (is_time(unknown.key())) return Origin::fitted;
    if (!worse(errors_if(unknown, unknown.value * 2, all_), errors(all_))) return Origin::at_least;
    const bool as_printed = std::abs(std::log(unknown.value / unknown.load.own)) < 2 * harmless;
    return unknown.settled && as_printed ? Origin::measured : Origin::fitted;
  }

  const Description& base_;
  StagedCopies staged_;
  std::vector<Unknown> unknowns_;
  Experiments all_;
  Experiments lone_;  // of one transfer on a direct route
};

}  // namespace

Fit fit_topology(Description description, const std::vector<Experiment>& experiments,
                 StagedCopies staged) {
  Evidence evidence = gather_evidence(description, experiments);
  if (split_lopsided_links(description, evidence))
    evidence = gather_evidence(description, experiments);
  return Fitter{description, experiments, evidence, staged}.fit();
}

}  // namespace memspace::topo
