// Counts the distinct chains of steps that storages have been through. docs/checking.md says what
// tells two chains apart.
#pragma once

#include <vector>

#include "model/judge/history.h"

namespace memspace::judging {

class SituationCounter {
 public:
  explicit SituationCounter(const reference::Ledger& ledger) : ledger_{ledger} {}
  // Without a coverage, it counts nothing.
  void reset(Coverage* coverage, std::size_t steps);
  // Once the step has been judged, and found right.
  void follow(const Op& op, const Plan& plan, const History::Record& record);

 private:
  // How a name came to hold its storage.
  enum class Holder : std::uint8_t { first, view, alias, wrap, descriptor };
  // What an op does with a storage.
  enum class Side : std::uint8_t { source, other_source, target, result };

  struct Trail {
    std::uint64_t steps = 0;  // the last four, in 16 bits each, with the newest lowest
    std::array<int, 5> holders{};
    std::uint32_t stalled_in = 0;  // the last stretch in which its work was queued behind a stall
  };

  Trail& trail_of(const Entry& entry) { return trails_[index_of(entry.storage)]; }
  void follow_queues(const Op& op, const Plan& plan);
  // Whether the result has a storage of its own, whose trail starts with it.
  bool take_up(const Plan& plan, const Entry& result, const Entry* source);
  void inherit_from_freed_block(const Entry& result);
  void extend(const Entry& entry, Side side, unsigned step, bool behind_a_stall);

  const reference::Ledger& ledger_;
  Coverage* coverage_ = nullptr;
  std::vector<Trail> trails_;                // by storage
  std::vector<Holder> holders_;              // by the step that made the name
  std::vector<reference::StorageId> freed_;  // the last few, unless their size was asked for again
  // A stretch lasts until the caller next waits for anything.
  std::uint32_t stretch_ = 1;
  std::vector<Name> stalled_queues_;
};

}  // namespace memspace::judging
