#include "model/hlo/check.h"

#include "model/hlo/rules.h"

namespace memspace::hlo {
namespace {

void check_instruction(const Module& module, const Computation& computation,
                       const Instruction& instruction, Report& report) {
  const Subject subject{module, instruction, computation};
  const Rule rule = rule_for(subject);
  const bool is_parameter = instruction.opcode == "parameter";
  const bool at_boundary = module.entry_result && &computation == module.entry &&
                           (is_parameter || &instruction == computation.root);
  Verdict verdict = rule ? rule(subject) : std::nullopt;
  if (!verdict && at_boundary) verdict = check_entry_layout(module, instruction);
  if (verdict)
    report.errors.push_back({&instruction, &computation, instruction.line, *std::move(verdict)});

  const bool is_leaf = is_parameter || instruction.opcode == "constant";
  if (rule || (is_leaf && at_boundary)) ++report.checked;
  if (!rule && !is_leaf) report.unchecked[instruction.opcode].push_back(&instruction);
}

}  // namespace

Report check(const Module& module) {
  Report report;
  for (const Computation& computation : module.computations) {
    for (const Instruction* instruction : computation.instructions) {
      report.stopped_early = report.errors.size() == max_errors;
      if (report.stopped_early) return report;
      check_instruction(module, computation, *instruction, report);
    }
  }
  return report;
}

}  // namespace memspace::hlo
