// `topo calibrate`: fits a topology to the output of bandwidth tools.
#include <fmt/core.h>
#include <memspace/error.h>
#include <nlohmann/json.hpp>

#include "tools/cli/commands.h"
#include "tools/cli/topology_argument.h"
#include "topology/calibrate/calibrate.h"
#include "topology/import/import.h"
#include "topology/support/files.h"

namespace memspace::cli {
namespace {

struct CalibrateArguments {
  TopologyArgument topology;
  std::vector<std::string> files;
  std::string output;
  bool hold_out = false;
  bool json = false;
};

topo::Readings readings_of(const std::vector<std::string>& files, const Topology& topology) {
  const int gpus = static_cast<int>(topo::gpu_spaces(topology).size());
  topo::Readings readings;
  for (const std::string& name : files) {
    const std::string file = name == "-" ? "/dev/stdin" : name;
    const std::size_t figures = readings.measurements.size(), notes = readings.notes.size();
    topo::read_measurements(read_text(file, topo::max_import_bytes), file, std::max(gpus, 1),
                            readings);
    if (readings.measurements.size() > figures) continue;
    if (readings.notes.size() > notes) throw InputError{readings.notes[notes]};
    throw InputError{
        fmt::format("{}: holds no measured rate or latency; give the output of {}, "
                    "and give a description of the machine to topo import",
                    file, topo::measuring_tools)};
  }
  return readings;
}

nlohmann::json measurement_json(const topo::Measurement& one) {
  return {{"file", one.file},
          {"line", one.line},
          {"test", one.test},
          {"what", one.what()},
          {"unit", one.quantity == topo::Measurement::Quantity::rate ? "B/s" : "s"},
          {"measured", one.value},
          {"alone", one.timed.size() + one.beside.size() == 1}};
}

nlohmann::json calibration_json(const topo::Calibration& calibration, const std::string& yaml) {
  using nlohmann::json;
  using topo::Comparison;
  std::vector<std::pair<const char*, Comparison::Prediction>> predictions{
      {"fitted", &Comparison::fitted}};
  if (calibration.held_out) {
    predictions.emplace_back("figure_held_out", &Comparison::figure_held_out);
    predictions.emplace_back("test_held_out", &Comparison::test_held_out);
  }
  json all{{"yaml", yaml},
           {"notes", calibration.notes},
           {"figures", json::array()},
           {"left_out", json::array()}};
  for (const auto& [name, prediction] : predictions) {
    const topo::ErrorSummary errors = calibration.summary(prediction);
    all["errors"][name] = {{"predicted", errors.predicted},
                           {"unpredicted", errors.unpredicted},
                           {"median", errors.predicted > 0 ? json(errors.median) : json()},
                           {"worst", errors.predicted > 0 ? json(errors.worst) : json()}};
  }
  for (const Comparison& one : calibration.comparisons) {
    json& entry = all["figures"].emplace_back(measurement_json(one.measurement));
    entry["unexplained"] = one.unexplained();
    for (const auto& [name, prediction] : predictions) {
      const std::optional<double>& value = one.*prediction;
      entry[name] = value ? json(*value) : json();
    }
  }
  for (const topo::Measurement& one : calibration.left_out)
    all["left_out"].emplace_back(measurement_json(one))["reason"] = one.left_out;
  return all;
}

Exit run_calibrate(const CalibrateArguments& given) {
  const Topology topology = given.topology.load();
  const topo::Calibration calibration =
      topo::calibrate(topology, readings_of(given.files, topology), {.hold_out = given.hold_out});
  const std::string yaml = topo::calibrated_yaml(calibration);
  if (!given.output.empty()) write_whole(given.output, yaml);
  if (given.json) {
    fmt::print("{}\n", calibration_json(calibration, yaml)
                           .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  } else {
    fmt::print("{}", given.output.empty() ? yaml : topo::calibration_report(calibration));
  }
  return Exit::agreed;
}

}  // namespace

Command topo_calibrate_command() {
  const auto given = std::make_shared<CalibrateArguments>();
  return {"topo calibrate",
          "Fit a topology's rates and latencies to the output of bandwidth tools",
          {"memspace topo calibrate two-rtx4090 configs/imports/two-gpus-nvbandwidth.txt",
           "memspace topo calibrate two-rtx4090 configs/imports/two-gpus-nvbandwidth.txt "
           "--hold-out -o mine.yaml"},
          {given->topology.option("topology"),
           {"files", fmt::format("Output of {}; - for standard input", topo::measuring_tools),
            &given->files, true},
           {"--hold-out", "Also fit on parts of the figures and predict the others, in turn",
            &given->hold_out},
           {"-o,--output", "Write the YAML here, and print only the report", &given->output},
           given->topology.seed_option(),
           {"--json", "Print one JSON object with the YAML and every prediction", &given->json}},
          [given] { return run_calibrate(*given); }};
}

}  // namespace memspace::cli
