// Where a report goes, and the exit status that it leads to.
#pragma once

#include "proptests/report/report.h"
#include "tools/cli/command.h"

namespace memspace::cli {

struct Reporting {
  bool json = false;
  std::string junit_file, known_file;

  std::vector<Option> flags();
  // Throws InputError now, and not after a long run, if a file to write is of no use.
  void check_files() const;
  // Prints the JSON, or else `text`, and writes the files.
  Exit deliver(const Report& report, const std::string& text) const;
};

// Removes the JUnit report of an earlier run that the command line names, before anything can go
// wrong, so that CI never takes it for this run's.
void remove_old_junit(const std::vector<std::string>& words);

// Whether standard output is a terminal, and NO_COLOR is not set.
bool wants_color();

}  // namespace memspace::cli
