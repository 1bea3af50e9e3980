// The commands that run a campaign, check and diff, and the one that joins its shards.
#include <fmt/core.h>
#include <memspace/error.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "tools/cli/arguments.h"
#include "tools/cli/backend_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/reporting.h"
#include "topology/support/files.h"

namespace memspace::cli {
namespace {

constexpr std::uint64_t usual_cases = 20'000;
constexpr double usual_seconds_on_real_devices = 30;
constexpr std::uint64_t most_jobs = 1024;
constexpr std::uint64_t most_elements = 1 << 18;
constexpr std::uint64_t max_report_bytes = std::uint64_t{16} << 20;

struct CheckArguments {
  BackendFlags backends;
  Reporting reporting;
  std::string topology, time, shrink_time, shard, out;
  std::optional<std::uint64_t> seed, cases, jobs, max_elements;
  bool fail_fast = false;

  std::vector<Option> flags(std::vector<Option> naming) {
    return joined(
        {std::move(naming),
         {{"--topology", "A YAML file, a shipped name, or random (the default)", &topology},
          {"--seed", "Which campaign (default 1)", &seed},
          {"--cases", "How many programs (default 20000)", &cases},
          {"--time", "Or for how long, such as 10s or 5min (on real devices, default 30s)", &time},
          {"--fail-fast", "Stop at the first failure", &fail_fast},
          {"--shrink-time", "The most to spend on each failure (default 5s to 20s)", &shrink_time},
          {"--jobs", "Workers (default: one a core; where there may be an accelerator, 1)", &jobs},
          {"--shard", "I/N: one part of the campaign (default: from Slurm or MPI)", &shard},
          {"--max-elements", "The most elements in an array", &max_elements},
          {"--out", "Save failures in this folder, and first replay those that it holds", &out}},
         backends.flags(),
         reporting.flags()});
  }
};

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

unsigned libraries_that_fit() {
  constexpr std::int64_t bytes_a_library = std::int64_t{2} << 30;
  return std::max<std::int64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / bytes_a_library,
                                1);
}

Campaign campaign_of(CheckArguments& arguments) {
  Campaign campaign = arguments.backends.campaign();
  const bool real = arguments.backends.any_real_device();
  arguments.backends.check_topology(arguments.topology);
  if (!arguments.topology.empty() && arguments.topology != "random") {
    use_topology(campaign, arguments.topology);
  }
  campaign.seed = arguments.seed.value_or(1);
  campaign.shard = shard_from(arguments.shard);
  if (arguments.cases) campaign.cases = within("--cases", *arguments.cases, INT64_MAX);
  if (!arguments.time.empty()) campaign.seconds = positive_seconds("--time", arguments.time);
  if (!campaign.cases && !campaign.seconds) {
    if (real) campaign.seconds = usual_seconds_on_real_devices;
    if (!real) campaign.cases = usual_cases;
  }
  if (!arguments.shrink_time.empty()) {
    campaign.shrink_seconds = positive_seconds("--shrink-time", arguments.shrink_time);
  }
  campaign.stop_at_first_failure = arguments.fail_fast;
  campaign.jobs = within("--jobs", arguments.jobs.value_or(real ? 1 : usable_cores()), most_jobs);
  if (!arguments.jobs && real && arguments.backends.all_tell_their_devices())
    campaign.jobs_on_cpus = std::min(usable_cores(), libraries_that_fit());
  if (arguments.max_elements) {
    campaign.max_elements = within("--max-elements", *arguments.max_elements, most_elements);
  }
  campaign.out_folder = "memspace-failures";
  if (!arguments.out.empty()) use_out_folder(campaign, arguments.out);
  return campaign;
}

Exit check(CheckArguments& arguments) {
  Campaign campaign = campaign_of(arguments);
  arguments.reporting.check_files();
  const bool on_terminal = isatty(STDERR_FILENO) == 1;
  if (on_terminal) {
    campaign.on_progress = [&](const Coverage& so_far, std::uint64_t failing) {
      fmt::print(stderr, "\r{}: {} cases, {} ops, {} failing\x1b[K",
                 campaign.subjects.back().name.substr(0, 30), so_far.cases, so_far.ops, failing);
    };
  }
  Report report = run_campaign(campaign);
  if (on_terminal) fmt::print(stderr, "\r\x1b[K");
  if (const std::string& why = arguments.backends.why_chosen; !why.empty()) {
    report.remarks.lines.insert(report.remarks.lines.begin(), why);
  }
  return arguments.reporting.deliver(report, to_text(report, wants_color()));
}

struct MergeArguments {
  std::vector<std::string> files;
  Reporting reporting;
};

Exit merge(const MergeArguments& arguments) {
  std::vector<Report> reports;
  for (const std::string& file : arguments.files) {
    reports.push_back(report_from_json(read_text(file, max_report_bytes), file));
  }
  const Report whole = merge_shards(reports, arguments.files);
  arguments.reporting.check_files();
  return arguments.reporting.deliver(whole, to_text(whole, wants_color()));
}

}  // namespace

Command check_command() {
  const auto arguments = std::make_shared<CheckArguments>();
  auto& names = arguments->backends.names = {""};
  return {
      "check",
      "Run generated programs on a backend, and judge them by the model",
      {"memspace check", "memspace check --backend cpu --topology dgx-h100 --time 10s",
       "memspace check --fault same-space-copy-aliases",
       "memspace check --backend jax --python .venv/bin/python --junit report.xml"},
      arguments->flags(
          {{"--backend",
            "One of `memspace backends`, or an adapter's .py file (default: cuda, cuda-sim or cpu)",
            names.data()}}),
      [arguments] { return check(*arguments); }};
}

Command diff_command() {
  const auto arguments = std::make_shared<CheckArguments>();
  auto& names = arguments->backends.names = {"", ""};
  return {"diff",
          "Run the same programs on two backends, and compare their choices",
          {"memspace diff model cuda-sim", "memspace diff numpy jax --time 10s"},
          arguments->flags({{"A", "A backend", &names.front(), true},
                            {"B", "Another, which gets any --fault", &names.back(), true}}),
          [arguments] { return check(*arguments); }};
}

Command merge_command() {
  const auto arguments = std::make_shared<MergeArguments>();
  return {"merge",
          "Join the reports of a campaign's shards",
          {"memspace check --shard 0/2 --json > 0.json",
           "memspace check --shard 1/2 --json > 1.json", "memspace merge 0.json 1.json"},
          joined({{{"REPORT", "What each shard printed with --json", &arguments->files, true}},
                  arguments->reporting.flags()}),
          [arguments] { return merge(*arguments); }};
}

}  // namespace memspace::cli
