// Settles the blame by experiment: a step is to blame if it should make no difference to the
// failure, and yet the failure goes away without it.
#pragma once

#include <functional>

#include "proptests/campaign/harness.h"

namespace memspace::campaigning {

// Runs a program, with its fates.
using Experiment = std::function<RunResult(const Program&)>;

// The failure with another step and cause, or as it is. It is meant for a shrunk program.
CaseFailure settled(const Program& program, CaseFailure failure, const Experiment& run);

}  // namespace memspace::campaigning
