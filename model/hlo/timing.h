// How long a module's transfers and collectives take on a machine, if computing takes no time.
#pragma once

#include "model/hlo/placement.h"
#include "model/hlo/traffic.h"

namespace memspace::hlo {

// What the time leaves out.
struct Untimed {
  const Instruction* instruction;  // the first of them
  std::size_t count;
};

struct Timing {
  double seconds = 0;  // of one run; a conditional takes as long as its slowest branch
  // Of an instruction's moves on every device, with nothing else running. By Instruction::index.
  std::map<std::uint32_t, double> alone;
  std::map<std::string, Untimed> untimed;  // by cause and cure

  // Nothing if every move is left out.
  std::optional<double> known_seconds() const {
    return untimed.empty() || !alone.empty() ? std::optional{seconds} : std::nullopt;
  }
  std::optional<double> alone_of(const Instruction& instruction) const {
    const auto found = alone.find(instruction.index);
    return found == alone.end() ? std::nullopt : std::optional{found->second};
  }
};

// Throws InputError if the simulation refuses a move.
Timing time_traffic(const Module& module, const Traffic& traffic, Placement& placement);

}  // namespace memspace::hlo
