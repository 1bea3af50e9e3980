// What a fit solves for. Alike parts share one unknown, unless measurements tell them apart.
#pragma once

#include "topology/calibrate/evidence.h"

namespace memspace::topo {

struct Unknown {
  std::vector<FigureId> figures;  // all of one key
  Load load;                      // for a rate
  double value = 0;
  bool used = true;      // false: the figures stay as the topology has them
  bool settled = false;  // by transfers that ran alone

  FigureKey key() const { return figures.front().key; }
};

// In the order of their keys, each starting from the least that the evidence allows.
std::vector<Unknown> choose_unknowns(const Description& description, const Evidence& evidence);

Description with_values(Description description, const std::vector<Unknown>& unknowns);

}  // namespace memspace::topo
