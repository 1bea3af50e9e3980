#include "model/hlo/loops.h"

#include <array>

#include "model/hlo/attributes.h"
#include "model/hlo/operation.h"
#include "topology/support/arithmetic.h"

namespace memspace::hlo {
namespace {

// The backend_config is JSON, which older dumps wrap in a string: {"known_trip_count":{"n":"32"}}.
Amount stated_trips(const Module& module, const Instruction& loop) {
  constexpr std::string_view key = "known_trip_count";
  const std::string_view config = attribute_text(module, loop, "backend_config");
  const std::size_t found = config.find(key);
  if (found == std::string_view::npos) return std::nullopt;
  layout::Cursor cursor{module.text};
  cursor.move_to(static_cast<std::size_t>(config.data() - module.text.data()) + found + key.size());
  const auto pass_quote = [&] {
    cursor.accept('\\');
    cursor.accept('"');
  };
  pass_quote();
  cursor.expect(':', "':'");
  if (cursor.accept("null")) return std::nullopt;
  cursor.expect('{', R"(the count, as {"n":"32"})");
  if (cursor.accept('}')) return 0;  // protobuf leaves a zero out
  pass_quote();
  cursor.expect('n', R"("n")");
  pass_quote();
  cursor.expect(':', "':'");
  pass_quote();
  const std::int64_t trips = cursor.number("the number of trips");
  pass_quote();
  cursor.expect('}', "'}' after a whole number of trips");
  return trips;
}

const Instruction* uncopied(const Instruction* value) {
  return looking_through(value, {"copy", "bitcast", "copy-done", "copy-start"});
}

std::optional<std::int64_t> whole_constant(const Module& module, const Instruction* value) {
  if (value->opcode != "constant" || !value->shape->is_array() || value->shape->array.rank() != 0 ||
      !is_integer(value->shape->array.type)) {
    return std::nullopt;
  }
  layout::Cursor cursor{module.text};
  cursor.move_to(value->arguments + 1);
  return parse_number<std::int64_t>(cursor.word("-"));
}

// An instruction of two operands, which may be alone in a fusion.
struct Binary {
  const Instruction *instruction, *left, *right;
};

std::optional<Binary> as_binary(const Instruction* value, std::string_view opcode) {
  const Instruction* outer = uncopied(value);
  const Instruction* inner = only_callee(*outer) ? only_callee(*outer)->root : outer;
  if (inner->opcode != opcode || inner->operands.size() != 2) return std::nullopt;
  const auto side = [&](std::size_t i) {
    const Instruction* passed = inner == outer ? nullptr : operand_for(*outer, *inner->operands[i]);
    return uncopied(passed ? passed : inner->operands[i]);
  };
  return Binary{inner, side(0), side(1)};
}

std::optional<std::size_t> place_in_state(const Instruction* value) {
  if (value->opcode != "get-tuple-element" || value->operands.size() != 1 ||
      value->operands[0]->opcode != "parameter") {
    return std::nullopt;
  }
  return static_cast<std::size_t>(value->number);
}

const Instruction* element_of(const Instruction* tuple, std::size_t place) {
  return tuple->opcode == "tuple" && place < tuple->operands.size() ? tuple->operands[place]
                                                                    : nullptr;
}

// The constant that the body adds to that element of the state.
std::optional<std::int64_t> step_of(const Module& module, const Computation& body,
                                    std::size_t place) {
  const Instruction* next = element_of(body.root, place);
  const auto sum = next ? as_binary(next, "add") : std::nullopt;
  if (sum && place_in_state(sum->left) == place) return whole_constant(module, sum->right);
  if (sum && place_in_state(sum->right) == place) return whole_constant(module, sum->left);
  return std::nullopt;
}

Amount counted_trips(const Module& module, const Instruction& loop) {
  const auto test = as_binary(loop.callees[1]->root, "compare");
  const auto place = test ? place_in_state(test->left) : std::nullopt;
  if (!test || !place) return std::nullopt;
  const Instruction* initial = element_of(uncopied(loop.operands[0]), *place);
  if (!initial) return std::nullopt;
  const auto first = whole_constant(module, uncopied(initial));
  const auto bound = whole_constant(module, test->right);
  const auto step = step_of(module, *loop.callees[0], *place);
  const std::string_view direction = attribute_text(module, *test->instruction, "direction");
  const bool rises = direction == "LT" || direction == "LE";
  const bool falls = direction == "GT" || direction == "GE";
  if (!first || !bound || !step || !(rises ? *step > 0 : falls && *step < 0)) return std::nullopt;
  const auto [low, high] = rises ? std::pair{*first, *bound} : std::pair{*bound, *first};
  const bool inclusive = direction.ends_with('E');
  if (low > high || (low == high && !inclusive)) return 0;
  const std::uint64_t span = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  const auto stride = static_cast<std::uint64_t>(*step);
  return sum_of((span - (inclusive ? 0 : 1)) / (rises ? stride : 0 - stride), 1);
}

Loop loop_of(const Module& module, const Instruction& loop, Amount given) {
  if (const Amount trips = stated_trips(module, loop)) return {&loop, *trips, Loop::Source::stated};
  const bool well_formed = loop.operands.size() == 1 && loop.callees.size() == 2 && loop.callees[0];
  if (const Amount trips = well_formed ? counted_trips(module, loop) : std::nullopt) {
    return {&loop, *trips, Loop::Source::counted};
  }
  return {&loop, given.value_or(1), given ? Loop::Source::given : Loop::Source::unknown};
}

}  // namespace

std::string_view to_string(Loop::Source source) {
  constexpr std::array names{"stated", "counted", "given", "unknown"};
  return names[static_cast<std::size_t>(source)];
}

Repetition::Repetition(const Module& module, std::optional<std::uint64_t> given_trips)
    : runs_(module.computations.size()) {
  for (const Instruction& instruction : module.instructions) {
    if (instruction.opcode == "while") loops_.push_back(loop_of(module, instruction, given_trips));
  }
  runs_[module.entry->index].times = 1;
  for (std::size_t i = module.computations.size(); i-- > 0;) {
    const Runs outer = runs_[i];
    if (outer.times == 0) continue;
    for (const Instruction* instruction : module.computations[i].instructions) {
      for (std::size_t slot = 0; slot < instruction->callees.size(); ++slot) {
        if (!instruction->callees[slot]) continue;
        const Runs each = runs_of_callee(*instruction, slot);
        Runs& inner = runs_[instruction->callees[slot]->index];
        inner = {sum_of(inner.times, product_of(outer.times, each.times)),
                 inner.exact && outer.exact && each.exact};
      }
    }
  }
}

Runs Repetition::runs_of_callee(const Instruction& instruction, std::size_t callee) const {
  if (instruction.opcode != "while") return {1, instruction.opcode != "conditional"};
  const Loop& loop = *std::ranges::lower_bound(
      loops_, instruction.index, {}, [](const Loop& one) { return one.instruction->index; });
  // The condition runs once more than the body.
  return {sum_of(loop.trips, callee), loop.source != Loop::Source::unknown};
}

}  // namespace memspace::hlo
