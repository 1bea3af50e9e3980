// Gives the pieces of a result their memory.
#pragma once

#include "backends/runtime/shards.h"

namespace memspace::runtime {

// A result on its way. A tile is brought once to each space that needs it, and any other replica
// there is made from that one.
class Making {
 public:
  Making(State& s, Sharded outline, const std::optional<Layout>& layout);

  // Before anything else holds the donor. Returns the pieces that have taken over one of its own.
  std::vector<Sharded::Piece*> take_over(Name donor);

  // Lets each piece that can be one be a view of the source. Returns whether all can.
  bool share(const Sharded& source);

  // Gives the other pieces memory. Returns those that the caller has to write.
  std::vector<Sharded::Piece*> allocate();

  void finish(Outcome& outcome);
  // For pieces that hold no values yet, which their replicas need no copy of.
  void finish_blank(Outcome& outcome);

 private:
  bool view(const Sharded::Piece& old, Sharded::Piece& piece) const;

  State& s_;
  Sharded made_;
  bool layout_open_;
  std::vector<std::pair<const Array*, const Array*>> clones_;
};

}  // namespace memspace::runtime
