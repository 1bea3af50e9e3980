// When XLA puts an instruction's result in the storage of an operand.
#pragma once

#include "model/hlo/module.h"

namespace memspace::hlo {

// A part of a result that is a part of an operand. Paths lead through tuples.
struct Alias {
  Dims result_path;
  std::size_t operand = 0;
  Dims operand_path;
};

// The entry's results that take the place of a donated parameter. Throws layout::SyntaxError.
std::vector<Alias> donations_of(const Module& module);

// What the instruction always updates in place. Throws layout::SyntaxError.
std::vector<Alias> updates_in_place(const Module& module, const Instruction& instruction);

// The operands that the result may overwrite, if nothing uses them later.
std::vector<std::size_t> may_overwrite(const Instruction& instruction);

}  // namespace memspace::hlo
