#include "model/hlo/sharing.h"

#include <unordered_set>

#include "model/hlo/attributes.h"
#include "model/hlo/operation.h"

namespace memspace::hlo {
namespace {

// `{ {0}: (1, {}, may-alias), ... }`
std::vector<Alias> read_aliases(std::optional<layout::Cursor> found, std::size_t operands) {
  std::vector<Alias> aliases;
  if (!found) return aliases;
  layout::Cursor& cursor = *found;
  read_list(cursor, "{}", [&] {
    Alias& alias = aliases.emplace_back();
    alias.result_path = read_numbers(cursor, "{}");
    cursor.expect(':', "':'");
    cursor.expect('(', "'('");
    const std::size_t start = cursor.position();
    alias.operand = static_cast<std::size_t>(cursor.number("the number of an input"));
    if (alias.operand >= operands) {
      cursor.fail(start, "there is no input {}; give a number below {}", alias.operand, operands);
    }
    cursor.expect(',', "','");
    alias.operand_path = read_numbers(cursor, "{}");
    if (cursor.accept(',')) cursor.word("-");
    cursor.expect(')', "')'");
  });
  return aliases;
}

// How many of the first operands it updates.
std::size_t updated_operands(std::string_view opcode, std::size_t operands) {
  if (opcode == "scatter") return operands / 2;
  return opcode == "dynamic-update-slice" ? std::min<std::size_t>(operands, 1) : 0;
}

void add_fused_update(const Instruction& fusion, const Instruction* output, const Dims& path,
                      std::vector<Alias>& aliases) {
  output = looking_through(output, {"bitcast"});
  const std::size_t count = updated_operands(output->opcode, output->operands.size());
  for (std::size_t i = 0; i < count; ++i) {
    const Instruction* target =
        looking_through(output->operands[i], {"bitcast", "dynamic-update-slice"});
    if (!operand_for(fusion, *target)) continue;
    aliases.push_back({path, static_cast<std::size_t>(target->number)});
    if (count > 1) aliases.back().result_path.push_back(static_cast<std::int64_t>(i));
  }
}

// The parameters of which each element is read only for the same element of the root.
std::vector<std::size_t> read_elementwise(const Computation& fused) {
  std::unordered_set<const Instruction*>
      moved;  // what reaches an instruction that is not elementwise
  for (std::size_t i = fused.instructions.size(); i-- > 0;) {
    const Instruction* user = fused.instructions[i];
    if (moved.contains(user) ||
        !(elementwise_opcodes().contains(user->opcode) || user->opcode == "tuple")) {
      moved.insert(user->operands.begin(), user->operands.end());
    }
  }
  std::vector<std::size_t> numbers;
  for (std::size_t i = 0; i < fused.parameters.size(); ++i) {
    if (!moved.contains(fused.parameters[i])) numbers.push_back(i);
  }
  return numbers;
}

}  // namespace

std::vector<Alias> donations_of(const Module& module) {
  return read_aliases(find_attribute(module, "input_output_alias"),
                      module.entry->parameters.size());
}

std::vector<Alias> updates_in_place(const Module& module, const Instruction& instruction) {
  const Operation operation{instruction};
  const std::size_t operands = instruction.operands.size();
  std::vector<Alias> aliases;
  if (operation.opcode == "custom-call" || operation.opcode == "fusion") {
    aliases =
        read_aliases(find_attribute(module, instruction, "output_to_operand_aliasing"), operands);
  }
  if (operation.opcode == "fusion" && only_callee(instruction)) {
    const Instruction* root = only_callee(instruction)->root;
    add_fused_update(instruction, root, {}, aliases);
    for (std::size_t i = 0; root->opcode == "tuple" && i < root->operands.size(); ++i) {
      add_fused_update(instruction, root->operands[i], {static_cast<std::int64_t>(i)}, aliases);
    }
  }
  const std::size_t count = instruction.opcode == "all-reduce-start"
                                ? operands
                                : updated_operands(operation.opcode, operands);
  for (std::size_t i = 0; i < count; ++i) {
    aliases.push_back(
        {operation.result->is_tuple() ? Dims{static_cast<std::int64_t>(i)} : Dims{}, i});
  }
  return aliases;
}

std::vector<std::size_t> may_overwrite(const Instruction& instruction) {
  std::vector<std::size_t> numbers;
  if (instruction.opcode == "fusion" && only_callee(instruction)) {
    numbers = read_elementwise(*only_callee(instruction));
    std::erase_if(numbers, [&](std::size_t i) { return i >= instruction.operands.size(); });
  } else if (elementwise_opcodes().contains(instruction.opcode) || instruction.opcode == "sort") {
    for (std::size_t i = 0; i < instruction.operands.size(); ++i) numbers.push_back(i);
  }
  return numbers;
}

}  // namespace memspace::hlo
