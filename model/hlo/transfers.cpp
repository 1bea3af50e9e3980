#include "model/hlo/transfers.h"

#include "model/hlo/operation.h"

namespace memspace::hlo {
namespace {

class TransferFinder {
 public:
  std::vector<Transfer> find(const Module& module) && {
    for (const Computation& computation : module.computations) {
      // What is inside a fusion has no buffer, whatever space its shape names.
      if (computation.is_fused) continue;
      computation_ = &computation;
      for (const Instruction* instruction : computation.instructions) visit(*instruction);
    }
    return std::move(found_);
  }

 private:
  void visit(const Instruction& instruction) {
    instruction_ = &instruction;
    const Operation operation{instruction};
    const std::string_view opcode = operation.opcode;
    const auto& operands = instruction.operands;
    if (operands.empty()) return;
    if (opcode == "copy" || opcode == "slice" || opcode == "dynamic-slice") {
      add(operands[0]->shape, operation.result);
    } else if (opcode == "dynamic-update-slice" && operands.size() >= 2) {
      add(operands[1]->shape, operation.result, operands[1]->shape);
    } else if (opcode == "fusion" && only_callee(instruction)) {
      const Instruction* root = only_callee(instruction)->root;
      if (root->opcode != "tuple") return visit_output(root, operation.result);
      const auto& results = operation.result->elements;
      for (std::size_t i = 0; i < std::min(root->operands.size(), results.size()); ++i) {
        visit_output(root->operands[i], results[i]);
      }
    }
  }

  // A fusion transfers an output that is only an operand's data, or a window of it.
  void visit_output(const Instruction* output, const ValueShape* result) {
    const ValueShape* moved = result;
    output = looking_through(output, {"bitcast"});
    if (output->opcode == "dynamic-update-slice" && output->operands.size() >= 2) {
      output = output->operands[1];
      moved = output->shape;
    }
    output = looking_through(output,
                             {"bitcast", "copy", "dynamic-slice", "reshape", "slice", "transpose"});
    if (const Instruction* source = operand_for(*instruction_, *output))
      add(source->shape, result, moved);
  }

  // The bytes are those of `moved`, or else of the target.
  void add(const ValueShape* from, const ValueShape* to, const ValueShape* moved = nullptr) {
    if (from == to) return;
    for (std::size_t i = 0; i < std::min(from->elements.size(), to->elements.size()); ++i) {
      add(from->elements[i], to->elements[i]);
    }
    if (!from->is_array() || !to->is_array() || from->space() == to->space()) return;
    if (found_.size() == max_transfers) {
      throw InputError{
          fmt::format("the module has too many transfers; the limit is {}", max_transfers)};
    }
    found_.push_back(
        {instruction_, computation_, from->space(), to->space(), (moved ? moved : to)->bytes()});
  }

  const Computation* computation_ = nullptr;
  const Instruction* instruction_ = nullptr;
  std::vector<Transfer> found_;
};

}  // namespace

std::vector<Transfer> find_transfers(const Module& module) { return TransferFinder{}.find(module); }

}  // namespace memspace::hlo
