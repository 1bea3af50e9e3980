// One storage, taken through a run of steps, and then to its end.
#pragma once

#include <span>

#include "proptests/moves/move.h"

namespace memspace::generating {

// It follows the storage through donations, moves and resizes, and now and then into a copy.
class Chain {
 public:
  // It starts from `first`, or else from a new array. `lots` are the steps to draw from when it
  // needs one of its own, and `features` those that the backend may be asked for.
  Chain(ProgramBuilder& b, std::span<const Link* const> lots, const Features& features,
        const Entry* first);

  // The steps that are no one op's, such as a refusal.
  static const std::vector<Link>& own_links();

  void add(const Link& link);
  // Frees the holders in any order, asks for the block again, and looks at all that is left. With
  // `keep`, it returns the new array of that size, still alive, if there is one.
  const Entry* end(bool keep);

 private:
  void start(const Entry* first);
  void adopt(const Entry& array);
  bool holds(const Entry& entry) const;
  Few<const Entry*> holders() const;
  // Turns a holder into what the link takes, by whatever op that needs.
  const Entry* operand_for(const Link& link);
  std::optional<Op> draw(const Link& link);
  bool is_idle() const { return b_.machine().order().idle(); }
  void give_a_queue(Op& op, const reference::Plan& plan);
  const Entry* play(Op op);
  void look(const Entry& array);
  void look_at_holders();
  void overwrite_a_holder();
  void free_holders();
  void look_and_free_all_but(const Entry* kept);

  // The own links.
  void free_a_holder();
  void free_all_but_one();
  void reuse_a_block();
  void refuse_a_request();
  void refuse_a_dead_name();
  void fail_a_request();
  void repeat_a_step();
  void hold_in_a_stall();
  void settle();
  void compile_some_steps();

  ProgramBuilder& b_;
  std::span<const Link* const> lots_;
  const Features& features_;
  std::size_t began_at_;
  double queued_ = 0;          // the share of its ops that get a queue
  double elsewhere_ = 0;       // of those, that may get another than the stalled one
  double newest_first_ = 0;    // of its steps, that go through its newest name
  std::optional<Name> queue_;  // that it last stalled
  Few<const Entry*> owners_;   // the first name of each of its storages, alive or not
  Few<const Entry*> names_;    // all that have held one of them
  Few<reference::StorageId> written_;
  std::vector<Op> played_;
  const Entry* reused_ = nullptr;  // the last array that asked for one of its blocks
};

}  // namespace memspace::generating
