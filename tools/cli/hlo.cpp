// The command that checks the layouts of an HLO module.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cstdio>
#include <memory>
#include <utility>

#include "model/hlo/check.h"
#include "tools/cli/commands.h"
#include "topology/support/files.h"

namespace memspace::cli {
namespace {

struct HloArguments {
  std::string file;
  bool json = false;
};

// Prints an item at a time: as a tree, a large module's lists would cost more than checking it.
template <typename Items, typename PrintItem>
void print_json_list(const Items& items, const PrintItem& print_item) {
  const char* separator = "";
  fmt::print("[");
  for (const auto& item : items) {
    std::fputs(std::exchange(separator, ","), stdout);
    print_item(item);
  }
  fmt::print("]");
}

// Names and opcodes hold nothing that JSON escapes. Messages may.
void print_hlo_json(const hlo::Module& module, const hlo::Report& report) {
  const auto open_item = [](const hlo::Instruction* instruction, int line) {
    fmt::print(R"({{"instruction":"{}","opcode":"{}","line":{},)", instruction->name,
               instruction->opcode, line);
  };
  const auto print_violation = [&](const hlo::Violation& found) {
    open_item(found.instruction, found.line);
    fmt::print(R"("computation":"{}","attribute":"{}","message":{}}})", found.computation->name,
               found.mismatch.attribute, nlohmann::json(found.mismatch.message).dump());
  };
  fmt::print(R"({{"errors":)");
  print_json_list(report.errors, print_violation);
  fmt::print(R"(,"warnings":)");
  print_json_list(module.warnings, print_violation);
  fmt::print(R"(,"transfers":)");
  print_json_list(report.transfers, [&](const hlo::Transfer& transfer) {
    open_item(transfer.instruction, transfer.instruction->line);
    fmt::print(R"("from":{},"to":{},"bytes":{}}})", transfer.from, transfer.to,
               transfer.bytes ? std::to_string(*transfer.bytes) : "null");
  });
  fmt::print(R"(,"unchecked":)");
  print_json_list(report.unchecked, [](const auto& group) {
    fmt::print(R"({{"opcode":"{}","instructions":)", group.first);
    print_json_list(group.second, [](const auto* named) { fmt::print(R"("{}")", named->name); });
    fmt::print("}}");
  });
  fmt::print(R"(,"instructions":{},"checked":{},"stopped_early":{}}}{})",
             module.instructions.size(), report.checked, report.stopped_early, '\n');
}

std::string hlo_space_name(std::int64_t space) {
  const char* meaning = space == hlo::host_space   ? " host"
                        : space == hlo::fast_space ? " fast"
                        : space == 0               ? " default"
                                                   : "";
  return fmt::format("S({}){}", space, meaning);
}

void print_unchecked(const hlo::Report& report) {
  constexpr std::size_t named = 3;
  if (!report.unchecked.empty()) fmt::print("not checked:\n");
  for (const auto& [opcode, instructions] : report.unchecked) {
    std::string names;
    for (std::size_t i = 0; i < std::min(named, instructions.size()); ++i) {
      names += fmt::format("{}{}", i == 0 ? "" : ", ", instructions[i]->name);
    }
    if (instructions.size() > named)
      names += fmt::format(" and {} more", instructions.size() - named);
    fmt::print("  {}: {}\n", opcode, names);
  }
}

void print_hlo_violation(std::FILE* stream, const std::string& file, const char* severity,
                         const hlo::Violation& found) {
  fmt::print(stream, "{}:{}: {}: {} ({}): {}\n", file, found.line, severity,
             found.instruction->name, found.instruction->opcode, found.mismatch.message);
}

void print_hlo_text(const std::string& file, const hlo::Module& module, const hlo::Report& report) {
  if (!report.transfers.empty()) fmt::print("transfers:\n");
  for (const auto& [instruction, from, to, bytes] : report.transfers) {
    fmt::print("  {} ({}, line {}): {} bytes from {} to {}\n", instruction->name,
               instruction->opcode, instruction->line,
               bytes ? std::to_string(*bytes) : "an unbounded number of", hlo_space_name(from),
               hlo_space_name(to));
  }
  print_unchecked(report);
  for (const auto& warning : module.warnings) print_hlo_violation(stdout, file, "warning", warning);
  for (const auto& error : report.errors) print_hlo_violation(stdout, file, "error", error);
  const auto counted = [](std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  const char* verdict = report.checked > 0 ? "accepted" : "no verdict";
  fmt::print("{}: {}, {}{}; checked {} of {}{}\n", report.errors.empty() ? verdict : "rejected",
             counted(report.errors.size(), "error"),
             module.warnings.empty() ? "" : counted(module.warnings.size(), "warning") + ", ",
             counted(report.transfers.size(), "transfer"), report.checked,
             counted(module.instructions.size(), "instruction"),
             report.stopped_early ? ", then stopped" : "");
}

Exit run_hlo(const HloArguments& arguments) {
  const std::string text = read_text(arguments.file, hlo::max_file_bytes);
  const hlo::Module module = hlo::read_module(text, arguments.file);
  const hlo::Report report = hlo::check(module);
  if (arguments.json) {
    print_hlo_json(module, report);
    // A script that reads only the errors would hide these.
    for (const auto& warning : module.warnings)
      print_hlo_violation(stderr, arguments.file, "warning", warning);
  } else {
    print_hlo_text(arguments.file, module, report);
  }
  if (!report.errors.empty()) return Exit::broken;
  if (report.checked > 0) return Exit::agreed;
  throw InputError{arguments.file +
                   ": no instruction here has a layout check; give a whole compiled module"};
}

}  // namespace

Command hlo_command() {
  const auto arguments = std::make_shared<HloArguments>();
  return {"hlo",
          "Check an HLO module's layouts, and list its transfers between memory spaces",
          {"memspace hlo module.after_optimizations.txt", "memspace hlo module.hlo --json"},
          {{"file", "HLO text, as XLA dumps it after layout assignment", &arguments->file, true},
           {"--json", "Print one JSON object", &arguments->json}},
          [arguments] { return run_hlo(*arguments); }};
}

}  // namespace memspace::cli
