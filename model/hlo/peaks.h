// The most that a scheduled module holds in each memory space of one device.
#pragma once

#include "model/hlo/buffers.h"

namespace memspace::hlo {

struct Held {
  const Instruction* instruction;
  const ValueShape* shape;
  Buffer::Role role;
  std::uint64_t bytes;
};

struct Peak {
  std::int64_t space = 0;
  std::uint64_t bytes = 0;
  const Instruction* at = nullptr;  // the first to run with that many live
  std::vector<Held> live;           // the largest first
  // What XLA would set aside: arguments, constants and outputs for the whole run, and a heap for
  // the temporaries that find no room in an output meanwhile.
  std::uint64_t allocated = 0;
};

// In the order of the spaces' numbers. Throws as liveness_of does.
std::vector<Peak> peaks_of(const Module& module);

}  // namespace memspace::hlo
