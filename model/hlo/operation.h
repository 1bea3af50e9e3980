// What an instruction does, be it at once or as the start of an asynchronous pair.
#pragma once

#include "model/hlo/module.h"

namespace memspace::hlo {

struct Operation {
  explicit Operation(const Instruction& instruction)
      : opcode{instruction.opcode}, result{instruction.shape} {
    constexpr std::string_view suffix = "-start";
    if (!opcode.ends_with(suffix)) return;
    is_start = true;
    opcode.remove_suffix(suffix.size());
    if (opcode == "all-reduce" || !result->is_tuple() || result->elements.size() < 2) return;
    result_index = opcode == "copy" ? 0 : 1;
    result = result->elements[*result_index];
  }

  std::string_view opcode;  // without -start
  const ValueShape* result;
  bool is_start = false;
  // Most starts give a tuple of the operands and the result, in either order, and then a context.
  std::optional<std::size_t> result_index;
};

inline const std::unordered_set<std::string_view>& elementwise_opcodes() {
  // clang-format off
  static const std::unordered_set<std::string_view> opcodes{
      "abs", "acos", "acosh", "add", "and", "asin", "asinh", "atan2", "atanh", "cbrt", "ceil",
      "clamp", "compare", "complex", "convert", "cosh", "cosine", "count-leading-zeros", "divide",
      "erf", "exponential", "exponential-minus-one", "floor", "imag", "is-finite", "log",
      "log-plus-one", "logistic", "maximum", "minimum", "multiply", "negate", "not", "or", "popcnt",
      "power", "real", "reduce-precision", "remainder", "round-nearest-afz", "round-nearest-even",
      "rsqrt", "select", "shift-left", "shift-right-arithmetic", "shift-right-logical", "sign",
      "sine", "sinh", "sqrt", "subtract", "tan", "tanh", "xor"};
  // clang-format on
  return opcodes;
}

// The computation of a fusion, a call or an asynchronous wrapper; otherwise null.
inline const Computation* only_callee(const Instruction& instruction) {
  const bool branches = instruction.opcode == "while" || instruction.opcode == "conditional";
  return instruction.callees.size() == 1 && !branches ? instruction.callees[0] : nullptr;
}

// The start that a -done waits for; null if it reaches the -done through a tuple or a parameter.
inline const Instruction* start_of(const Instruction& done) {
  const Instruction* step = &done;
  do {
    if (step->operands.empty()) return nullptr;
    step = step->operands[0];
  } while (step->opcode.ends_with("-update"));
  return step->opcode.ends_with("-start") ? step : nullptr;
}

// The operand that a callee's parameter stands for; null if `inner` is no such parameter.
inline const Instruction* operand_for(const Instruction& caller, const Instruction& inner) {
  const auto number = static_cast<std::size_t>(inner.number);
  return inner.opcode == "parameter" && number < caller.operands.size() ? caller.operands[number]
                                                                        : nullptr;
}

// The first operand, again and again while the opcode is one of those given. Real chains are
// short, and the limit keeps the work in proportion to the text.
inline const Instruction* looking_through(const Instruction* instruction,
                                          std::initializer_list<std::string_view> opcodes) {
  constexpr int longest_chain = 32;
  for (int i = 0; i < longest_chain && !instruction->operands.empty(); ++i) {
    if (std::ranges::find(opcodes, instruction->opcode) == opcodes.end()) break;
    instruction = instruction->operands[0];
  }
  return instruction;
}

}  // namespace memspace::hlo
