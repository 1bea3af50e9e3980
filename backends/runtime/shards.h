// Arrays in pieces: where each piece lies, and how elements get from one set of pieces to another.
#pragma once

#include "backends/runtime/state.h"

namespace memspace::runtime {

// Of any array. It holds their memory.
Sharded pieces_of(State& s, Name name);
void touch(State& s, const Sharded& array, bool writes);
// The pieces that the op in hand makes, with their spaces and extents but no memory yet. Without a
// sharding there is one, at `place`.
Sharded outline_pieces(const State& s, Type type, const Dims& dims, const Place& place);

// Of the replicas of the tile that starts at piece `first`, the one with the fastest route.
const Sharded::Piece& nearest_replica(State& s, const Sharded& array, std::size_t first,
                                      SpaceId to);
// Plans the copies that give `target` the source's elements from `start` on, as far as there are
// any. The start may be negative.
void bring(State& s, const Sharded& source, const Dims& start, const Array& target);

void describe_sharded(const State& s, const Sharded& array, Outcome& outcome);
// Commits the job and binds the op's result.
void deliver(State& s, Sharded&& made, Outcome& outcome);

// The ops, for which State::is_sharded holds. In ops/shards.cpp.
void alloc_sharded(State& s, const Shape& shape, Outcome& outcome);
void put_sharded(State& s, const op::Put& op, Outcome& outcome);
void slice_sharded(State& s, const op::Slice& op, Outcome& outcome);
void update_sharded(State& s, const op::Update& op, Outcome& outcome);
void compute_sharded(State& s, const op::Compute& op, Outcome& outcome);
void read_sharded(State& s, const Sharded& array, const Dims& minor_to_major, Outcome& outcome);

}  // namespace memspace::runtime
