// What `hlo` prints.
#pragma once

#include <cstdio>

#include "model/hlo/analysis.h"

namespace memspace::cli {

void print_hlo_text(const hlo::Analysis& analysis);
// One object, with no end of line.
void print_hlo_json(const hlo::Analysis& analysis, bool with_file);

// "FILE:LINE: warning: ..." for each.
std::string hlo_warnings(const hlo::Module& module);
// The same for each error, and a line for each memory that is too small.
std::string hlo_errors(const hlo::Analysis& analysis);

// A module's line in the table of a folder, and the line above them all.
std::vector<std::string> hlo_row(const hlo::Analysis& analysis, std::string name);
std::vector<std::string> hlo_heading(bool timed);

// Text as a JSON string.
std::string json_string(std::string_view text);

}  // namespace memspace::cli
