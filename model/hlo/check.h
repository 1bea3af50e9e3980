// Checks the layouts of an HLO module.
#pragma once

#include <map>
#include <vector>

#include "model/hlo/compare.h"
#include "model/hlo/module.h"

namespace memspace::hlo {

inline constexpr std::size_t max_errors = 1000;  // checking stops there

// It points into the module. Everything is in the order of the text.
struct Report {
  std::vector<Violation> errors;  // at most one for an instruction
  std::size_t checked = 0;
  // By opcode. Parameters and constants have no rule of their own, and are not listed.
  std::map<std::string_view, std::vector<const Instruction*>> unchecked;
  bool stopped_early = false;
};

Report check(const Module& module);

}  // namespace memspace::hlo
