#include "model/hlo/stage.h"

#include <filesystem>

#include "model/hlo/attributes.h"

namespace memspace::hlo {
namespace {

template <typename Test>
bool any_layout(const ValueShape* shape, const Test& test) {
  if (!shape) return false;
  return test(shape->array.layout) ||
         std::ranges::any_of(shape->elements,
                             [&](const ValueShape* element) { return any_layout(element, test); });
}

bool has_tiles(const ValueShape* shape) {
  return any_layout(shape, [](const Layout& layout) { return !layout.tiles.empty(); });
}

bool is_reordered(const Instruction* instruction) {
  return any_layout(instruction->shape,
                    [](const Layout& layout) { return !layout.minor_to_major.empty(); });
}

// Before layout assignment, a transpose names the order that would move nothing, a custom call the
// one that it needs, and their users may inherit those. All else is row-major.
bool has_chosen_layout(const Module& module, const Instruction& instruction) {
  const auto is_placed = [](const Layout& layout) { return layout.color.has_value(); };
  if (has_tiles(instruction.shape) || any_layout(instruction.shape, is_placed)) return true;
  if (!is_reordered(&instruction) || instruction.opcode == "transpose") return false;
  if (instruction.opcode == "copy") return true;
  const auto gives_order = [](const Computation* callee) {
    return callee && is_reordered(callee->root);
  };
  return std::ranges::none_of(instruction.operands, is_reordered) &&
         std::ranges::none_of(instruction.callees, gives_order) &&
         !find_attribute(module, instruction, "operand_layout_constraints");
}

}  // namespace

Stage stage_of(const Module& module, const Report& report) {
  if (module.is_scheduled) return Stage::laid_out;
  const std::string name = std::filesystem::path{module.file}.filename().string();
  const bool says_so = name.find("before_optimizations") != std::string::npos;
  const auto chosen = [&](const Instruction& one) { return has_chosen_layout(module, one); };
  if (!says_so && std::ranges::any_of(module.instructions, chosen)) return Stage::laid_out;
  if (report.errors.empty()) return Stage::maybe_early;
  // A TPU's entry_computation_layout is settled before the instructions are.
  if (says_so || has_tiles(module.entry_parameters) || has_tiles(module.entry_result))
    return Stage::early;
  const auto in_order = [](const Violation& error) {
    return error.mismatch.attribute.starts_with("dimension order");
  };
  const auto transposed = [](const Instruction& instruction) { return is_reordered(&instruction); };
  return std::ranges::all_of(report.errors, in_order) &&
                 std::ranges::any_of(module.instructions, transposed)
             ? Stage::early
             : Stage::laid_out;
}

}  // namespace memspace::hlo
