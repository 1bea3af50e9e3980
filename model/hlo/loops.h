// How often each loop goes round, and so how often each computation runs.
#pragma once

#include "model/hlo/amount.h"
#include "model/hlo/module.h"

namespace memspace::hlo {

struct Loop {
  enum class Source : std::uint8_t {
    stated,   // by known_trip_count
    counted,  // from a counter that goes between constants
    given,    // by the user
    unknown,  // one trip is assumed
  };

  const Instruction* instruction;
  std::uint64_t trips;
  Source source;
};

std::string_view to_string(Loop::Source source);

struct Runs {
  Amount times = 0;
  bool exact = true;  // not so in a branch, or in a loop of unknown trips
};

class Repetition {
 public:
  // `given_trips` is for the loops of which the module does not tell. Throws layout::SyntaxError.
  Repetition(const Module& module, std::optional<std::uint64_t> given_trips);

  const std::vector<Loop>& loops() const { return loops_; }  // in the order of the text
  // In one run of the module, with every branch taken each time.
  const Runs& runs_of(const Computation& computation) const { return runs_[computation.index]; }
  // In one run of the instruction.
  Runs runs_of_callee(const Instruction& instruction, std::size_t callee) const;

 private:
  std::vector<Loop> loops_;
  std::vector<Runs> runs_;
};

}  // namespace memspace::hlo
