// The time and memory that a program would take on a topology. No contents are held.
#pragma once

#include "model/simulate/schedule.h"
#include "model/text/expand.h"
#include "topology/sharing.h"

namespace memspace::simulate {

struct Span {
  double start = 0;
  double end = 0;
};

struct MemorySample {
  double time = 0;
  SpaceId space{};
  std::uint64_t bytes = 0;
};

struct Overflow {
  TaskId task{};
  SpaceId memory{};
  std::uint64_t needed = 0;
  double time = 0;
};

struct Timeline {
  double seconds = 0;
  // The first transfer of unknown speed. Such a transfer takes no time here, so that no time or
  // order in this timeline can be trusted.
  std::optional<std::pair<TaskId, const topo::Path*>> unknown_speed;
  std::optional<Overflow> overflow;  // the first; the rest runs as if the memory were there
  bool approximate = false;          // see topo::sharing_tolerance
  std::optional<TaskId> free_rows;  // the first whose rows cost nothing, for lack of a row_overhead

  std::vector<std::uint64_t> peak_bytes;         // by space, with staging
  std::vector<std::uint64_t> peak_memory_bytes;  // by backing space, with all its faces
  std::vector<double> carried;                   // bytes, by topo::ResourceId
  std::vector<double> busy_seconds;  // likewise: how long those bytes would keep it fully busy
  std::vector<double> lane_ends;
  std::vector<Span> spans;              // by task
  std::vector<MemorySample> samples;    // at each change, if asked for
  std::vector<topo::RateSample> rates;  // likewise
};

// Reads a program's text. Throws InputError if an op is invalid or races with another. A
// parameter goes to the program, the topology or both, as they declare it.
Schedule read_schedule(std::string_view text, const std::string& origin, const Topology& topology,
                       const Parameters& parameters = {});

Timeline run(const Schedule& schedule, bool sampled = false);

}  // namespace memspace::simulate
