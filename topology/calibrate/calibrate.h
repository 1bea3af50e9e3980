// A topology fitted to what bandwidth tools measured, and how well it gives their figures.
#pragma once

#include "topology/calibrate/fit.h"

namespace memspace::topo {

constexpr std::size_t max_calibrated_links = 10'000;
// A prediction that is further off than this, or than the other for a lone transfer, is listed.
constexpr double explained_within = 0.10;
constexpr double lone_explained_within = 0.05;

struct CalibrationOptions {
  StagedCopies staged = StagedCopies::like_any;
  bool hold_out = false;  // whether to fit again on parts of the figures, and predict the others
};

// Each prediction is absent if the topology states too little to make it.
struct Comparison {
  Measurement measurement;
  std::optional<double> fitted;
  std::optional<double> figure_held_out;  // by a fit without a fifth of the figures
  std::optional<double> test_held_out;    // by a fit without its whole test

  using Prediction = std::optional<double> Comparison::*;
  // As a fraction of what was measured.
  std::optional<double> error(Prediction prediction = &Comparison::fitted) const;
  bool unexplained() const;
};

struct ErrorSummary {
  std::size_t predicted = 0;
  std::size_t unpredicted = 0;
  double median = 0;  // these two without their signs
  double worst = 0;
};

struct Calibration {
  Fit fit;
  std::vector<Comparison> comparisons;
  std::vector<Measurement> left_out;
  std::set<std::string> tools;
  std::vector<std::string> notes;
  bool held_out = false;

  ErrorSummary summary(Comparison::Prediction prediction) const;
};

// Throws InputError if a measurement does not belong on the topology.
Calibration calibrate(const Topology& topology, Readings readings,
                      const CalibrationOptions& options);

// The errors, what is unexplained, what was left out, and the notes.
std::string calibration_report(const Calibration& calibration);

// What a comment says of figures that no measurement set, and of devices.
struct Remarks {
  std::set<double> given;                     // by flags; any other figure is assumed
  std::map<std::string, std::string> models;  // by device
};

// The topology under its report, with the origin of each figure beside it.
std::string calibrated_yaml(const Calibration& calibration, const Remarks& remarks = {});

}  // namespace memspace::topo
