// What XLA's layout-sensitive verifier asks of each instruction.
#pragma once

#include <optional>

#include "model/hlo/compare.h"
#include "model/hlo/module.h"

namespace memspace::hlo {

// An instruction as the rules see it. The start of an asynchronous slice stands for the slice.
struct Subject {
  Subject(const Module& module, const Instruction& instruction, const Computation& parent);

  const Instruction& instruction;
  std::string_view opcode;
  const ValueShape* result;
  bool in_fusion;
  bool is_scheduled;

  bool is_asynchronous() const { return opcode != instruction.opcode; }
};

using Verdict = std::optional<Mismatch>;
using Rule = Verdict (*)(const Subject&);

// Null for an instruction that is not checked.
Rule rule_for(const Subject& subject);

// Compares the entry's root, or one of its parameters, with entry_computation_layout.
Verdict check_entry_layout(const Module& module, const Instruction& instruction);

}  // namespace memspace::hlo
