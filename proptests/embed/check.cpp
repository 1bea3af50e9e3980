#include <fmt/core.h>
#include <memspace/check.h>
#include <memspace/error.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "model/text/text.h"
#include "proptests/campaign/replay.h"
#include "topology/support/files.h"

namespace memspace {
namespace {

constexpr const char* replay_variable = "MEMSPACE_REPLAY";

Campaign campaign_of(const std::string& name, const BackendFactory& make,
                     const CheckOptions& options) {
  if (options.cases == 0 || options.jobs == 0 || !(options.op_timeout > 0)) {
    throw InputError{name + ": nothing would be checked; set cases, jobs and op_timeout above 0"};
  }
  Campaign campaign{.subjects = {{name, make}},
                    .seed = options.seed,
                    .cases = options.cases,
                    .jobs = options.jobs,
                    .op_timeout = options.op_timeout,
                    .out_folder = "memspace-failures/" + name};
  if (options.topology != "random") use_topology(campaign, options.topology);
  if (!options.known.empty()) campaign.known = load_known_failures(options.known);
  if (!options.out.empty()) use_out_folder(campaign, options.out);
  return campaign;
}

CheckResult replayed(Campaign campaign, const std::string& file) {
  const std::string text = read_text(file, max_program_bytes);
  const std::optional<Topology> named = topology_of_program(text, file);
  if (named) campaign.topology = named;
  Report report = replay_program(campaign, {file, text}, [&](const std::optional<Topology>& own) {
                    const auto& topology = own && !named ? own : campaign.topology;
                    if (!topology) throw InputError{file + ": names no topology; add one"};
                    return parse_program(text, file, *topology);
                  }).report;
  for (Finding& finding : report.findings) finding.replay_command.clear();
  return {.passed = report.passed(), .report = replay_text(report, "", false)};
}

CheckResult generated(const Campaign& campaign, const std::vector<std::string>& arguments) {
  std::string command = shell_word(program_invocation_name);
  for (const std::string& argument : arguments) command += " " + shell_word(argument);
  Report report = run_campaign(campaign);
  for (Finding& finding : report.findings) {
    finding.replay_command = command;
    if (finding.file.empty()) continue;
    // CTest runs a test in another folder than the one in which its reader stands.
    const std::string file = std::filesystem::absolute(finding.file).string();
    finding.replay_command = fmt::format("{}={} {}", replay_variable, shell_word(file), command);
  }
  return {.passed = report.passed(), .report = to_text(report, false)};
}

}  // namespace

CheckResult check(const std::string& name, const BackendFactory& make, const CheckOptions& options,
                  const std::vector<std::string>& arguments) {
  if (!options.data_folder.empty()) setenv("MEMSPACE_DATA", options.data_folder.c_str(), 0);
  try {
    const Campaign campaign = campaign_of(name, make, options);
    const char* file = std::getenv(replay_variable);
    return file != nullptr && *file != '\0' ? replayed(campaign, file)
                                            : generated(campaign, arguments);
  } catch (const Unavailable& error) {
    return {.unavailable = true, .report = error.what()};
  }
}

}  // namespace memspace
