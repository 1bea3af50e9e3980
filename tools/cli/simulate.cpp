// `simulate`: its report, as text or JSON, and its Perfetto trace.
#include "model/simulate/simulate.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "model/text/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/parameters_flag.h"
#include "tools/cli/topology_argument.h"
#include "topology/explain.h"
#include "topology/support/files.h"
#include "topology/support/words.h"

namespace memspace::cli {
namespace {

std::string dumped(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

class SimulationReport {
 public:
  SimulationReport(const simulate::Schedule& schedule, const simulate::Timeline& timeline)
      : schedule_{schedule}, timeline_{timeline}, spaces_{schedule.topology.spaces()} {}

  nlohmann::json json() const {
    nlohmann::json json{{"seconds", time_json(timeline_.seconds)},
                        {"ops", schedule_.ops},
                        {"ops_checked_for_races", schedule_.ops_checked_for_races},
                        {"unknown_speed", nullptr},
                        {"out_of_memory", nullptr},
                        {"queues", nlohmann::json::array()},
                        {"busiest_links", nlohmann::json::array()}};
    for (std::size_t i = 0; i < spaces_.size(); ++i) {
      json["peak_bytes"][spaces_[i].name] = timeline_.peak_bytes[i];
      if (!spaces_[i].backed_by)
        json["peak_memory_bytes"][spaces_[i].name] = timeline_.peak_memory_bytes[i];
    }
    for (std::size_t i = 1; i < schedule_.lanes.size(); ++i) {
      json["queues"].push_back(
          {{"name", schedule_.lanes[i].name}, {"seconds", time_json(timeline_.lane_ends[i])}});
    }
    for (const Load& load : busiest())
      json["busiest_links"].push_back(
          {{"name", load.name}, {"bytes", load.bytes}, {"busy", load.share}});
    if (timeline_.unknown_speed) json["unknown_speed"] = unknown_speed();
    if (const auto& full = timeline_.overflow) {
      const Space& space = spaces_[index_of(full->memory)];
      json["out_of_memory"] = {{"line", schedule_.tasks[index_of(full->task)].line},
                               {"op", schedule_.text_of(full->task)},
                               {"space", space.name},
                               {"needed", full->needed},
                               {"capacity", space.capacity.value()},
                               {"seconds", time_json(full->time)}};
    }
    return json;
  }

  std::string text() const {
    std::string text = fmt::format(
        "{} ops on {}: {}\n", schedule_.ops, schedule_.topology.name(),
        timeline_.unknown_speed ? "the time is unknown" : format_seconds(timeline_.seconds));
    if (timeline_.unknown_speed)
      text += unknown_speed() + "\nThe peaks below suppose that such transfers take no time.\n";
    if (const auto& full = timeline_.overflow) {
      const Space& space = spaces_[index_of(full->memory)];
      text += fmt::format(
          "Out of memory at {}\n{} has {} and would need {} more. The figures here suppose that it "
          "had enough.\n",
          place_of(full->task), space.name, format_bytes(space.capacity.value()),
          format_bytes(full->needed - space.capacity.value()));
    }
    text += peaks_text() + busiest_text();
    if (schedule_.ops_checked_for_races < schedule_.ops) {
      text += fmt::format("\nOnly the first {} ops were checked for races.\n",
                          schedule_.ops_checked_for_races);
    }
    if (schedule_.expectations > 0)
      text += fmt::format("\n{} expectations were not checked; `memspace run` checks them.\n",
                          schedule_.expectations);
    return text;
  }

  // The Trace Event format, in microseconds.
  std::string trace() const {
    std::string text = fmt::format(
        "{{\"traceEvents\":[\n"
        R"({{"ph":"M","pid":1,"name":"process_name","args":{{"name":{}}}}})",
        dumped(schedule_.topology.name()));
    const auto add = [&](const std::string& fields) { text += ",\n{" + fields + "}"; };
    for (std::size_t i = 0; i < schedule_.lanes.size(); ++i) {
      add(fmt::format(R"("ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":{}}})",
                      i + 1, dumped(schedule_.lanes[i].name)));
    }
    for (std::uint32_t i = 0; i < schedule_.tasks.size(); ++i) {
      const auto [start, end] = timeline_.spans[i];
      if (start == end) continue;
      const simulate::Task& task = schedule_.tasks[i];
      // Whole nanoseconds, so that rounding never makes neighbours overlap.
      const double from = std::round(start * 1e9);
      add(fmt::format(
          R"("ph":"X","pid":1,"tid":{},"ts":{:.3f},"dur":{:.3f},"name":{},"args":{{"line":{}}})",
          index_of(task.lane) + 1, from / 1e3, (std::round(end * 1e9) - from) / 1e3,
          dumped(schedule_.text_of(simulate::TaskId{i})), task.line));
    }
    for (const auto& [time, space, bytes] : timeline_.samples) {
      add(fmt::format(R"("ph":"C","pid":1,"ts":{:.3f},"name":{},"args":{{"bytes":{}}})", time * 1e6,
                      dumped(spaces_[index_of(space)].name), bytes));
    }
    return text + "\n]}\n";
  }

  std::string unknown_speed() const {
    const auto [task, path] = timeline_.unknown_speed.value();
    return fmt::format("{}: {}", place_of(task),
                       topo::unknown_speed_of(schedule_.topology.graph(), *path));
  }

 private:
  struct Load {
    std::string name;
    double bytes = 0;
    double share = 0;  // of what it could have carried in the whole time
  };

  nlohmann::json time_json(double seconds) const {
    return timeline_.unknown_speed ? nlohmann::json() : nlohmann::json(seconds);
  }

  std::string place_of(simulate::TaskId task) const {
    return fmt::format("line {} ({})", schedule_.tasks[index_of(task)].line,
                       schedule_.text_of(task));
  }

  std::vector<Load> busiest() const {
    constexpr std::size_t most = 5;
    const Topology::Graph& graph = schedule_.topology.graph();
    std::vector<Load> loads;
    for (std::uint32_t i = 0; !timeline_.unknown_speed && i < timeline_.carried.size(); ++i) {
      const double bytes = timeline_.carried[i];
      const topo::ResourceId id{i};
      if (bytes > 0)
        loads.push_back(
            {topo::name_of(graph, id), bytes, timeline_.busy_seconds[i] / timeline_.seconds});
    }
    std::ranges::stable_sort(loads, std::greater{}, &Load::share);
    loads.resize(std::min(loads.size(), most));
    return loads;
  }

  std::string peaks_text() const {
    std::vector<std::vector<std::string>> rows{{"space", "peak", "capacity", "full"}};
    for (std::size_t i = 0; i < spaces_.size(); ++i) {
      const Space& space = spaces_[i];
      const std::uint64_t peak = std::max(timeline_.peak_bytes[i], timeline_.peak_memory_bytes[i]);
      if (peak == 0) continue;
      std::string capacity = space.capacity ? format_bytes(*space.capacity) : "unknown";
      if (space.backed_by) capacity = "in " + spaces_[index_of(*space.backed_by)].name;
      rows.push_back({space.name, format_bytes(peak), capacity});
      if (const auto most = static_cast<double>(space.capacity.value_or(0)); most > 0)
        rows.back().push_back(fmt::format("{:.0f}%", 100 * static_cast<double>(peak) / most));
    }
    return rows.size() > 1 ? "\n" + topo::table(rows) : "";
  }

  std::string busiest_text() const {
    std::vector<std::vector<std::string>> rows{{"busiest link or space", "busy", "carried"}};
    for (const Load& load : busiest()) {
      rows.push_back({load.name, fmt::format("{:.0f}%", 100 * load.share),
                      format_bytes(static_cast<std::uint64_t>(std::min(load.bytes, 0x1p63)))});
    }
    return rows.size() > 1 ? "\n" + topo::table(rows) : "";
  }

  const simulate::Schedule& schedule_;
  const simulate::Timeline& timeline_;
  const std::vector<Space>& spaces_;
};

struct SimulateArguments {
  std::string program;
  TopologyArgument topology;
  ParametersFlag parameters;
  std::string trace;
  bool json = false;
};

Exit run_simulation(const SimulateArguments& given) {
  const std::string text = read_text(given.program, max_program_bytes);
  const auto topology = given.topology.name.empty() ? topology_of_program(text, given.program)
                                                    : given.topology.load();
  if (!topology) throw InputError{given.program + ": names no topology; give one with --topology"};
  const auto schedule =
      simulate::read_schedule(text, given.program, *topology, given.parameters.parse());
  const auto timeline = simulate::run(schedule, !given.trace.empty());
  const SimulationReport report{schedule, timeline};
  if (!given.trace.empty()) {
    if (timeline.unknown_speed) {
      throw InputError{fmt::format("{}: no trace can be timed, because of {}; give it one",
                                   given.program, report.unknown_speed())};
    }
    write_whole(given.trace, report.trace());
  }
  fmt::print("{}", given.json ? dumped(report.json()) + "\n" : report.text());
  return timeline.overflow ? Exit::broken : Exit::agreed;
}

}  // namespace

Command simulate_command() {
  const auto given = std::make_shared<SimulateArguments>();
  return {
      "simulate",
      "Predict a program's time and peak memory on a topology",
      {"memspace simulate configs/schedules/offload.prog --topology dgx-h100",
       "memspace simulate configs/schedules/offload.prog --topology gh200 --set prefetch=0 --trace "
       "offload.json"},
      {{"program", "The program's file", &given->program, true},
       given->topology.option("--topology", false),
       given->parameters.option(),
       {"--trace", "Write a trace for Perfetto to this file", &given->trace},
       given->topology.seed_option(),
       {"--json", "Print one JSON object", &given->json}},
      [given] { return run_simulation(*given); }};
}

}  // namespace memspace::cli
