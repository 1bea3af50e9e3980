// The traffic that measurements put through each part of a topology, which is a least for its rate.
#pragma once

#include <array>

#include "topology/calibrate/experiment.h"
#include "topology/calibrate/figures.h"

namespace memspace::topo {

// Each is the most that was seen, in bytes a second; 0 if none was.
struct Load {
  double any = 0;
  double lone = 0;    // of one transfer, with nothing else running
  double direct = 0;  // the same, and not staged
  double own = 0;     // the same, and of a kind that this part is likely to limit
  double mixed = 0;   // as `any`, but with a space's reads and writes added up

  void raise_to(const Load& other);
};

struct Evidence {
  std::map<FigureId, Load> rates;
  std::map<std::size_t, std::array<Load, 2>> directions;  // by link: forwards, then backwards
  std::set<std::size_t> crossed_both_ways;                // links, by one experiment
  std::map<FigureId, double> times;                       // the least seen that includes each
};

Evidence gather_evidence(const Description& description,
                         const std::vector<Experiment>& experiments);

}  // namespace memspace::topo
