// What a collective sends, supposing the usual algorithm: a ring, or direct sends for all-to-all.
#pragma once

#include "model/hlo/amount.h"
#include "model/hlo/groups.h"

namespace memspace::hlo {

struct Collective {
  const Instruction* instruction;
  const Computation* computation;
  std::string_view kind;  // its opcode, without -start
  const Groups* groups;
  Amount bytes;  // of one device's operands

  Amount group_size() const;  // of the largest
  Amount sent() const;        // by a device of that group
};

// Bytes from one device to another, in equal rounds of which each waits for the last.
struct Send {
  std::int64_t from, to;
  std::uint64_t bytes;  // in all
  std::uint64_t rounds;
};

// Nothing if the instruction is no collective. Throws layout::SyntaxError.
std::optional<Collective> collective_of(const Module& module, const Computation& computation,
                                        const Instruction& instruction, DeviceGroups& groups);

// Each device makes its own in this order. None if Collective::sent is unknown.
std::vector<Send> sends_of(const Collective& collective);

}  // namespace memspace::hlo
