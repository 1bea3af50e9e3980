// Says how well a calibration fits, and what it could not explain.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "topology/calibrate/calibrate.h"
#include "topology/explain.h"
#include "topology/support/words.h"

namespace memspace::topo {
namespace {

std::string quantity_text(const Measurement& one, double value) {
  return one.quantity == Measurement::Quantity::rate ? format_bandwidth(value)
                                                     : format_seconds(value);
}

std::string errors_table(const Calibration& calibration) {
  std::vector<std::vector<std::string>> rows{
      {"errors", "figures", "median", "worst", "no prediction"}};
  const auto add = [&](const char* title, Comparison::Prediction prediction) {
    const ErrorSummary errors = calibration.summary(prediction);
    const auto percent = [&](double error) {
      return errors.predicted > 0 ? fmt::format("{:.1f}%", 100 * error) : "-";
    };
    rows.push_back({title, std::to_string(errors.predicted), percent(errors.median),
                    percent(errors.worst), std::to_string(errors.unpredicted)});
  };
  add("fitted", &Comparison::fitted);
  if (calibration.held_out) {
    add("figures held out", &Comparison::figure_held_out);
    add("tests held out", &Comparison::test_held_out);
  }
  return table(rows);
}

// One line for each test, with its worst figure.
std::string unexplained_text(const Calibration& calibration) {
  struct Tally {
    std::size_t all = 0, off = 0;
    const Comparison* worst = nullptr;
  };
  const auto distance = [](const Comparison* one) { return std::abs(one->error().value_or(0)); };
  std::map<std::pair<std::string, std::string>, Tally> tests;
  for (const Comparison& one : calibration.comparisons) {
    Tally& tally = tests[{one.measurement.file, one.measurement.test}];
    ++tally.all;
    if (!one.unexplained()) continue;
    ++tally.off;
    if (tally.worst == nullptr || distance(&one) > distance(tally.worst)) tally.worst = &one;
  }
  std::string text;
  for (const auto& [name, tally] : tests) {
    if (tally.worst == nullptr) continue;
    const Measurement& one = tally.worst->measurement;
    const auto& fitted = tally.worst->fitted;
    text += fmt::format("  {}:{}: {}, {} of {}: {} measured {}, {}\n", one.file, one.line, one.test,
                        tally.off, tally.all, one.what(), quantity_text(one, one.value),
                        fitted ? fmt::format("predicted {} ({:+.0f}%)", quantity_text(one, *fitted),
                                             100 * (*fitted / one.value - 1))
                               : "for which a topology has no figure");
  }
  return text.empty() ? "Nothing is unexplained.\n"
                      : "Not explained, with each test's worst:\n" + text;
}

std::string left_out_text(const Calibration& calibration) {
  std::map<std::pair<std::string, std::string>, std::vector<const Measurement*>> reasons;
  for (const Measurement& one : calibration.left_out)
    reasons[{one.file, one.left_out}].push_back(&one);
  std::string text = reasons.empty() ? "" : "Left out:\n";
  for (const auto& [reason, all] : reasons) {
    const Measurement& one = *all.front();
    text += fmt::format(
        "  {}:{}: {}, {}{}: {}\n", one.file, one.line, one.what(), quantity_text(one, one.value),
        all.size() > 1 ? fmt::format(", and {} more", all.size() - 1) : "", one.left_out);
  }
  return text;
}

}  // namespace

std::string calibration_report(const Calibration& calibration) {
  std::string text =
      errors_table(calibration) + unexplained_text(calibration) + left_out_text(calibration);
  if (!calibration.notes.empty())
    text += fmt::format("Notes:\n  {}\n", fmt::join(calibration.notes, "\n  "));
  return text;
}

}  // namespace memspace::topo
