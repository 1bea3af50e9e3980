// Everything that a module moves, and how much of it one run moves on one device.
#pragma once

#include <map>

#include "model/hlo/collectives.h"
#include "model/hlo/loops.h"
#include "model/hlo/transfers.h"

namespace memspace::hlo {

// Two spaces, or a kind of collective.
struct Way {
  std::string_view collective;
  std::int64_t from = 0, to = 0;
  auto operator<=>(const Way&) const = default;
};

struct Total {
  Amount bytes = 0;
  bool exact = true;  // as in Runs
};

using Totals = std::map<Way, Total>;

// It points into the module. The lists are in the order of the text.
struct Traffic {
  // Throws InputError.
  Traffic(const Module& module, std::optional<std::uint64_t> given_trips);
  Traffic(const Traffic&) = delete;

  Repetition repetition;
  DeviceGroups groups;
  std::vector<Transfer> transfers;
  std::vector<Collective> collectives;
  // Sends, and collectives whose sizes are known only at run time.
  std::vector<const Instruction*> uncounted;
  Totals totals;  // a conditional adds the most that any branch moves each way
};

}  // namespace memspace::hlo
