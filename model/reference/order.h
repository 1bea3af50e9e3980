// Happens-before: which queued ops may still be pending, and what is ordered after them.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "model/reference/ledger.h"
#include "model/reference/region.h"

namespace memspace::reference {

struct Access {
  enum class Kind : std::uint8_t {
    read,
    write,
    hold,      // keeps the array alive, and touches nothing
    snapshot,  // a read that is over when the op returns
  };
  Region region;
  Kind kind = Kind::read;
};
using Accesses = boost::container::small_vector<Access, 3>;

// The program is right only because of a promise that orders `at` after the pending op `late`.
struct Reliance {
  enum class Kind : std::uint8_t {
    queue_order,    // a queue runs in order, and a sync waits for it
    event,          // a wait or a sync follows all that the event recorded
    implicit,       // an ordering that the backend declares
    host_returned,  // a queued op has read its host array by the time that it returns
    held,           // a pending op keeps storage alive after its last name is freed
    donation,       // a donation does not disturb the pending users of its source
  };
  Kind kind{};
  StepIndex late = 0, at = 0;
};

// An op costs time only for the pending ops on its own storages that it is not ordered after.
class Order {
 public:
  // For each queue, how many of its ops come before.
  using Clock = boost::container::small_vector<std::uint32_t, 4>;

  // One access of a queued op.
  struct Pending {
    Access access;
    StepIndex step = 0;
    std::size_t queue = 0;
    Clock clock;  // just after the op
    // Positions in the log, or -1: the entry before it in its chain, and the last one before that
    // touches other elements.
    std::int32_t previous = -1, previous_unlike = -1;
  };

  void clear();
  void add_queue(Name queue);
  void record(Name queue, Name event);
  void wait(Name queue, Name event, StepIndex step);
  // The caller has waited for a queue or an event, or with no name for everything.
  void sync(std::optional<Name> name, Reliance::Kind kind, StepIndex step);
  // By a declared ordering, the queue follows the pending ops that conflict with `access`.
  void follow(Name queue, const Access& access, StepIndex step);

  // The first pending op that conflicts with one of `accesses` and is not ordered before it. With
  // `followed`, as if follow() had been called with it.
  std::optional<StepIndex> race(std::optional<Name> queue, const Accesses& accesses,
                                const Access* followed) const;
  void issue(std::optional<Name> queue, const Accesses& accesses, StepIndex step);
  // A name of the storage is dropped, though its pending users still need it.
  void drop(StorageId storage, Reliance::Kind kind, StepIndex step);

  bool idle() const { return pending_count_ == 0; }
  std::size_t pending_count() const { return pending_count_; }
  // Oldest first.
  std::vector<const Pending*> pending() const;
  std::vector<const Pending*> pending_users(StorageId storage) const;
  const std::vector<Reliance>& reliances() const { return reliances_; }

 private:
  struct Timeline {
    std::size_t queue = 0;
    Clock clock;
  };
  // The accesses of one kind that one queue has made to one storage, linked from the last.
  struct Chain {
    std::size_t queue = 0;
    Access::Kind kind{};
    std::int32_t last = -1;
  };
  using Chains = boost::container::small_vector<Chain, 2>;
  using Found = boost::container::small_vector<const Pending*, 8>;

  const Chains& chains_of(StorageId storage) const;
  // The pending accesses that `clock` is not ordered after and that conflict with `access`.
  Found conflicts(const Clock& clock, const Access& access) const;
  // The pending accesses that `later` is ordered after, and `earlier` is not.
  Found between(const Clock& earlier, const Clock& later) const;
  void advance(Clock& clock, const Clock& other, Reliance::Kind kind, StepIndex step);
  void append(const Access& access, const Timeline& timeline, StepIndex step);

  std::unordered_map<Name, Timeline> timelines_;  // of queues and events
  std::vector<Pending> log_;                      // since nothing was last pending
  std::vector<std::vector<std::int32_t>> log_by_queue_;
  std::vector<Chains> chains_;  // by storage
  Clock done_;                  // what the caller has waited for
  std::size_t pending_count_ = 0;
  std::vector<Reliance> reliances_;
};

}  // namespace memspace::reference
