// read, raw, describe and usage, which change nothing.
#include "backends/runtime/shards.h"
#include "backends/runtime/state.h"

namespace memspace::runtime {

static void read_sharded(State& s, const Sharded& array, const Dims& minor_to_major,
                         Outcome& outcome) {
  const Array whole = s.job.temporary({array.type, array.dims, {.minor_to_major = minor_to_major}},
                                      s.topology.host_space());
  bring(s, array, Dims(array.dims.size(), 0), whole);
  s.job.commit();
  outcome.bytes = s.job.read_span(whole);
  for (const Sharded::Piece& piece : array.pieces)
    outcome.shards.push_back(
        {.device = piece.device, .bytes = s.job.read_elements(piece.array, {})});
}

void run(State& s, const op::Read& op, Outcome& outcome) {
  if (const auto* array = s.find_as<Sharded>(op.source))
    return read_sharded(s, *array, op.minor_to_major, outcome);
  outcome.bytes = s.job.read_elements(s.array(op.source), op.minor_to_major);
}

void run(State& s, const op::Raw& op, Outcome& outcome) {
  require(s.array(op.source).bytes_are_values(), "a lazy or encoded array is never read raw");
  outcome.bytes = s.job.read_span(s.array(op.source));
}

void run(State& s, const op::Describe& op, Outcome& outcome) {
  if (const auto* array = s.find_as<Sharded>(op.source))
    return describe_sharded(s, *array, outcome);
  const auto* descriptor = s.find_as<Descriptor>(op.source);
  s.describe(descriptor != nullptr ? described_array(*descriptor) : s.array(op.source), outcome);
}

void run(State& s, const op::Usage&, Outcome& outcome) {
  s.queues.finish_all();
  outcome.usage = s.heap.usage();
}

}  // namespace memspace::runtime
