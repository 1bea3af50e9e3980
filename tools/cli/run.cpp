// The command that runs one program.
#include <fmt/core.h>
#include <memspace/error.h>

#include <memory>

#include "model/text/text.h"
#include "proptests/campaign/replay.h"
#include "proptests/faults/faults.h"
#include "tools/cli/backend_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/parameters_flag.h"
#include "tools/cli/reporting.h"
#include "tools/cli/topology_argument.h"
#include "topology/support/files.h"

namespace memspace::cli {
namespace {

constexpr const char* usual_topology = "two-gpus-one-pool";

struct RunArguments {
  std::string file;
  BackendFlags backends;
  TopologyArgument topology;
  ParametersFlag parameters;
  Reporting reporting;
};

// What the ops that observe saw, and which ops were not done.
std::string steps_text(const Replay& replay, const std::string& file) {
  std::string text;
  const std::vector<std::string> lines = step_lines(replay.program);
  for (std::size_t i = 0; i < replay.fates.size(); ++i) {
    const Fate& fate = replay.fates[i];
    const Step& step = replay.program.steps[i];
    const bool expected = step.expectation && fate.kind == Fate::Kind::refused;
    if (fate.note.empty() || expected) continue;
    constexpr std::array fates{"skipped: ", "refused: ", ""};
    text +=
        fmt::format("{}:{}: {}: {}{}\n", file, step.line, lines[i].substr(0, lines[i].find('\n')),
                    fates[index_of(fate.kind)], fate.note);
  }
  return text;
}

std::string reading_flags(const RunArguments& arguments) {
  const auto& [topology, seed] = arguments.topology;
  std::string flags = topology.empty() ? "" : " --topology " + shell_word(topology);
  if (seed) flags += fmt::format(" --seed {}", *seed);
  for (const std::string& setting : arguments.parameters.settings)
    flags += " --set " + shell_word(setting);
  return flags;
}

Exit run(RunArguments& arguments) {
  const std::string& file = arguments.file;
  const std::string text = read_text(file, max_program_bytes);
  const std::optional<Topology> named =
      arguments.topology.name.empty() ? topology_of_program(text, file) : arguments.topology.load();
  const Parameters parameters = arguments.parameters.parse();
  Campaign campaign = arguments.backends.campaign();
  arguments.backends.check_topology(arguments.topology.name);
  arguments.reporting.check_files();
  if (named || !campaign.topology)
    campaign.topology = named ? *named : Topology::load(usual_topology);
  Replay replay = replay_program(
      campaign, {file, text, reading_flags(arguments)}, [&](const std::optional<Topology>& own) {
        return parse_program(text, file, own && !named ? *own : *campaign.topology, parameters);
      });
  if (const std::string& why = arguments.backends.why_chosen; !why.empty()) {
    replay.report.remarks.lines.insert(replay.report.remarks.lines.begin(), why);
  }
  return arguments.reporting.deliver(
      replay.report, replay_text(replay.report, steps_text(replay, file), wants_color()));
}

}  // namespace

Command run_command() {
  const auto arguments = std::make_shared<RunArguments>();
  auto& names = arguments->backends.names = {""};
  const Fault& fault = fault_catalogue().front();
  const std::string example =
      fmt::format("memspace run configs/programs/{}.prog", to_string(fault.rule));
  return {"run",
          "Run one program, such as a saved failure, and judge it",
          {example, example + " --backend cpu --fault " + fault.name},
          joined({{{"PROGRAM", "A file of ops", &arguments->file, true},
                   {"--backend", "One of `memspace backends` (default: cuda, cuda-sim or cpu)",
                    names.data()},
                   {"--topology", "Instead of the program's own, or two-gpus-one-pool",
                    &arguments->topology.name},
                   arguments->topology.seed_option(),
                   arguments->parameters.option()},
                  arguments->backends.flags(),
                  arguments->reporting.flags()}),
          [arguments] { return run(*arguments); }};
}

}  // namespace memspace::cli
