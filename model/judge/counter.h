// Counts the times that each rule was seen to hold. An op proves little until what it wrote is
// compared, so its rules wait with the storage, and follow the values from copy to copy.
#pragma once

#include <bitset>
#include <vector>

#include "model/judge/history.h"

namespace memspace::judging {

class Counter {
 public:
  Counter(const reference::Machine& machine, const History& history)
      : machine_{machine}, history_{history} {}
  // Without a coverage, it counts nothing.
  void reset(Coverage* coverage);

  Rules held(Aspect aspect, StepIndex step) const;
  void count(const Rules& rules);
  // This aspect of the step is as it should be.
  void matched(Aspect aspect, StepIndex step) { count(held(aspect, step)); }
  void refused(StepIndex step, const Plan& plan);
  // `has_data`: it reads nothing, and yet gives what it writes a value.
  void done(StepIndex step, const Op& op, const Plan& plan, bool has_data);
  // So many defined elements of the array are right.
  void values_matched(const Entry& array, std::int64_t elements);
  void usage_matched();
  void release_matched(const Entry& released);

 private:
  using Transfers = std::bitset<Coverage::space_kinds * Coverage::space_kinds>;
  // For one storage. Only its last write counts, since that may have covered the others.
  struct Waiting {
    const Entry* written = nullptr;
    std::int64_t bytes_written = 0;
    StepIndex origin = 0;  // the step that its values come from, through any copies of all of them
    bool whole = false;    // the write left nothing of the storage as it was
    Rules values, bounds;  // for a look at what was written, and at what was not
    Transfers transfers;
    Rules any;  // for a look at any of it
    // A copy or its source, which a write here would change if the two were secretly one.
    std::optional<reference::StorageId> twin;
    Rules independence;
    int buffers = 0;  // of its live names
    bool had_buffer = false, defined = false;
  };

  // A pending op, and a queue that has been told to wait for it.
  struct Awaited {
    StepIndex late = 0;
    Name by{};
  };

  Waiting& waiting_on(const Entry& array) { return waiting_[index_of(array.storage)]; }
  bool is_whole(const reference::Region& region) const;
  bool sees_last_write(const reference::Region& region);
  Rules held_by_view(const Entry& array) const;
  void made(StepIndex step);
  void wrote(StepIndex step, const Plan& plan, const reference::Region& region, bool has_data);
  void relied(const reference::Reliance& reliance);
  void follow_order(StepIndex step, const Op& op, const Plan& plan);

  const reference::Machine& machine_;
  const History& history_;
  Coverage* coverage_ = nullptr;
  std::vector<Waiting> waiting_;
  Rules waiting_for_usage_;
  std::size_t reliances_seen_ = 0;
  std::vector<Awaited> awaited_;
};

}  // namespace memspace::judging
