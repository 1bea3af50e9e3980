// Follows each array through the schedule. An instruction makes new values or passes old ones on,
// and the values that must be in one place are joined into a buffer.
#include "model/hlo/buffers.h"

#include <array>
#include <boost/pending/disjoint_sets.hpp>
#include <span>

#include "model/hlo/attributes.h"
#include "model/hlo/operation.h"
#include "model/hlo/sharing.h"

namespace memspace::hlo {
namespace {

constexpr std::size_t max_call_depth = 200;
constexpr std::size_t max_followed = 4'000'000;  // steps and parts, with calls written out
constexpr std::size_t max_visits = 200'000'000;  // to the parts of operands

using ValueId = std::uint32_t;

// What an instruction gives: an array's value, a tuple of parts, or neither, as for a token.
struct Part {
  std::optional<ValueId> value;
  std::vector<const Part*> elements;
};

struct Value {
  Life life;
  Buffer::Role role = Buffer::Role::temporary;
  bool is_output = false;
  bool is_donated = false;
};

class ScheduleWalk {
 public:
  explicit ScheduleWalk(const Module& module)
      : module_{module}, parts_of_(module.instructions.size()) {}

  Liveness follow() && {
    const Computation& entry = *module_.entry;
    std::vector<const Part*> arguments;
    for (const Instruction* parameter : entry.parameters) {
      arguments.push_back(make(*parameter, *parameter->shape));
      each_value(arguments.back(), [&](ValueId id) { values_[id].role = Buffer::Role::argument; });
    }
    const Part* result = run(&entry, arguments);
    for (const Alias& alias : donations_of(module_)) {
      const Part* donated = part_at(arguments[alias.operand], alias.operand_path);
      each_value(donated, [&](ValueId id) { values_[id].is_donated = true; });
      join(donated, part_at(result, alias.result_path));
    }
    each_value(result, [&](ValueId id) { values_[id].is_output = true; });
    for (Value& value : values_) {
      if (value.is_output || (value.role != Buffer::Role::temporary && !value.is_donated)) {
        value.life.last = now() - 1;
      }
    }
    overwrite_operands();
    return {std::move(steps_), gather_buffers()};
  }

 private:
  // A value that may give its place to another, made at the step of its last use.
  struct Handover {
    ValueId from, to;
    bool is_piece = false;  // one of several that the other is made of
  };

  std::uint32_t now() const { return static_cast<std::uint32_t>(steps_.size()); }

  static void refuse_if(bool too_large) {
    if (too_large)
      throw NoLiveness{"it is too large with its calls written out; give a part of it"};
  }

  const Part* keep(Part part) {
    refuse_if(parts_.size() + steps_.size() > max_followed);
    return &parts_.emplace_back(std::move(part));
  }

  const Part* make(const Instruction& instruction, const ValueShape& shape) {
    if (shape.kind == ValueShape::Kind::buffer) return make(instruction, *shape.elements[0]);
    Part part;
    for (const ValueShape* element : shape.elements)
      part.elements.push_back(make(instruction, *element));
    if (shape.is_array()) {
      if (!shape.bytes()) {
        throw NoLiveness{
            fmt::format("'{}' on line {} has a dimension with no bound; give it one, as <=N",
                        layout::excerpt(instruction.name), instruction.line)};
      }
      part.value = static_cast<ValueId>(values_.size());
      values_.push_back({{now(), now(), &instruction, &shape}});
    }
    return keep(std::move(part));
  }

  const Part* element(const Part* part, std::size_t i) const {
    return i < part->elements.size() ? part->elements[i] : &nothing_;
  }

  const Part* part_at(const Part* part, const Dims& path) const {
    for (const std::int64_t i : path) part = element(part, static_cast<std::size_t>(i));
    return part;
  }

  template <typename Visit>
  void each_value(const Part* part, const Visit& visit, int depth = 0) {
    refuse_if(++visits_ > max_visits || depth > max_tuple_depth);
    if (part->value) visit(*part->value);
    for (const Part* inner : part->elements) each_value(inner, visit, depth + 1);
  }

  void use(const Part* part) {
    each_value(part, [&](ValueId id) { values_[id].life.last = now(); });
  }

  void join(const Part* a, const Part* b, int depth = 0) {
    refuse_if(++visits_ > max_visits || depth > max_tuple_depth);
    if (a->value && b->value &&
        values_[*a->value].life.shape->space() == values_[*b->value].life.shape->space()) {
      joined_.emplace_back(*a->value, *b->value);
    }
    for (std::size_t i = 0; i < std::min(a->elements.size(), b->elements.size()); ++i) {
      join(a->elements[i], b->elements[i], depth + 1);
    }
  }

