#include "backends/cpu/copy/tuning.h"

#include "backends/cpu/copy/kernels.h"
#include "topology/support/dice.h"

namespace memspace::cpu {

Tuning Tuning::of(std::uint64_t schedule) {
  if (schedule == 0) return {};
  Dice dice{schedule ^ 0x636f70696572};
  const auto power = [&](int least, int most) {
    return std::int64_t{1} << (least + dice.below(most - least + 1));
  };
  // Starting a thread costs more than a whole small program, so the caller mostly does every part.
  const bool threaded = dice.one_in(128);
  return {.kernels = dice.below(available_kernels().size()),
          .threads = threaded ? 3 : 1,
          .methods_from = power(2, 6),
          .parts_from = power(threaded ? 8 : 4, 13),
          .streams_from = dice.one_in(2) ? power(4, 7) : power(8, 15),
          .long_run = power(4, 12),
          .panel_height = power(4, 10),
          .panel_width = power(5, 9)};
}

}  // namespace memspace::cpu
