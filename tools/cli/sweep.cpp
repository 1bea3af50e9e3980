// `sweep`: one program on several machines, or with several values of params.
#include <fmt/format.h>

#include <algorithm>

#include "model/text/text.h"
#include "model/text/variables.h"
#include "tools/cli/commands.h"
#include "tools/cli/parameters_flag.h"
#include "tools/cli/plot.h"
#include "tools/cli/simulation_report.h"
#include "tools/cli/topology_argument.h"
#include "topology/explain.h"
#include "topology/support/files.h"
#include "topology/support/words.h"

namespace memspace::cli {
namespace {

constexpr std::size_t most_sweep_runs = 10'000;

struct SweepArguments {
  std::string program, plot;
  std::vector<std::string> topologies, varied;
  ParametersFlag parameters;
  bool json = false;
};

struct Varied {
  std::string name;
  std::vector<std::string> values;
};

// From NAME=A,B,C.
Varied read_varied(const std::string& flag) {
  const std::size_t equals = flag.find('=');
  Varied varied{flag.substr(0, equals)};
  for (std::size_t at = equals; at != std::string::npos;) {
    const std::size_t comma = flag.find(',', ++at);
    varied.values.emplace_back(text::without_blanks(std::string_view{flag}.substr(at, comma - at)));
    at = comma;
  }
  if (varied.name.empty() || varied.values.empty() || std::ranges::count(varied.values, "") > 0)
    throw InputError{
        fmt::format("--vary {}: a name or a value is missing; write NAME=A,B,C", flag)};
  return varied;
}

class Sweep {
 public:
  explicit Sweep(const SweepArguments& given)
      : given_{given},
        text_{read_text(given.program, max_program_bytes)},
        fixed_{given.parameters.parse()} {
    for (const std::string& name : given.topologies)
      machines_.emplace_back(name, TopologyArgument{name}.load());
    if (machines_.empty()) {
      const auto own = topology_of_program(text_, given.program);
      if (!own) throw InputError{given.program + ": names no topology; give one with --topology"};
      machines_.emplace_back(own->name(), *own);
    }
    std::size_t count = machines_.size();
    for (const std::string& flag : given.varied) {
      const Varied varied = read_varied(flag);
      if (fixed_.contains(varied.name) ||
          std::ranges::count(varied_, varied.name, &Varied::name) > 0)
        throw InputError{
            fmt::format("--vary {}: '{}' is given twice; keep one", flag, varied.name)};
      count *= varied.values.size();
      if (count > most_sweep_runs)
        throw InputError{
            fmt::format("the sweep has over {} runs; vary fewer values", most_sweep_runs)};
      varied_.push_back(varied);
    }
    std::vector<std::string> values;
    for (const Machine& machine : machines_) run_all(machine, values);
  }

  nlohmann::json json() const {
    nlohmann::json runs = nlohmann::json::array();
    for (const Run& run : runs_) {
      nlohmann::json entry = run.report;
      entry["topology"] = run.machine;
      entry["params"] = nlohmann::json::object();
      for (std::size_t i = 0; i < varied_.size(); ++i)
        entry["params"][varied_[i].name] = run.values[i];
      runs.push_back(std::move(entry));
    }
    return {{"runs", runs}};
  }

  std::string table() const {
    std::vector<std::vector<std::string>> rows{{"topology"}};
    for (const Varied& varied : varied_) rows[0].push_back(varied.name);
    rows[0].insert(rows[0].end(), {"time", "relative", "busiest", "note"});
    const double first = runs_.front().point.seconds.value_or(0);
    for (const Run& run : runs_) {
      auto& row = rows.emplace_back(std::vector{run.machine});
      row.insert(row.end(), run.values.begin(), run.values.end());
      const auto& seconds = run.point.seconds;
      row.push_back(seconds ? format_seconds(*seconds) : "unknown");
      row.push_back(seconds && first > 0 ? fmt::format("{:.3g}", *seconds / first) : "");
      const nlohmann::json& links = run.report["busiest_links"];
      row.push_back(links.empty() ? ""
                                  : fmt::format("{}, {:.0f}%", links[0]["name"].get<std::string>(),
                                                100 * links[0]["busy"].get<double>()));
      row.push_back(note_on(run.report));
    }
    if (std::ranges::all_of(runs_, [](const Run& run) { return note_on(run.report).empty(); }))
      rows[0].pop_back();
    return topo::table(rows);
  }