  const Part* run(const Computation* computation, std::span<const Part* const> arguments) {
    if (!computation) return &nothing_;
    refuse_if(++depth_ > max_call_depth);
    for (const Instruction* instruction : computation->instructions) {
      const auto number = static_cast<std::size_t>(instruction->number);
      const bool is_passed = instruction->opcode == "parameter" && number < arguments.size();
      parts_of_[instruction->index] = is_passed ? arguments[number] : give(*instruction);
      steps_.push_back(instruction);
      refuse_if(steps_.size() > max_followed);
    }
    --depth_;
    return parts_of_[computation->root->index];
  }

  const Part* give(const Instruction& instruction) {
    const std::string_view opcode = instruction.opcode;
    std::vector<const Part*> operands;
    for (const Instruction* operand : instruction.operands)
      operands.push_back(parts_of_[operand->index]);
    if (opcode == "constant") return give_constant(instruction);
    if (opcode == "tuple") return keep({.elements = std::move(operands)});
    if (operands.empty()) return give_result(instruction, operands);
    if (opcode == "get-tuple-element")
      return element(operands[0], static_cast<std::size_t>(instruction.number));
    if (opcode == "bitcast" || opcode == "opt-barrier" || opcode == "add-dependency" ||
        opcode == "domain" || opcode.ends_with("-update")) {
      return operands[0];
    }
    if (opcode == "while") return give_loop(instruction, operands[0]);
    if (opcode == "conditional") return give_branches(instruction, operands);
    if (opcode.ends_with("-done")) return give_done(instruction, operands[0]);
    if (opcode == "send") return keep({.elements = {operands[0]}});
    return give_result(instruction, operands);
  }

  const Part* give_constant(const Instruction& instruction) {
    if (const Part* earlier = parts_of_[instruction.index]) return earlier;
    const Part* part = make(instruction, *instruction.shape);
    each_value(part, [&](ValueId id) {
      values_[id].role = Buffer::Role::constant;
      values_[id].life.first = 0;
    });
    return part;
  }

  // The state is in one place before, during and after the loop.
  const Part* give_loop(const Instruction& loop, const Part* state) {
    const auto callee = [&](std::size_t i) {
      return i < loop.callees.size() ? loop.callees[i] : nullptr;
    };
    use(run(callee(1), {&state, 1}));
    use(state);
    const Part* next = run(callee(0), {&state, 1});
    use(next);
    join(state, next);
    return next;
  }

  const Part* give_branches(const Instruction& conditional,
                            const std::vector<const Part*>& operands) {
    std::vector<const Part*> results;
    for (std::size_t i = 0; i < std::min(conditional.callees.size(), operands.size() - 1); ++i) {
      results.push_back(run(conditional.callees[i], {&operands[i + 1], 1}));
      each_value(results.back(), [&](ValueId id) { values_[id].life.last = now() - 1; });
    }
    for (const Part* operand : operands) use(operand);
    const Part* made = make(conditional, *conditional.shape);
    for (const Part* result : results) join(result, made);
    return made;
  }

  // What the start was given stays live until here.
  const Part* give_done(const Instruction& done, const Part* started) {
    use(started);
    if (done.opcode == "all-reduce-done") return started;
    if (done.opcode == "send-done") return &nothing_;
    if (done.opcode == "recv-done") return keep({.elements = {element(started, 0)}});
    return element(started, done.opcode == "copy-done" ? 0 : 1);
  }

  const Part* give_result(const Instruction& instruction,
                          const std::vector<const Part*>& operands) {
    const Operation operation{instruction};
    const Computation* callee = operation.opcode == "fusion" ? nullptr : only_callee(instruction);
    const Part* result =
        callee ? run(callee, operands) : compute(instruction, *operation.result, operands);
    for (const Part* operand : operands) use(operand);
    if (!operation.result_index) return result;
    use(result);
    const auto& shapes = instruction.shape->elements;
    Part tuple{.elements = {keep({.elements = operands}), result}};
    if (*operation.result_index == 0) std::swap(tuple.elements[0], tuple.elements[1]);
    // One operand may stand alone, where several make a tuple.
    const std::size_t given = 1 - *operation.result_index;
    if (!shapes[given]->is_tuple() && operands.size() == 1) tuple.elements[given] = operands[0];
    for (std::size_t i = 2; i < shapes.size(); ++i)
      tuple.elements.push_back(make(instruction, *shapes[i]));
    return keep(std::move(tuple));
  }

