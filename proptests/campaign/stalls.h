// Stalls for a backend whose queues run in real time, where work is late only if it is held up.
#pragma once

#include "model/judge/runner.h"
#include "topology/support/dice.h"

namespace memspace::campaigning {

// How long a stall has to be to outlast the ops behind it, by the backend's measured time for an
// op. It is 0 if a stall takes no real time, as on a backend that defers work by seed.
double measure_stall(Runner& runner, const Topology& topology, DeviceId device);

// A queued op, and a later one that is right only if it comes after.
using Hazard = reference::Reliance;
std::vector<Hazard> hazards_of(const Program& program, const Capabilities& capabilities);
// The device of the queue that the late op is on.
DeviceId device_of(const Program& program, const Hazard& hazard);

// Holds up the late op for so long. With `relayed`, a wait or a sync for it goes by way of another
// queue, whose last op is then a wait that is held up too. No stall can do that to the late op
// itself, which starts as soon as the stall before it ends.
void stall(Program& program, const Hazard& hazard, double seconds, bool relayed);
bool can_be_relayed(const Program& program, const Hazard& hazard);
// One hazard, of a kind drawn first. Stalls that end at a sync are free, so with those it is every
// hazard of that queue.
void stall_at_random(Program& program, const std::vector<Hazard>& hazards, double seconds,
                     const Capabilities& capabilities, Dice& dice);

// Each stall of `least` seconds or more, or that ends at a sync, comes to last `seconds` in full.
void set_stalls(Program& program, double least, double seconds);
bool has_gates(const Program& program);  // stalls that end at a sync
double longest_stall(const Program& program);

}  // namespace memspace::campaigning
