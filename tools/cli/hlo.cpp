// The command that reads HLO modules: one file, or the folder of a dump.
#include <fmt/core.h>

#include <memory>
#include <utility>

#include "model/hlo/dump.h"
#include "tools/cli/commands.h"
#include "tools/cli/hlo_report.h"
#include "tools/cli/topology_argument.h"
#include "topology/explain.h"
#include "topology/support/files.h"

namespace memspace::cli {
namespace {

struct HloArguments {
  std::string file;
  TopologyArgument topology;
  std::optional<std::uint64_t> trips;
  bool json = false;
};

// A module with the text that it points into, and what is found in it.
struct HloFile {
  HloFile(const std::string& file, const hlo::Assumptions& assumptions)
      : text{read_text(file, hlo::max_file_bytes)},
        module{hlo::read_module(text, file)},
        analysis{module, assumptions} {}

  Exit status() const {
    return analysis.report.errors.empty() && analysis.shortages.empty() ? Exit::agreed
                                                                        : Exit::broken;
  }

  void print_json(bool with_file) const {
    print_hlo_json(analysis, with_file);
    // A script that reads only the errors would hide these.
    fmt::print(stderr, "{}", hlo_warnings(module));
  }

  const std::string text;
  const hlo::Module module;
  const hlo::Analysis analysis;
};

Exit run_hlo_file(const HloArguments& arguments, const hlo::Assumptions& assumptions) {
  const HloFile file{arguments.file, assumptions};
  if (arguments.json) {
    file.print_json(/*with_file=*/false);
    fmt::print("\n");
  } else {
    print_hlo_text(file.analysis);
  }
  if (file.status() != Exit::agreed || file.analysis.has_verdict()) return file.status();
  throw InputError{arguments.file +
                   ": no instruction here has a layout check; give a whole compiled module"};
}

// A module that cannot be read does not keep the others from their report.
Exit run_hlo_folder(const HloArguments& arguments, const hlo::Assumptions& assumptions) {
  const hlo::Dump dump = hlo::find_modules(arguments.file);
  std::vector<std::vector<std::string>> rows{hlo_heading(assumptions.topology.has_value())};
  std::string remarks, failures;
  Exit status = Exit::agreed;
  const char* separator = "";
  if (arguments.json) fmt::print(R"({{"modules":[)");
  for (const std::filesystem::path& path : dump.compiled) {
    const std::string name = path.lexically_relative(arguments.file).string();
    if (arguments.json) std::fputs(std::exchange(separator, ","), stdout);
    try {
      const HloFile file{path.string(), assumptions};
      status = std::max(status, file.status());
      if (arguments.json) file.print_json(/*with_file=*/true);
      rows.push_back(hlo_row(file.analysis, name));
      for (const std::string& note : file.analysis.notes)
        remarks += fmt::format("{}: note: {}\n", path.string(), note);
      remarks += hlo_warnings(file.module) + hlo_errors(file.analysis);
    } catch (const InputError& error) {
      status = Exit::bad_input;
      if (arguments.json)
        fmt::print(R"({{"file":{},"failure":{}}})", json_string(path.string()),
                   json_string(error.what()));
      rows.push_back({name, "failed"});
      failures += fmt::format("{}\n", error.what());
    }
  }
  std::string skipped;
  for (const std::filesystem::path& path : dump.uncompiled) {
    skipped += (skipped.empty() ? "" : ",") + json_string(path.string());
    remarks +=
        path.string() +
        ": skipped: it is from before layout assignment, and no compiled text is beside it\n";
  }
  fmt::print("{}",
             arguments.json ? R"(],"skipped":[)" + skipped + "]}\n" : topo::table(rows) + remarks);
  std::fflush(stdout);
  fmt::print(stderr, "{}", failures);
  return status;
}

Exit run_hlo(const HloArguments& arguments) {
  hlo::Assumptions assumptions{.trips = arguments.trips};
  if (!arguments.topology.name.empty()) assumptions.topology = arguments.topology.load();
  std::error_code unreadable;  // reading it as a file says why
  return std::filesystem::is_directory(arguments.file, unreadable)
             ? run_hlo_folder(arguments, assumptions)
             : run_hlo_file(arguments, assumptions);
}

}  // namespace

Command hlo_command() {
  const auto arguments = std::make_shared<HloArguments>();
  return {"hlo",
          "Check an HLO module's layouts, and give its peak memory and what it moves",
          {"memspace hlo module.after_optimizations.txt",
           "memspace hlo module.hlo --topology gh200 --json", "memspace hlo xla_dump/"},
          {{"file", "HLO text from after layout assignment, or the folder of an XLA dump",
            &arguments->file, true},
           arguments->topology.option("--topology", false),
           {"--trips", "The trips of each loop whose count the module does not tell (default 1)",
            &arguments->trips},
           arguments->topology.seed_option(),
           {"--json", "Print one JSON object", &arguments->json}},
          [arguments] { return run_hlo(*arguments); }};
}

}  // namespace memspace::cli
