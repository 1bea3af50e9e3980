// One program from a file, on a backend in a worker of its own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "proptests/campaign/campaign.h"

namespace memspace {

struct Replay {
  Program program;
  Report report;
  std::vector<Fate> fates;  // by step; empty if the worker did not live to the end
};

// Makes the campaign's backend in a worker, never in this process. Throws Unavailable.
void try_to_start(const Campaign& campaign);

// `read` is given the backend's own topology, if it has one, and returns the program. Throws
// InputError if that has no ops, races or asks for something undefined.
Replay replay_program(const Campaign& campaign, const ProgramFile& file,
                      const std::function<Program(const std::optional<Topology>&)>& read);

}  // namespace memspace
