// An HLO module: its graph and its shapes. Other attributes stay in the text until asked for.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "model/hlo/compare.h"
#include "model/hlo/shapes.h"

namespace memspace::hlo {

inline constexpr std::uint64_t max_file_bytes = std::uint64_t{256} << 20;
inline constexpr std::size_t max_instructions = 3'000'000;
inline constexpr std::size_t max_computations = 1'000'000;
inline constexpr std::size_t max_opcodes = 10'000;         // different ones
inline constexpr std::size_t max_references = 10'000'000;  // to operands and to computations
inline constexpr std::size_t max_warnings = 1000;          // later ones are left out

struct Computation;

struct Instruction {
  std::string_view name;    // without %
  std::string_view opcode;  // in lower case
  const ValueShape* shape = nullptr;
  boost::container::small_vector<const Instruction*, 2> operands;
  // For while, the body and then the condition; for conditional, the branches in order.
  std::vector<const Computation*> callees;
  std::int64_t number = -1;     // of a parameter, or the index of get-tuple-element
  std::uint32_t index = 0;      // in Module::instructions
  std::uint32_t arguments = 0;  // where its '(' is in the text
  int line = 0;
  bool is_constant = false;  // or a copy of one
};

struct Computation {
  std::string_view name;
  std::vector<const Instruction*> instructions;
  std::vector<const Instruction*> parameters;
  const Instruction* root = nullptr;
  std::uint32_t index = 0;  // in Module::computations, where callees come before their callers
  bool is_fused = false;
};

// What is wrong at an instruction.
struct Violation {
  const Instruction* instruction;
  const Computation* computation;
  int line;
  Mismatch mismatch;
};

// Its names point into the text that it was read from. They and the opcodes hold only letters,
// digits and _.-#$
struct Module {
  Module() = default;
  Module(Module&&) = default;

  std::string file;
  std::string_view text;
  std::string_view name;
  std::optional<std::size_t> header;  // where the attributes after its name are in the text
  bool is_scheduled = false;          // whether instructions run in the order of the text
  std::deque<Instruction> instructions;
  std::deque<Computation> computations;
  const Computation* entry = nullptr;
  // From entry_computation_layout; null if there is none.
  const ValueShape* entry_parameters = nullptr;
  const ValueShape* entry_result = nullptr;
  // Operands that are written with another shape than they are defined with.
  std::vector<Violation> warnings;

  ShapePool shapes;
  std::unordered_set<std::string> opcodes;
};

// Reads HLO text as XLA prints it. Throws InputError with `file`, the line and a caret.
Module read_module(std::string_view text, const std::string& file);

// The same error, with the file and the line.
InputError located(const layout::SyntaxError& error, std::string_view text,
                   const std::string& file);

}  // namespace memspace::hlo
