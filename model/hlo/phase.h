// Moves that overlap in time, written as a program for the simulation.
#pragma once

#include <set>

#include "model/hlo/placement.h"

namespace memspace::hlo {

// One device's part in a move: a pause, and then a copy.
struct Errand {
  std::int64_t device = 0;
  double pause_seconds = 0;
  SpaceId from{}, to{};
  std::uint64_t bytes = 0;  // 0 for a pause alone
};

// Each device does its own errands in order.
using Move = std::vector<Errand>;

// Each move in flight has a slot, with a queue on each device. Nothing names an instruction, so
// the layers of a model come out as the same text.
class Phase {
 public:
  explicit Phase(const Placement& placement) : placement_{&placement} {}

  // Returns its slot.
  std::size_t start(const Move& move);
  void wait_for(std::size_t slot);
  // What has not been waited for runs to its end.
  const std::string& program() const { return program_; }

 private:
  const Placement* placement_;
  std::string program_;
  std::vector<std::set<std::int64_t>> busy_;  // the devices, by slot; none if the slot is free
  std::set<std::pair<std::size_t, std::int64_t>> queues_;
};

}  // namespace memspace::hlo
