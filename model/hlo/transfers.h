// The copies and slices whose data changes memory space.
#pragma once

#include "model/hlo/amount.h"
#include "model/hlo/module.h"

namespace memspace::hlo {

inline constexpr std::size_t max_transfers = max_instructions;

struct Transfer {
  const Instruction* instruction;
  const Computation* computation;
  std::int64_t from, to;
  Amount bytes;
};

// One for each array, in the order of the text. Throws InputError past max_transfers.
std::vector<Transfer> find_transfers(const Module& module);

}  // namespace memspace::hlo