  // The last param runs along the axis, with a line for each choice of the rest.
  Plot plot() const {
    Plot plot{.title = "Time of " + std::filesystem::path{given_.program}.filename().string(),
              .bars = varied_.empty()};
    if (plot.bars) {
      plot.series.emplace_back();
      for (const Run& run : runs_) {
        plot.labels.push_back(run.machine);
        plot.series[0].points.push_back(run.point);
      }
      return plot;
    }
    plot.axis = varied_.back().name;
    plot.labels = varied_.back().values;
    for (const Run& run : runs_) {
      if (plot.series.empty() || plot.series.back().points.size() == plot.labels.size())
        plot.series.push_back({title_of(run, varied_.size() - 1)});
      plot.series.back().points.push_back(run.point);
    }
    return plot;
  }

  bool any_fits() const {
    return std::ranges::any_of(runs_, [](const Run& run) { return !run.point.out_of_memory; });
  }

 private:
  using Machine = std::pair<std::string, Topology>;
  struct Run {
    std::string machine;
    std::vector<std::string> values;  // of each varied param
    nlohmann::json report;
    Plot::Point point;
  };

  static std::string note_on(const nlohmann::json& report) {
    std::vector<std::string> notes;
    if (const auto& full = report["out_of_memory"]; !full.is_null())
      notes.push_back("out of memory in " + full["space"].get<std::string>());
    if (const auto& unknown = report["unknown_speed"]; !unknown.is_null())
      notes.push_back(unknown.get<std::string>());
    if (report["approximate"].get<bool>()) notes.emplace_back("approximate");
    if (report["rows_taken_as_free"].get<bool>()) notes.emplace_back("strides taken as free");
    if (report["ops_checked_for_races"] != report["ops"])
      notes.emplace_back("not all checked for races");
    return fmt::to_string(fmt::join(notes, "; "));
  }

  std::string title_of(const Run& run, std::size_t params) const {
    std::string title = run.machine;
    for (std::size_t i = 0; i < params; ++i)
      title += fmt::format(", {}={}", varied_[i].name, run.values[i]);
    return title;
  }

  // With each choice of values for the params that have none yet.
  void run_all(const Machine& machine, std::vector<std::string>& values) {
    if (values.size() == varied_.size()) {
      Run& run = runs_.emplace_back(Run{machine.first, values});
      try {
        simulate_into(run, machine.second);
      } catch (const InputError& error) {
        throw InputError{fmt::format("{} (on {})", error.what(), title_of(run, values.size()))};
      }
      return;
    }
    for (const std::string& value : varied_[values.size()].values) {
      values.push_back(value);
      run_all(machine, values);
      values.pop_back();
    }
  }

  void simulate_into(Run& run, const Topology& base) const {
    Parameters settings = fixed_;
    for (std::size_t i = 0; i < varied_.size(); ++i) settings[varied_[i].name] = run.values[i];
    // A param that only other machines of the sweep have is no mistake.
    std::erase_if(settings, [&](const auto& setting) {
      const auto declares = [&](const Topology& one) {
        return topo::has_parameter(one, setting.first);
      };
      return !declares(base) && !program_has_parameter(text_, setting.first) &&
             std::ranges::any_of(machines_, declares, &Machine::second);
    });
    const auto schedule = simulate::read_schedule(text_, given_.program, base, settings);
    const auto timeline = simulate::run(schedule);
    run.report = simulation_json(schedule, timeline);
    run.report.erase("queues");
    run.point = {timeline.unknown_speed ? std::nullopt : std::optional{timeline.seconds},
                 timeline.overflow.has_value()};
  }

  const SweepArguments& given_;
  std::string text_;
  Parameters fixed_;
  std::vector<Machine> machines_;
  std::vector<Varied> varied_;
  std::vector<Run> runs_;
};

Exit run_sweep(const SweepArguments& given) {
  const Sweep sweep{given};
  fmt::print("{}", given.json ? dumped(sweep.json()) + "\n" : sweep.table());
  if (!given.plot.empty()) write_whole(given.plot, plot_svg(sweep.plot()));
  return sweep.any_fits() ? Exit::agreed : Exit::broken;
}

}  // namespace

Command sweep_command() {
  const auto given = std::make_shared<SweepArguments>();
  return {"sweep",
          "Simulate a program on several machines, or over values of params",
          {"memspace sweep configs/schedules/offload.prog --topology dgx-h100 --topology gh200 "
           "--vary prefetch=0,1,2",
           "memspace sweep configs/schedules/all-to-all.prog --vary nodes=2,4 --vary "
           "nic=25GB/s,50GB/s --plot sweep.svg"},
          {{"program", "The program's file", &given->program, true},
           {"--topology", "A YAML file or a shipped name; may be repeated", &given->topologies},
           {"--vary", "NAME=A,B,C for a param of the topology or the program; may be repeated",
            &given->varied},
           {"--set", "NAME=VALUE for such a param, in every run; may be repeated",
            &given->parameters.settings},
           {"--plot", "Write a chart of the times to this SVG file", &given->plot},
           {"--json", "Print one JSON object", &given->json}},
          [given] { return run_sweep(*given); }};
}

}  // namespace memspace::cli
