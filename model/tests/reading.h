// Helpers for the tests of readers.
#pragma once

#include <sstream>
#include <string>
#include <vector>

#include "topology/support/files.h"
#include "topology/tests/refusal.h"

namespace memspace {

// The rows of a tab-separated file, without its comments and its header.
inline std::vector<std::vector<std::string>> table_rows(const std::string& file) {
  std::vector<std::vector<std::string>> rows;
  std::istringstream lines{read_text("model/tests/data/" + file, 1 << 20)};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('#')) continue;
    std::istringstream cells{line};
    rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, '\t');) rows.back().push_back(cell);
  }
  rows.erase(rows.begin());
  return rows;
}

}  // namespace memspace
