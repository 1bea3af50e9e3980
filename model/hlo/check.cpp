#include "model/hlo/check.h"

#include <fmt/core.h>

#include "model/hlo/rules.h"

namespace memspace::hlo {
namespace {

// One transfer for each array that changes space.
void note_moves(const Subject& subject, const ValueShape* from, const ValueShape* to,
                Report& report) {
  if (from == to) return;
  for (std::size_t i = 0; i < std::min(from->elements.size(), to->elements.size()); ++i) {
    note_moves(subject, from->elements[i], to->elements[i], report);
  }
  if (!from->is_array() || !to->is_array() || from->space() == to->space()) return;
  if (report.transfers.size() == max_transfers) {
    throw InputError{
        fmt::format("the module has too many transfers; the limit is {}", max_transfers)};
  }
  const ValueShape* moved = subject.opcode == "dynamic-update-slice" ? from : to;
  report.transfers.push_back({&subject.instruction, from->space(), to->space(), moved->bytes()});
}

void note_transfers(const Subject& subject, Report& report) {
  const auto& operands = subject.instruction.operands;
  const std::string_view opcode = subject.opcode;
  if (operands.empty()) return;
  if (opcode == "copy" || opcode == "slice" || opcode == "dynamic-slice") {
    note_moves(subject, operands[0]->shape, subject.result, report);
  } else if (opcode == "copy-start" && !subject.result->elements.empty()) {
    note_moves(subject, operands[0]->shape, subject.result->elements[0], report);
  } else if (opcode == "dynamic-update-slice" && operands.size() >= 2) {
    note_moves(subject, operands[1]->shape, subject.result, report);
  }
}

void check_instruction(const Module& module, const Computation& computation,
                       const Instruction& instruction, Report& report) {
  const Subject subject{instruction, computation};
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
  note_transfers(subject, report);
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
