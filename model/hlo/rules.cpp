#include "model/hlo/rules.h"

#include <fmt/core.h>

#include <unordered_map>

#include "model/hlo/operation.h"

namespace memspace::hlo {
namespace {

constexpr Aspects logical_aspects = aspect::type | aspect::extents;
constexpr std::string_view space_attribute = "memory space (S)";

Side result_side(const Subject& subject) { return {subject.result, "the result"}; }

Side operand_side(const Subject& subject, std::size_t i) {
  const Instruction& operand = *subject.instruction.operands[i];
  return {operand.shape, "operand", operand.name};
}

Mismatch malformed(const Subject& subject, std::string_view needs) {
  return {"structure", fmt::format("{} needs {}", subject.instruction.opcode, needs)};
}

bool has_operands(const Subject& subject, std::size_t count) {
  return subject.instruction.operands.size() == count;
}

bool is_tuple_of(const ValueShape* shape, std::size_t count) {
  return shape->is_tuple() && shape->elements.size() == count;
}

Verdict check_copy(const Subject& subject) {
  if (!has_operands(subject, 1)) return malformed(subject, "one operand");
  const Side from = operand_side(subject, 0), to = result_side(subject);
  if (from.shape->space() == host_space && to.shape->space() != host_space) {
    return compare(from, to, aspect::all & ~aspect::space,
                   "a copy out of host memory, S(5), may change only the memory space");
  }
  const bool to_host = from.shape->space() != host_space && to.shape->space() == host_space;
  return compare(from, to, to_host ? aspect::type : logical_aspects,
                 "a copy may change only the layout");
}

Verdict check_copy_start(const Subject& subject) {
  if (!has_operands(subject, 1) || !is_tuple_of(subject.result, 3)) {
    return malformed(subject, "one operand, and the shape (destination, source, u32[])");
  }
  const auto& parts = subject.result->elements;
  if (!parts[2]->is_array() || parts[2]->array.type != Type::u32 || parts[2]->array.rank() != 0) {
    return malformed(subject, "u32[] as the last element of its shape");
  }
  for (const Side& side : {Side{parts[0], "the destination"}, Side{parts[1], "the source"}}) {
    if (auto found = compare(operand_side(subject, 0), side,
                             logical_aspects | aspect::dynamic | aspect::order,
                             "an asynchronous copy keeps the dimensions and their order")) {
      return found;
    }
  }
  return std::nullopt;
}

Verdict check_copy_done(const Subject& subject) {
  if (!has_operands(subject, 1) || !is_tuple_of(operand_side(subject, 0).shape, 3)) {
    return malformed(subject, "one operand, the tuple that a copy-start gives");
  }
  const Side start = operand_side(subject, 0);
  const Side destination{start.shape->elements[0], "the destination of", start.name};
  if (auto found = compare({start.shape->elements[1], "the source of", start.name}, destination,
                           aspect::all & ~aspect::space & ~aspect::split,
                           "an asynchronous copy may change only the memory space")) {
    return found;
  }
  return compare(destination, result_side(subject), aspect::all, "copy-done gives the destination");
}

// XLA's own size function overlooks padding from a second tile, and L(n) where there is no tile.
std::int64_t bytes_as_xla_counts(Shape array) {
  if (array.layout.tiles.empty()) array.layout.tail_alignment = 1;
  if (array.layout.tiles.size() > 1) array.layout.tiles.resize(1);
  return byte_size(array);
}

Verdict check_bitcast(const Subject& subject) {
  if (!has_operands(subject, 1)) return malformed(subject, "one operand");
  const Side from = operand_side(subject, 0), to = result_side(subject);
  if (const auto before = from.shape->bytes(), after = to.shape->bytes();
      before && after && before != after &&
      bytes_as_xla_counts(from.shape->array) != bytes_as_xla_counts(to.shape->array)) {
    return mismatch_in(from, to, "size",
                       fmt::format("a bitcast cannot turn {} bytes into {}", *before, *after));
  }
  if ((from.shape->space() == host_space) != (to.shape->space() == host_space) &&
      !subject.instruction.operands[0]->is_constant) {
    return mismatch_in(from, to, space_attribute,
                       "a bitcast cannot enter or leave host memory, S(5): copy first");
  }
  return std::nullopt;
}

// The operands whose layout is tied to the result's are the arrays of its rank.
bool is_tied(const Side& operand, const Subject& subject) {
  return operand.shape->is_array() && subject.result->is_array() &&
         operand.shape->array.rank() == subject.result->array.rank();
}

Verdict check_keeps_layout(const Subject& subject) {
  const std::string_view opcode = subject.opcode;
  for (std::size_t i = 0; i < subject.instruction.operands.size(); ++i) {
    const Side operand = operand_side(subject, i);
    if (!is_tied(operand, subject)) continue;
    const bool resizes = opcode == "convert" || opcode == "compare" || opcode == "is-finite" ||
                         (opcode == "select" && operand.shape->array.type == Type::pred);
    if (auto found = compare(operand, result_side(subject),
                             aspect::order | aspect::tail | aspect::split | aspect::other |
                                 (resizes ? 0 : aspect::bits),
                             "this instruction cannot change that: use a copy")) {
      return found;
    }
  }
  return std::nullopt;
}

// Refuses a move out of fast memory, and the one from space `from` to space `to`.
Verdict check_window_moves(const Subject& subject, std::int64_t from, std::int64_t to) {
  for (std::size_t i = 0; i < subject.instruction.operands.size(); ++i) {
    const Side operand = operand_side(subject, i);
    const std::int64_t source = operand.shape->space(), target = subject.result->space();
    // The TPU compiler, whose arrays have tiles, slices out of fast memory in its final output.
    const bool final_for_tpu = subject.is_scheduled && !operand.shape->array.layout.tiles.empty();
    const bool refused =
        source == fast_space ? target != source && !final_for_tpu : source == from && target == to;
    if (!refused || !is_tied(operand, subject)) continue;
    return mismatch_in(operand, result_side(subject), space_attribute,
                       fmt::format("{} cannot move data from S({}) to S({}): use a copy",
                                   subject.opcode, source, target));
  }
  return check_keeps_layout(subject);
}

Verdict check_dynamic_slice(const Subject& subject) {
  if (has_operands(subject, 0)) return malformed(subject, "an array and start indices");
  return check_window_moves(subject, 0, host_space);
}

Verdict check_dynamic_update_slice(const Subject& subject) {
  if (subject.instruction.operands.size() < 2) {
    return malformed(subject, "an array, an update and start indices");
  }
  const Aspects loose = subject.in_fusion ? aspect::space | aspect::tiles : 0;
  if (auto found =
          compare(operand_side(subject, 0), result_side(subject), aspect::all & ~loose,
                  "the update is in place, so the result is laid out as its first operand")) {
    return found;
  }
  return check_window_moves(subject, host_space, 0);
}

Verdict same_exactly(const Side& a, const Side& b) {
  return compare(a, b, aspect::all, "the two must be the same in every attribute");
}

Verdict check_holds_operands(const Subject& subject, const ValueShape* tuple) {
  const std::size_t count = subject.instruction.operands.size();
  if (!is_tuple_of(tuple, count)) return malformed(subject, "an element for each operand");
  for (std::size_t i = 0; i < count; ++i) {
    const Side element{tuple->elements[i], "its element in the result"};
    if (auto found = same_exactly(operand_side(subject, i), element)) return found;
  }
  return std::nullopt;
}

Verdict check_slice_done(const Subject& subject) {
  if (!has_operands(subject, 1) || operand_side(subject, 0).shape->elements.size() < 2) {
    return malformed(subject, "one operand, the tuple that its start gives");
  }
  const Side start = operand_side(subject, 0);
  return same_exactly({start.shape->elements[1], "the output of", start.name},
                      result_side(subject));
}

Verdict check_tuple_element(const Subject& subject) {
  if (!has_operands(subject, 1)) return malformed(subject, "one operand");
  const Side tuple = operand_side(subject, 0);
  const auto index = static_cast<std::size_t>(subject.instruction.number);
  if (!tuple.shape->is_tuple() || index >= tuple.shape->elements.size()) {
    return malformed(subject, "a tuple, and an index=N within it");
  }
  return same_exactly({tuple.shape->elements[index], "the element of", tuple.name},
                      result_side(subject));
}

// The callee's parameters against `count` operands, from `first` on.
Verdict check_arguments(const Subject& subject, const Computation* callee, std::size_t first,
                        std::size_t count) {
  if (!callee || callee->parameters.size() != count) {
    return malformed(subject, "a computation with a parameter for each operand that it passes");
  }
  for (std::size_t i = 0; i < count; ++i) {
    const Instruction& parameter = *callee->parameters[i];
    if (auto found = same_exactly(operand_side(subject, first + i),
                                  {parameter.shape, "the callee's parameter", parameter.name})) {
      return found;
    }
  }
  return std::nullopt;
}

Verdict check_callee(const Subject& subject, const Computation* callee, std::size_t first,
                     std::size_t count) {
  if (auto found = check_arguments(subject, callee, first, count)) return found;
  return same_exactly({callee->root->shape, "the root of", callee->name}, result_side(subject));
}

Verdict check_call(const Subject& subject) {
  const auto& callees = subject.instruction.callees;
  if (callees.size() != 1) return malformed(subject, "the computation that it runs");
  return check_callee(subject, callees[0], 0, subject.instruction.operands.size());
}

Verdict check_while(const Subject& subject) {
  const auto& callees = subject.instruction.callees;
  if (!has_operands(subject, 1) || callees.size() != 2) {
    return malformed(subject, "one operand, a condition and a body");
  }
  if (auto found = check_callee(subject, callees[0], 0, 1)) return found;
  return check_arguments(subject, callees[1], 0, 1);
}

Verdict check_conditional(const Subject& subject) {
  const auto& callees = subject.instruction.callees;
  if (callees.empty() || !has_operands(subject, callees.size() + 1)) {
    return malformed(subject, "a selector, and an operand for each branch");
  }
  for (std::size_t i = 0; i < callees.size(); ++i) {
    if (auto found = check_callee(subject, callees[i], i + 1, 1)) return found;
  }
  return std::nullopt;
}

std::unordered_map<std::string_view, Rule> make_rule_table() {
  std::unordered_map<std::string_view, Rule> table{
      {"copy", check_copy},
      {"copy-start", check_copy_start},
      {"copy-done", check_copy_done},
      {"bitcast", check_bitcast},
      {"dynamic-slice", check_dynamic_slice},
      {"dynamic-update-slice", check_dynamic_update_slice},
      {"slice-done", check_slice_done},
      {"dynamic-slice-done", check_slice_done},
      {"dynamic-update-slice-done", check_slice_done},
      {"tuple", [](const Subject& tuple) { return check_holds_operands(tuple, tuple.result); }},
      {"get-tuple-element", check_tuple_element},
      {"call", check_call},
      {"fusion", check_call},
      {"while", check_while},
      {"conditional", check_conditional},
      {"concatenate", check_keeps_layout},
      {"pad", check_keeps_layout},
      {"slice", check_keeps_layout},
  };
  for (const std::string_view opcode : elementwise_opcodes())
    table.emplace(opcode, check_keeps_layout);
  return table;
}

Rule rule_named(std::string_view opcode) {
  static const auto table = make_rule_table();
  const auto found = table.find(opcode);
  return found == table.end() ? nullptr : found->second;
}

Verdict check_slice_start(const Subject& subject) {
  if (auto found = check_holds_operands(subject, subject.instruction.shape->elements[0]))
    return found;
  return rule_named(subject.opcode)(subject);
}

}  // namespace

Subject::Subject(const Module& module, const Instruction& instruction, const Computation& parent)
    : instruction{instruction},
      opcode{instruction.opcode},
      result{instruction.shape},
      in_fusion{parent.is_fused},
      is_scheduled{module.is_scheduled} {
  // Its shape is ((operands), result, context).
  if (opcode.ends_with("slice-start") && result->is_tuple() && result->elements.size() >= 2) {
    opcode.remove_suffix(std::string_view{"-start"}.size());
    result = result->elements[1];
  }
}

Rule rule_for(const Subject& subject) {
  const Rule rule = rule_named(subject.opcode);
  return rule && subject.is_asynchronous() ? check_slice_start : rule;
}

Verdict check_entry_layout(const Module& module, const Instruction& instruction) {
  const auto against = [&](const ValueShape* declared) {
    return compare({instruction.shape, "the instruction"},
                   {declared, "its shape in entry_computation_layout"},
                   aspect::all & ~(aspect::tiles | aspect::tail | aspect::space),
                   "they may differ only in tiles, tail alignment and memory space");
  };
  const auto& declared = module.entry_parameters->elements;
  const auto number = static_cast<std::size_t>(instruction.number);
  if (instruction.opcode == "parameter" && number < declared.size()) {
    if (auto found = against(declared[number])) return found;
  }
  if (&instruction != module.entry->root) return std::nullopt;
  if (declared.size() != module.entry->parameters.size()) {
    return Mismatch{"structure",
                    fmt::format("entry_computation_layout has {} parameters and the entry has {}",
                                declared.size(), module.entry->parameters.size())};
  }
  return against(module.entry_result);
}

}  // namespace memspace::hlo
