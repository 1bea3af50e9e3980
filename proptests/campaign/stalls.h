// Stalls for a backend whose queues run in real time, where work is late only if it is held up.
#pragma once

#include "model/judge/runner.h"

namespace memspace::campaigning {

// How long a stall has to be to outlast the ops behind it, by the backend's measured time for an
// op. It is 0 if a stall takes no real time, as on a backend that defers work by seed.
double measure_stall(Runner& runner, const Topology& topology, DeviceId device);

// The device of the program's first queue.
std::optional<DeviceId> device_with_a_queue(const Program& program);
// The queued steps, but for stalls, that come before `end`.
std::vector<StepIndex> steps_to_stall(const Program& program, StepIndex end);
// Holds up the queue of that step just before it.
void insert_stall(Program& program, StepIndex step, double seconds);
double longest_stall(const Program& program);

}  // namespace memspace::campaigning
