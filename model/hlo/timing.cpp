// Each computation is simulated once, and is then a pause in those that call it. So a loop of any
// length costs as much to time as its body.
#include "model/hlo/timing.h"

#include <unordered_map>
#include <utility>

#include "model/hlo/operation.h"
#include "model/hlo/phase.h"
#include "model/simulate/simulate.h"

namespace memspace::hlo {
namespace {

class TrafficTimer {
 public:
  TrafficTimer(const Module& module, const Traffic& traffic, Placement& placement)
      : module_{module},
        traffic_{traffic},
        placement_{placement},
        seconds_(module.computations.size()) {}

  Timing time() && {
    for (const Transfer& transfer : traffic_.transfers) place(transfer);
    for (const Collective& collective : traffic_.collectives) place(collective);
    for (const Computation& computation : module_.computations) {
      if (runs(computation)) seconds_[computation.index] = seconds_of(computation);
    }
    timing_.seconds = seconds_[module_.entry->index];
    return std::move(timing_);
  }

 private:
  using Obstacle = std::optional<std::string>;

  bool runs(const Computation& computation) const {
    return traffic_.repetition.runs_of(computation).times != 0;
  }

  template <typename Moving>
  void place(const Moving& moving) {
    if (!runs(*moving.computation)) return;
    try {
      if (const Obstacle obstacle = add(moving)) {
        ++timing_.untimed.try_emplace(*obstacle, Untimed{moving.instruction, 0})
              .first->second.count;
      }
    } catch (const InputError& no_route) {
      throw InputError{module_.file, moving.instruction->line, no_route.what()};
    }
  }

  // Gives the move to the instruction, unless a speed on its way is unknown.
  Obstacle keep(const Instruction& instruction, const Move& move) {
    const Topology& topology = placement_.topology();
    for (const Errand& errand : move) {
      if (topology.route(errand.from, errand.to, errand.bytes).seconds) continue;
      return fmt::format("the way from {} to {} has an unknown speed; give its links a bandwidth",
                         topology.space(errand.from).name, topology.space(errand.to).name);
    }
    Move& kept = moves_[instruction.index];
    kept.insert(kept.end(), move.begin(), move.end());
    return std::nullopt;
  }

  // Every device runs the module, and so makes the transfer.
  Obstacle add(const Transfer& transfer) {
    if (!transfer.bytes) return "a dimension has no bound; give it one, as <=N";
    Move move;
    for (std::int64_t device = 0; device < placement_.devices(); ++device) {
      const auto from = placement_.space(device, transfer.from),
                 to = placement_.space(device, transfer.to);
      if (!from || !to) {
        return fmt::format("{0} has no space for S({1}); give {2} one with 'color: {1}'",
                           placement_.topology().name(), from ? transfer.to : transfer.from,
                           placement_.device(device).name);
      }
      move.push_back({device, 0, *from, *to, *transfer.bytes});
    }
    return keep(*transfer.instruction, move);
  }

  // A ring's rounds go as one copy, after a pause for the latency of all but the first.
  Obstacle add(const Collective& collective) {
    if (!collective.sent())
      return "the size is unknown; give replica_groups, and bound every dimension";
    Move move;
    for (const Send& send : sends_of(collective)) {
      const SpaceId from = placement_.device(send.from).default_space,
                    to = placement_.device(send.to).default_space;
      const double latency = placement_.topology().route(from, to, 0).seconds.value_or(0);
      move.push_back(
          {send.from, static_cast<double>(send.rounds - 1) * latency, from, to, send.bytes});
    }
    return keep(*collective.instruction, move);
  }

  double seconds_in_callees(const Instruction& instruction) const {
    double seconds = 0;
    for (std::size_t i = 0; i < instruction.callees.size(); ++i) {
      if (!instruction.callees[i]) continue;
      const auto times = static_cast<double>(
          traffic_.repetition.runs_of_callee(instruction, i).times.value_or(UINT64_MAX));
      const double callee = times * seconds_[instruction.callees[i]->index];
      seconds = instruction.opcode == "conditional" ? std::max(seconds, callee) : seconds + callee;
    }
    return seconds;
  }

  void append_move(const Instruction& instruction, Move& move) {
    if (const auto own = moves_.find(instruction.index); own != moves_.end()) {
      move.insert(move.end(), own->second.begin(), own->second.end());
      Phase phase{placement_};
      phase.start(own->second);
      timing_.alone[instruction.index] = seconds_of(phase, instruction);
    }
    if (const double seconds = seconds_in_callees(instruction); seconds > 0)
      move.push_back({0, seconds});
  }

  // What a start wraps is written out, so that it shares links with whatever else is in flight.
  Move move_of(const Instruction& instruction) {
    Move move;
    const Computation* wrapped =
        instruction.opcode == "async-start" ? only_callee(instruction) : nullptr;
    if (!wrapped) {
      append_move(instruction, move);
      return move;
    }
    for (const Instruction* inner : wrapped->instructions) append_move(*inner, move);
    return move;
  }

  double seconds_of(const Computation& computation) {
    double seconds = 0;
    Phase phase{placement_};
    std::unordered_map<const Instruction*, std::size_t> in_flight;  // each start's slot
    for (const Instruction* instruction : computation.instructions) {
      const bool is_start = Operation{*instruction}.is_start;
      if (instruction->opcode.ends_with("-done")) {
        if (const auto started = in_flight.extract(start_of(*instruction)))
          phase.wait_for(started.mapped());
      } else if (in_flight.empty() && !is_start && !moves_.contains(instruction->index)) {
        seconds += seconds_in_callees(*instruction);
      } else if (const Move move = move_of(*instruction); !move.empty()) {
        const std::size_t slot = phase.start(move);
        if (is_start) {
          in_flight.emplace(instruction, slot);
        } else {
          phase.wait_for(slot);
        }
      }
      if (!phase.program().empty() &&
          (in_flight.empty() || instruction == computation.instructions.back())) {
        seconds += seconds_of(std::exchange(phase, Phase{placement_}), *instruction);
      }
    }
    return seconds;
  }

  double seconds_of(const Phase& phase, const Instruction& last) {
    if (phase.program().empty()) return 0;
    const auto [found, is_new] = simulated_.try_emplace(phase.program());
    if (!is_new) return found->second;
    try {
      const auto schedule =
          simulate::read_schedule(phase.program(), "its program", placement_.topology());
      return found->second = simulate::run(schedule).seconds;
    } catch (const InputError& error) {
      throw InputError{module_.file, last.line,
                       fmt::format("the traffic up to here cannot be simulated: {}", error.what())};
    }
  }

  const Module& module_;
  const Traffic& traffic_;
  Placement& placement_;
  std::unordered_map<std::uint32_t, Move> moves_;  // by instruction
  std::vector<double> seconds_;                    // of one run, by computation
  std::unordered_map<std::string, double> simulated_;
  Timing timing_;
};

}  // namespace

Timing time_traffic(const Module& module, const Traffic& traffic, Placement& placement) {
  return TrafficTimer{module, traffic, placement}.time();
}

}  // namespace memspace::hlo
