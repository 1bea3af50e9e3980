#include "tools/cli/reporting.h"

#include <fmt/core.h>
#include <memspace/error.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "topology/support/files.h"

namespace memspace::cli {

std::vector<Option> Reporting::flags() {
  return {{"--json", "Print one JSON object", &json},
          {"--junit", "Write a JUnit report to this file", &junit_file}};
}

void Reporting::check_files() const {
  const std::filesystem::path folder = std::filesystem::path{junit_file}.parent_path();
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) {
    throw InputError{
        fmt::format("{}: cannot be written ({}); check the folder", junit_file, error.message())};
  }
}

Exit Reporting::deliver(const Report& report, const std::string& text) const {
  fmt::print("{}", json ? to_json(report) : text);
  if (!junit_file.empty()) write_whole(junit_file, to_junit(report));
  if (!report.failures().empty()) return Exit::broken;
  if (report.interrupted) return Exit::interrupted;
  if (report.passed()) return Exit::agreed;
  throw InputError{"nothing was checked; run more cases, or have the backend declare and do more"};
}

bool wants_color() {
  const char* no_color = std::getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) == 1 && (no_color == nullptr || *no_color == '\0');
}

}  // namespace memspace::cli
