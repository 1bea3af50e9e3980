// Reads HLO text. Attributes that no check needs are passed over whole.
#include <fmt/core.h>

#include "model/hlo/attributes.h"
#include "model/hlo/name_table.h"
#include "topology/support/words.h"

namespace memspace::hlo {
namespace {

using layout::excerpt;
using layout::same_word;

// Counts lines as a reader moves forward. A line ends with LF, CRLF or CR.
class LineCounter {
 public:
  explicit LineCounter(std::string_view text) : text_{text} {}

  int line_at(std::size_t position) {
    for (; counted_ < position; ++counted_) {
      const char c = text_[counted_];
      if (c == '\n' || (c == '\r' && !text_.substr(counted_).starts_with("\r\n"))) ++line_;
    }
    return line_;
  }

 private:
  std::string_view text_;
  std::size_t counted_ = 0;
  int line_ = 1;
};

bool names_a_table(std::string_view word) {
  return same_word(word, "FileNames") || same_word(word, "FunctionNames") ||
         same_word(word, "FileLocations") || same_word(word, "StackFrames");
}

// Where an attribute's computation goes in Instruction::callees, if it names one that it runs.
std::optional<std::size_t> callee_slot(std::string_view opcode, std::string_view key) {
  const auto is = [&](std::string_view wanted_opcode, std::string_view wanted_key) {
    return opcode == wanted_opcode && same_word(key, wanted_key);
  };
  if (is("fusion", "calls") || is("call", "to_apply") || is("while", "body") ||
      is("conditional", "true_computation") || is("async-start", "calls") ||
      is("fusion-start", "calls") || is("call-start", "to_apply")) {
    return 0;
  }
  if (is("while", "condition") || is("conditional", "false_computation")) return 1;
  return std::nullopt;
}

class ModuleReader {
 public:
  ModuleReader(std::string_view text, const std::string& file) : cursor_{text}, lines_{text} {
    module_.file = file;
    module_.text = text;
  }

  Module read() && {
    if (cursor_.at_end()) cursor_.fail(0, "there is no HLO here; give a module in XLA's text form");
    if (accept_keyword("HloModule")) read_header();
    do {
      skip_tables();
      read_computation();
    } while (!cursor_.at_end());
    if (!module_.entry) module_.entry = &module_.computations.back();
    return std::move(module_);
  }

 private:
  // A keyword is followed by a name, which tells it from a name that is spelled the same.
  bool accept_keyword(std::string_view keyword) {
    const std::size_t start = cursor_.position();
    if (same_word(cursor_.word(name_marks), keyword)) {
      const char next = cursor_.peek();
      if (next != '=' && next != '(' && next != '{') return true;
    }
    cursor_.move_to(start);
    return false;
  }

  std::string_view read_name(std::string_view expected) {
    cursor_.accept('%');
    const std::string_view name = cursor_.word(name_marks);
    if (name.empty()) cursor_.fail_expecting(expected);
    return name;
  }

  void read_header() {
    module_.name = read_name("the module's name");
    module_.header = cursor_.position();
    read_attributes(cursor_, [&](std::string_view key) {
      if (same_word(key, "is_scheduled")) {
        module_.is_scheduled = read_flag(cursor_);
        return true;
      }
      if (!same_word(key, "entry_computation_layout")) return false;
      cursor_.expect('{', "'{'");
      if (cursor_.peek() != '(') cursor_.fail_expecting("the parameters' shapes, in brackets");
      module_.entry_parameters = module_.shapes.read(cursor_);
      if (!cursor_.accept("->")) cursor_.fail_expecting("'->' and the result's shape");
      module_.entry_result = module_.shapes.read(cursor_);
      cursor_.expect('}', "'}'");
      return true;
    });
  }

  void skip_tables() {
    std::size_t start = cursor_.position();
    while (names_a_table(cursor_.word(name_marks)) && cursor_.peek() != '(' &&
           cursor_.peek() != '{') {
      while (layout::is_digit(cursor_.peek())) {
        cursor_.number("a row number");
        if (cursor_.peek() != '"' && cursor_.peek() != '{') cursor_.fail_expecting("a table row");
        cursor_.skip_group();
      }
      start = cursor_.position();
    }
    cursor_.move_to(start);
  }

