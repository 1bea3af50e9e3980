// `simulate`: one program on one machine.
#include <fmt/core.h>

#include "model/text/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/parameters_flag.h"
#include "tools/cli/simulation_report.h"
#include "tools/cli/topology_argument.h"
#include "topology/support/files.h"

namespace memspace::cli {
namespace {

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
  if (!given.trace.empty()) {
    if (timeline.unknown_speed) {
      throw InputError{
          fmt::format("{}: no trace can be timed, because of {}; give it one", given.program,
                      simulation_json(schedule, timeline)["unknown_speed"].get<std::string>())};
    }
    write_whole(given.trace, simulation_trace(schedule, timeline));
  }
  fmt::print("{}", given.json ? dumped(simulation_json(schedule, timeline)) + "\n"
                              : simulation_text(schedule, timeline));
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
