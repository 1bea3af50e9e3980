// Fits a topology's rates and latencies to experiments.
#pragma once

#include "topology/calibrate/unknowns.h"

namespace memspace::topo {

enum class Origin : std::uint8_t {
  measured,  // the rate of transfers that ran alone and that it limits
  fitted,
  at_least,  // the most that went through it; nothing shows that it is a limit
};

struct Fit {
  Description description;
  std::map<FigureId, Origin> origins;  // of the figures that were set
};

// How much staged copies that ran alone count against other figures.
enum class StagedCopies : std::uint8_t { like_any, first };

// The description must list its links.
Fit fit_topology(Description description, const std::vector<Experiment>& experiments,
                 StagedCopies staged);

}  // namespace memspace::topo