  // `(x: f32[4]) -> f32[4]`, which XLA ignores but for its extents.
  void skip_signature() {
    cursor_.skip_group();
    if (!cursor_.accept("->")) cursor_.fail_expecting("'->' and the result's shape");
    cursor_.word();
    if (cursor_.peek() != '(' && cursor_.peek() != '[') cursor_.fail_expecting("a shape");
    cursor_.skip_group();
    const std::size_t brace = cursor_.position();
    if (!cursor_.accept('{')) return;
    const char next = cursor_.peek();
    cursor_.move_to(brace);
    if (layout::is_digit(next) || next == ':' || next == '}') cursor_.skip_group();
  }

  // Names what people give in place of a computation, from its first word.
  void refuse_lookalike(std::string_view word, std::size_t start) {
    if (word == "HloModule") cursor_.fail(start, "a second module; keep one to a file");
    if (word == "module" || word == "func.func" || word.starts_with('#')) {
      cursor_.fail(start, "this is MLIR, not HLO; give the text of the compiled module");
    }
    if (word == "ROOT" || cursor_.peek() == '=') {
      cursor_.fail(start, "an instruction outside a computation; put it in ENTRY main {{ ... }}");
    }
  }

  void read_computation() {
    const std::size_t start = cursor_.position();
    Computation& computation = module_.computations.emplace_back();
    cursor_.check_limit(start, module_.computations.size(), max_computations,
                        "too many computations");
    computation.index = static_cast<std::uint32_t>(module_.computations.size() - 1);
    if (accept_keyword("ENTRY")) {
      if (module_.entry) cursor_.fail(start, "a second ENTRY; keep one");
      module_.entry = &computation;
    }
    computation.name = read_name("a computation, as ENTRY main { ... }");
    if (cursor_.peek() != '(' && cursor_.peek() != '{') refuse_lookalike(computation.name, start);
    if (cursor_.peek() == '(') skip_signature();
    cursor_.expect('{', "'{' and the computation's instructions");
    values_ = {};
    do {
      read_instruction(computation);
    } while (!cursor_.accept('}'));
    if (!computation.root) computation.root = computation.instructions.back();
    order_parameters(computation, start);
    read_attributes(cursor_, [](std::string_view) { return false; });
    if (!computations_.add(&computation)) {
      cursor_.fail(start, "the computation '{}' is defined twice; rename one",
                   excerpt(computation.name));
    }
  }

  void order_parameters(Computation& computation, std::size_t start) {
    auto& parameters = computation.parameters;
    std::ranges::sort(parameters, {}, &Instruction::number);
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (parameters[i]->number == static_cast<std::int64_t>(i)) continue;
      cursor_.fail(start,
                   "this computation skips or repeats a parameter; number them 0, 1, 2, ...");
    }
  }

  void read_instruction(Computation& computation) {
    const std::size_t start = cursor_.position();
    Instruction& instruction = module_.instructions.emplace_back();
    cursor_.check_limit(start, module_.instructions.size(), max_instructions,
                        "too many instructions");
    computation.instructions.push_back(&instruction);
    instruction.index = static_cast<std::uint32_t>(module_.instructions.size() - 1);
    instruction.line = lines_.line_at(start);
    if (accept_keyword("ROOT")) {
      if (computation.root) cursor_.fail(start, "a second ROOT in one computation; keep one");
      computation.root = &instruction;
    }
    instruction.name = read_name("an instruction or '}'");
    cursor_.expect('=', "'=' after the instruction's name");
    if (!at_shape()) cursor_.fail_expecting("the result's shape, such as f32[8,128]{1,0}");
    instruction.shape = module_.shapes.read(cursor_);
    instruction.opcode = read_opcode();
    instruction.arguments = static_cast<std::uint32_t>(cursor_.position());
    read_arguments(instruction);
    read_attributes(cursor_,
                    [&](std::string_view key) { return read_attribute(instruction, key); });
    if (instruction.opcode == "parameter") computation.parameters.push_back(&instruction);
    if (!values_.add(&instruction)) {
      cursor_.fail(start, "'{}' is defined twice; rename one", excerpt(instruction.name));
    }
  }

  bool at_shape() {
    const std::size_t start = cursor_.position();
    const std::string_view word = cursor_.word();
    const char next = cursor_.peek();
    cursor_.move_to(start);
    return next == '[' || (next == '(' && (word.empty() || same_word(word, "b")));
  }

