// All that the generator knows of one kind of op. The op's file in this folder states it by
// defining `Move move_for(Of<Body>)`, and the build fails without that.
#pragma once

#include "proptests/generate/builder.h"

namespace memspace::generating {

class Chain;

// One kind of step that a chain can take on its storage.
struct Link {
  // What `draw` is given: an array that is not sharded, any array, or a descriptor.
  enum class Takes : std::uint8_t { array, any_array, descriptor };

  unsigned weight = 0;  // how often it is drawn, beside the steps that are planned
  // The op, on that holder of the storage, which is small. It adds any other operand that it needs.
  std::optional<Op> (*draw)(ProgramBuilder&, const Entry& holder) = nullptr;
  Feature needs = Feature::basic;
  Takes takes = Takes::array;
  bool wants_a_buffer = false;
  bool shares = false;              // it gives the storage another name
  void (Chain::*play)() = nullptr;  // in place of `draw`, for a step that is no one op's
};

struct Move {
  unsigned weight = 0;  // how often it is drawn, beside the other ops of a case
  // Adds one, with whatever operands it needs. It may add nothing.
  void (*add)(ProgramBuilder&) = nullptr;
  // Changes one in a way that is likely to make it invalid. If null, it is given a freed name.
  void (*invalidate)(ProgramBuilder&, Op&) = nullptr;
  // Makes its other fields suit an operand of another type or rank. A layout is dropped anyway.
  void (*refit)(Op&, const Shape& operand) = nullptr;

  bool swaps_operands = true;   // an invalid one may instead get another operand
  bool matches_shapes = false;  // that operand is likely one of nearly the right shape or type
  bool allocates = false;       // it can be made to fail, as can every op that takes a queue
  bool needs_queues = false;    // only a case with queues draws it
  bool repeatable = true;       // a case may issue it again as it stands
  double contended = 1;         // the share of queued ones whose operands another queue may use
  bool core = false;            // every case draws it, whatever the backend declares
  bool exports = false;         // a backend that has it gets cases about exchanging arrays
  // Its weight in cases with a theme: added to the usual one, but for an exchange in place of it.
  unsigned matrix_weight = 0, packed_weight = 0, exchange_weight = 0, sharded_weight = 0;
  unsigned group_weight = 0;           // among the ops of a compiled group
  std::vector<Feature> favoured_by{};  // a case that uses any of these draws it, and more often
  std::vector<Link> links{};
};

const Move& move_of(OpKind kind);

// Changes a request in one way that is likely to make it invalid.
void make_invalid(ProgramBuilder& b, Op& op);

}  // namespace memspace::generating
