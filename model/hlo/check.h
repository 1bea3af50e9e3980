// Checks the layouts of an HLO module, and lists what it moves between memory spaces.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/hlo/compare.h"
#include "model/hlo/module.h"

namespace memspace::hlo {

inline constexpr std::size_t max_errors = 1000;  // checking stops there
inline constexpr std::size_t max_transfers = max_instructions;

struct Transfer {
  const Instruction* instruction;
  std::int64_t from, to;
  std::optional<std::int64_t> bytes;  // unknown if a dimension has no bound
};

// It points into the module. Everything is in the order of the text.
struct Report {
  std::vector<Violation> errors;  // at most one for an instruction
  std::vector<Transfer> transfers;
  std::size_t checked = 0;
  // By opcode. Parameters and constants have no rule of their own, and are not listed.
  std::map<std::string_view, std::vector<const Instruction*>> unchecked;
  bool stopped_early = false;
};

// Throws InputError past max_transfers.
Report check(const Module& module);

}  // namespace memspace::hlo