  std::string_view read_opcode() {
    std::string opcode = lower_case(cursor_.word("-_"));
    if (opcode.empty()) cursor_.fail_expecting("an opcode, such as copy");
    const auto kept = module_.opcodes.insert(std::move(opcode)).first;
    if (module_.opcodes.size() > max_opcodes) {
      cursor_.fail(cursor_.position(), "too many different opcodes; the limit is {}", max_opcodes);
    }
    return *kept;
  }

  void read_arguments(Instruction& instruction) {
    if (cursor_.peek() != '(') cursor_.fail_expecting("'(' and the operands");
    if (instruction.opcode == "constant") {
      instruction.is_constant = true;
      return cursor_.skip_group();
    }
    cursor_.accept('(');
    if (instruction.opcode == "parameter") {
      instruction.number = cursor_.number("the parameter's number");
    } else if (cursor_.peek() != ')') {
      do {
        instruction.operands.push_back(read_operand(instruction));
      } while (cursor_.accept(','));
    }
    cursor_.expect(')', "',' or ')'");
    instruction.is_constant = instruction.opcode == "copy" && instruction.operands.size() == 1 &&
                              instruction.operands[0]->is_constant;
  }

  // The checks go by an operand's definition, as XLA's do, and not by a shape before its name.
  const Instruction* read_operand(const Instruction& user) {
    const std::size_t start = cursor_.position();
    const ValueShape* written = at_shape() ? module_.shapes.read(cursor_) : nullptr;
    const Instruction* operand = look_up(values_, "an operand");
    if (!written || written == operand->shape || module_.warnings.size() == max_warnings) {
      return operand;
    }
    // To leave out a layout contradicts nothing, so the shape is read again with the defined ones.
    const std::size_t end = cursor_.position();
    cursor_.move_to(start);
    written = module_.shapes.read(cursor_, operand->shape);
    cursor_.move_to(end);
    if (written == operand->shape) return operand;
    if (auto found =
            compare({written, "the shape before operand", operand->name},
                    {operand->shape, "its definition"}, aspect::all,
                    fmt::format("the definition on line {} counts, so correct one of the two",
                                operand->line))) {
      module_.warnings.push_back(
          {&user, &module_.computations.back(), lines_.line_at(start), *std::move(found)});
    }
    return operand;
  }

  bool read_attribute(Instruction& instruction, std::string_view key) {
    auto& callees = instruction.callees;
    if (const auto slot = callee_slot(instruction.opcode, key)) {
      Computation* callee = look_up(computations_, "the name of a computation");
      if (instruction.opcode.starts_with("fusion")) callee->is_fused = true;
      callees.resize(std::max(callees.size(), *slot + 1));
      callees[*slot] = callee;
    } else if (instruction.opcode == "conditional" && same_word(key, "branch_computations")) {
      cursor_.expect('{', "'{'");
      do {
        callees.push_back(look_up(computations_, "the name of a computation"));
      } while (cursor_.accept(','));
      cursor_.expect('}', "',' or '}'");
    } else if (instruction.opcode == "get-tuple-element" && same_word(key, "index")) {
      instruction.number = cursor_.number("an index");
    } else {
      return false;
    }
    return true;
  }

  template <typename T>
  T* look_up(NameTable<T>& defined, std::string_view expected) {
    const std::size_t start = cursor_.position();
    cursor_.check_limit(start, ++references_, max_references, "too many operands");
    const std::string_view name = read_name(expected);
    if (T* found = defined.find(name)) return found;
    cursor_.fail(start, "'{}' is not defined; define it before its use", excerpt(name));
  }

  layout::Cursor cursor_;
  LineCounter lines_;
  Module module_;
  NameTable<const Instruction> values_;
  NameTable<Computation> computations_;
  std::size_t references_ = 0;
};

}  // namespace

Module read_module(std::string_view text, const std::string& file) {
  try {
    return ModuleReader{text, file}.read();
  } catch (const layout::SyntaxError& error) {
    throw located(error, text, file);
  }
}

InputError located(const layout::SyntaxError& error, std::string_view text,
                   const std::string& file) {
  return {file, LineCounter{text}.line_at(error.position()), error.what()};
}

}  // namespace memspace::hlo
