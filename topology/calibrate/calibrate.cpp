#include "topology/calibrate/calibrate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "topology/calibrate/reshape.h"
#include "topology/support/lists.h"

namespace memspace::topo {
namespace {

// Fits on all the folds but one and predicts that one, for each in turn.
void predict_held_out(const Description& description, const std::vector<Experiment>& experiments,
                      const std::vector<std::size_t>& folds, StagedCopies staged,
                      std::vector<Comparison>& comparisons, Comparison::Prediction prediction) {
  for (const std::size_t fold : std::set(folds.begin(), folds.end())) {
    std::vector<Experiment> kept;
    for (std::size_t i = 0; i < experiments.size(); ++i) {
      if (folds[i] != fold) kept.push_back(experiments[i]);
    }
    Predictor predictor{fit_topology(description, kept, staged).description};
    for (std::size_t i = 0; i < experiments.size(); ++i) {
      if (folds[i] == fold) comparisons[i].*prediction = predictor.predict(experiments[i]);
    }
  }
}

// Figures are dealt out in turn. The shares of one sum are one figure, and stay together.
std::vector<std::size_t> folds_of_figures(const std::vector<Comparison>& comparisons) {
  constexpr std::size_t count = 5;
  std::vector<std::size_t> folds;
  std::size_t figure = 0;
  const Measurement* last = nullptr;
  for (const Comparison& comparison : comparisons) {
    const Measurement& one = comparison.measurement;
    if (last != nullptr && !(one.mean && one.line == last->line && one.file == last->file))
      ++figure;
    // Shifted each round, so that in a matrix five wide a fold is not a column.
    folds.push_back((figure + figure / count) % count);
    last = &one;
  }
  return folds;
}

std::vector<std::size_t> folds_of_tests(const std::vector<Comparison>& comparisons) {
  std::map<std::string, std::size_t> numbers;
  return transformed(comparisons, [&](const Comparison& one) {
    // The matrices of each direction and of their total come from one run.
    std::string test = one.measurement.test;
    for (const std::string part : {"_read1", "_read2", "_write1", "_write2", "_total"}) {
      if (test.ends_with(part)) test.resize(test.size() - part.size());
    }
    return numbers.try_emplace(test, numbers.size()).first->second;
  });
}

void note_staging_limit(const std::vector<Experiment>& experiments, Calibration& calibration) {
  Predictor predictor{calibration.fit.description};
  for (const Experiment& experiment : experiments) {
    if (experiment.measurement->quantity != Measurement::Quantity::rate) continue;
    const Path& path = predictor.path(experiment, experiment.passages.front());
    if (path.legs.size() == 1) continue;
    const std::size_t memory = index_of(predictor.graph().memory[index_of(path.legs[1].from)]);
    const auto& origins = calibration.fit.origins;
    if (origins.contains({FigureKey::read_bandwidth, memory}) ||
        origins.contains({FigureKey::write_bandwidth, memory})) {
      calibration.notes.emplace_back(
          "host memory's rate is fitted to staged copies, which a driver may slow by "
          "itself; several uploads at once may well be faster than it allows");
      return;
    }
  }
}

}  // namespace

std::optional<double> Comparison::error(Prediction prediction) const {
  const std::optional<double>& value = this->*prediction;
  return value ? std::optional{*value / measurement.value - 1} : std::nullopt;
}

bool Comparison::unexplained() const {
  return std::abs(error().value_or(1)) >
         (measurement.lone() ? lone_explained_within : explained_within);
}

ErrorSummary Calibration::summary(Comparison::Prediction prediction) const {
  std::vector<double> errors;
  for (const Comparison& one : comparisons) {
    if (const auto error = one.error(prediction)) errors.push_back(std::abs(*error));
  }
  std::ranges::sort(errors);
  const std::size_t count = errors.size();
  if (count == 0) return {.unpredicted = comparisons.size()};
  return {count, comparisons.size() - count, (errors[(count - 1) / 2] + errors[count / 2]) / 2,
          errors.back()};
}

Calibration calibrate(const Topology& topology, Readings readings,
                      const CalibrationOptions& options) {
  if (std::max(topology.graph().links.size(), topology.spaces().size()) > max_calibrated_links) {
    throw InputError{
        fmt::format("the topology '{}' has over {} links or spaces; calibrate one "
                    "host of it, and copy the figures",
                    topology.name(), max_calibrated_links)};
  }
  leave_out_misleading(readings);
  Calibration calibration{
      .tools = readings.tools, .notes = readings.notes, .held_out = options.hold_out};
  const Description description = with_peer_access(topology, readings, calibration.notes);
  for (Measurement& one : readings.measurements) {
    if (one.left_out.empty()) {
      calibration.comparisons.push_back({std::move(one)});
    } else {
      calibration.left_out.push_back(std::move(one));
    }
  }
  auto& comparisons = calibration.comparisons;
  const Topology reshaped = make_topology(description);
  const auto experiments = transformed(
      comparisons, [&](const Comparison& one) { return experiment_on(reshaped, one.measurement); });
  calibration.fit = fit_topology(description, experiments, options.staged);
  Predictor predictor{calibration.fit.description};
  for (std::size_t i = 0; i < experiments.size(); ++i)
    comparisons[i].fitted = predictor.predict(experiments[i]);
  note_staging_limit(experiments, calibration);
  if (options.hold_out) {
    predict_held_out(description, experiments, folds_of_figures(comparisons), options.staged,
                     comparisons, &Comparison::figure_held_out);
    predict_held_out(description, experiments, folds_of_tests(comparisons), options.staged,
                     comparisons, &Comparison::test_held_out);
  }
  return calibration;
}

}  // namespace memspace::topo
