// Arrays in pieces: where each piece lies, and how elements get from one set of pieces to another.
#pragma once

#include "backends/runtime/state.h"

namespace memspace::runtime {

bool is_same_tile(const Sharded::Piece& a, const Sharded::Piece& b);

// Of any array. It holds their memory.
Sharded pieces_of(State& s, Name name);
void touch(State& s, const Sharded& array, bool writes);
// Its pieces, which the op in hand reads.
Sharded operand(State& s, Name name);
// The type and the extents of an array, without a hold on it.
Shape shape_of(State& s, Name name);
void check_donor(State& s, Name name);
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

}  // namespace memspace::runtime
