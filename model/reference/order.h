// Happens-before: which queued ops may still be pending, and what is ordered after them.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "model/reference/ledger.h"
#include "model/reference/region.h"
#include "model/reference/region_index.h"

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

// An op costs time only for the pending ops near its own bytes, however many queues there are.
class Order {
 public:
  // So many ops of a queue come before.
  struct Count {
    std::uint32_t queue = 0, ops = 0;
  };
  // A vector clock, of a point in one queue. Points with no wait between them share `others`.
  struct Clock {
    Count own;
    std::shared_ptr<const std::vector<Count>> others;  // in order of queue; may be null

    std::uint32_t ops_of(std::uint32_t queue) const;
  };

  // One access of a queued op.
  struct Pending {
    Access access;
    StepIndex step = 0;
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
  // The first million or so; they serve to trace failures, in far shorter programs.
  const std::vector<Reliance>& reliances() const { return reliances_; }
  // The work done so far that can grow faster than the program: entries of clocks made, and
  // accesses found in an index.
  std::uint64_t effort() const { return effort_; }

 private:
  // The accesses of one kind that one queue has made to one storage, linked from the last.
  struct Chain {
    Access::Kind kind{};
    std::uint32_t queue = 0;
    std::int32_t last = -1;
    auto key() const { return std::pair{kind, queue}; }
  };
  using Chains = boost::container::small_vector<Chain, 2>;  // in order of key
  using Found = boost::container::small_vector<const Pending*, 8>;

  bool tracing() const;
  bool is_done(const Pending& entry) const;
  bool precedes(const Pending& entry, const Clock& clock) const;
  std::span<const Chain> chains_of(StorageId storage) const;
  std::span<const Chain> chains_of(StorageId storage, Access::Kind kind) const;
  // The pending accesses that `clock` is not ordered after and that conflict with `access`.
  Found conflicts(const Clock& clock, const Access& access) const;
  // Each adds those of one kind. The first gives up, and adds none, if there are many to look at.
  bool find_in_chains(const Clock& clock, const Region& region, Access::Kind kind,
                      Found& found) const;
  void find_in_index(const Clock& clock, const Region& region, Access::Kind kind,
                     Found& found) const;
  // The positions in the log of a queue's accesses after one number of its ops, up to another.
  std::span<const std::int32_t> between(std::uint32_t after, Count until) const;
  void join(Clock& clock, const Clock& other) const;
  void advance(Clock& clock, const Clock& other, Reliance::Kind kind, StepIndex step);
  void rely_on_earlier(const Access& access, const Clock* clock, StepIndex step);
  void append(const Access& access, const Clock& clock, StepIndex step);

  std::unordered_map<Name, Clock> clocks_;  // of queues and events
  std::vector<Pending> log_;                // since nothing was last pending
  std::vector<std::vector<std::int32_t>> log_by_queue_;
  std::vector<std::uint32_t> queues_in_log_;
  std::vector<Chains> chains_;  // by storage
  // Made when first needed. Of accesses that follow each other alike in a chain, the last is
  // listed.
  mutable std::map<std::pair<StorageId, Access::Kind>, RegionIndex> indexes_;
  std::vector<std::uint32_t> done_;  // by queue, the ops that the caller has waited for
  std::size_t pending_count_ = 0;
  std::vector<Reliance> reliances_;
  mutable std::uint64_t effort_ = 0;
};

}  // namespace memspace::reference
