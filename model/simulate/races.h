// Has the reference model look for races, for as long as that stays cheap.
#pragma once

#include "model/program.h"
#include "model/reference/machine.h"

namespace memspace::simulate {

// The model remembers every name and every clock, so the limits are those of memory.
class RaceCheck {
 public:
  RaceCheck(const Topology& topology, const Capabilities& capabilities)
      : machine_{std::in_place, topology, capabilities} {}

  // Takes a step that is valid in itself. False if it was not checked; InputError if it races.
  bool check(const Step& step);

 private:
  static constexpr std::uint64_t most_effort = 40'000'000;
  static constexpr std::size_t most_steps = 500'000;

  std::optional<reference::Machine> machine_;
  std::vector<int> lines_;
};

// The simulation's choice where the rules leave one: share if it may, else take over a donation.
reference::Choice cheapest_choice(const reference::Plan& plan);

}  // namespace memspace::simulate
