#include "tools/cli/reporting.h"

#include <fmt/core.h>
#include <memspace/error.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "proptests/campaign/campaign.h"
#include "topology/support/files.h"

namespace memspace::cli {

std::vector<Option> Reporting::flags() {
  return {
      {"--json", "Print one JSON object", &json},
      {"--junit", "Write a JUnit report to this file", &junit_file},
      {"--write-known", "Add an entry for each failure to this file, for --known", &known_file}};
}

void Reporting::check_files() const {
  if (!known_file.empty()) add_known_failures(known_file, {});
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
  if (!known_file.empty()) {
    add_known_failures(known_file, entries_for(report));
    fmt::print(stderr, "memspace: {} {}\n", known_file,
               report.failures().empty() ? "needs no new entry, since nothing failed"
                                         : "now accepts this run's failures; give each its reason");
  }
  if (!report.failures().empty()) return Exit::broken;
  if (report.interrupted) return Exit::interrupted;
  if (report.passed()) return Exit::agreed;
  throw InputError{report.stopped.value_or(
      "nothing was checked; run more cases, or have the backend declare and do more")};
}

void remove_old_junit(const std::vector<std::string>& words) {
  constexpr std::string_view with_value = "--junit=";
  if (std::ranges::count(words, "--help") + std::ranges::count(words, "-h") > 0) return;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const bool joined = words[i].starts_with(with_value);
    if (!joined && words[i - 1] != "--junit") continue;
    std::error_code ignored;
    const auto file =
        std::filesystem::canonical(words[i].substr(joined ? with_value.size() : 0), ignored);
    if (!std::filesystem::is_regular_file(file, ignored)) continue;
    // A slip on the command line must not cost any other file.
    std::string start(100, ' ');
    std::ifstream{file}.read(start.data(), static_cast<std::streamsize>(start.size()));
    if (start.find("<testsuite") != std::string::npos) std::filesystem::remove(file, ignored);
  }
}

bool wants_color() {
  const char* no_color = std::getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) == 1 && (no_color == nullptr || *no_color == '\0');
}

}  // namespace memspace::cli