  const Part* compute(const Instruction& instruction, const ValueShape& shape,
                      const std::vector<const Part*>& operands) {
    // What a fusion shares is found by going through it.
    if (const Computation* fused = only_callee(instruction)) visits_ += fused->instructions.size();
    refuse_if(visits_ > max_visits);
    const Part* result = make(instruction, shape);
    const std::vector<Alias> updates = updates_in_place(module_, instruction);
    for (const Alias& alias : updates) {
      join(part_at(operands[alias.operand], alias.operand_path),
           part_at(result, alias.result_path));
    }
    if (updates.empty()) offer_operands(instruction, operands, result);
    return result;
  }

  void offer_operands(const Instruction& instruction, const std::vector<const Part*>& operands,
                      const Part* result) {
    // A TPU has the pieces written side by side, and then this names the whole.
    if (instruction.opcode == "custom-call" && result->value &&
        attribute_text(module_, instruction, "custom_call_target") == "\"ConcatBitcast\"") {
      for (const Part* operand : operands) {
        if (operand->value) handovers_.push_back({*operand->value, *result->value, true});
      }
    }
    for (const std::size_t i : may_overwrite(instruction)) {
      const std::optional<ValueId> from = operands[i]->value;
      if (!from) continue;
      each_value(result, [&](ValueId to) {
        if (instruction.operands[i]->shape == values_[to].life.shape)
          handovers_.push_back({*from, to});
      });
      refuse_if(handovers_.size() > max_followed);
    }
  }

  void overwrite_operands() {
    std::vector<bool> placed(values_.size());
    for (const auto& [from, to, is_piece] : handovers_) {
      Value& old = values_[from];
      const bool is_kept =
          old.is_output || (old.role != Buffer::Role::temporary && !old.is_donated);
      if (is_kept || (placed[to] && !is_piece) || old.life.last != values_[to].life.first ||
          old.life.last == old.life.first) {
        continue;
      }
      --old.life.last;
      placed[to] = true;
    }
  }

  std::vector<Buffer> gather_buffers() const {
    boost::disjoint_sets_with_storage<> sets(values_.size());
    for (const auto& [a, b] : joined_) sets.union_set(std::size_t{a}, std::size_t{b});
    std::vector<Buffer> buffers(values_.size());
    for (std::size_t id = 0; id < values_.size(); ++id) {
      const Value& value = values_[id];
      Buffer& buffer = buffers[sets.find_set(id)];
      buffer.role =
          std::max({buffer.role, value.role, value.is_output ? Buffer::Role::output : value.role});
      buffer.is_output |= value.is_output;
      buffer.space = value.life.shape->space();
      buffer.bytes =
          std::max(buffer.bytes, static_cast<std::uint64_t>(value.life.shape->bytes().value_or(0)));
      buffer.lives.push_back(value.life);
    }
    std::erase_if(buffers, [](const Buffer& buffer) { return buffer.bytes == 0; });
    for (Buffer& buffer : buffers) separate(buffer.lives);
    return buffers;
  }

  // Where two values of a buffer are live at once, the later one stands for both.
  static void separate(std::vector<Life>& lives) {
    std::ranges::stable_sort(lives, {}, &Life::first);
    std::size_t kept = 0;
    for (std::size_t i = 1; i < lives.size(); ++i) {
      Life next = lives[i];
      next.last = std::max(next.last, lives[kept].last);
      if (next.first > lives[kept].first) {
        lives[kept].last = std::min(lives[kept].last, next.first - 1);
        ++kept;
      }
      lives[kept] = next;
    }
    lives.resize(kept + 1);
  }

  const Module& module_;
  const Part nothing_{};
  std::deque<Part> parts_;
  std::vector<const Part*> parts_of_;  // by instruction, from its latest run
  std::vector<Value> values_;
  std::vector<std::pair<ValueId, ValueId>> joined_;
  std::vector<Handover> handovers_;
  std::vector<const Instruction*> steps_;
  std::size_t depth_ = 0, visits_ = 0;
};

}  // namespace

std::string_view to_string(Buffer::Role role) {
  constexpr std::array names{"temporary", "output", "constant", "argument"};
  return names[static_cast<std::size_t>(role)];
}

Liveness liveness_of(const Module& module) {
  if (!module.is_scheduled) {
    throw NoLiveness{
        "the module is not scheduled; give the compiled one, or add is_scheduled=true to "
        "its first line if it runs in the order written"};
  }
  try {
    return ScheduleWalk{module}.follow();
  } catch (const layout::SyntaxError& error) {
    throw located(error, module.text, module.file);
  }
}

}  // namespace memspace::hlo
