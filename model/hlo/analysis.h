// All that memspace says of one module.
#pragma once

#include "model/hlo/check.h"
#include "model/hlo/peaks.h"
#include "model/hlo/timing.h"

namespace memspace::hlo {

struct Assumptions {
  std::optional<std::uint64_t> trips;  // of each loop of which the module does not tell
  std::optional<Topology> topology;
};

// It points into the module.
struct Analysis {
  // Throws InputError, also if the module fails its checks for being from before layout assignment.
  Analysis(const Module& module, const Assumptions& assumptions);

  // Whether anything was found out.
  bool has_verdict() const;

  const Module& module;
  Report report;
  Traffic traffic;
  bool maybe_before_layouts = false;
  std::optional<std::vector<Peak>> peaks;
  std::optional<Topology> topology;  // the next two need one
  std::optional<Timing> timing;
  std::vector<Shortage> shortages;
  std::vector<std::string> notes;  // what the figures assume or leave out
};

}  // namespace memspace::hlo
