#include "model/reference/order.h"

#include <algorithm>
#include <utility>

namespace memspace::reference {
namespace {

using Clock = Order::Clock;
using Count = Order::Count;
using Pending = Order::Pending;

// Reliances serve to trace a failure in a short program. With more than this many accesses
// pending, an op is compared with the latest ones alone.
constexpr std::size_t most_pending_to_trace = 256;
constexpr std::size_t most_reliances = 1 << 20;
// Of chains and their entries, for one access. Beyond it, an index is faster.
constexpr std::size_t most_to_scan = 128;

// Two accesses meet when they share a byte and at least one of them writes.
bool may_meet(Access::Kind a, Access::Kind b) {
  using enum Access::Kind;
  return a != hold && b != hold && (a == write || b == write);
}

// In order of queue.
boost::container::small_vector<Count, 8> counts_of(const Clock& clock) {
  boost::container::small_vector<Count, 8> counts;
  if (clock.others) counts.assign(clock.others->begin(), clock.others->end());
  counts.insert(std::ranges::lower_bound(counts, clock.own.queue, {}, &Count::queue), clock.own);
  return counts;
}

// The caller is ordered after nothing but what it has waited for.
Clock callers_clock() { return {.own = {UINT32_MAX, 0}}; }

}  // namespace

std::uint32_t Clock::ops_of(std::uint32_t queue) const {
  if (queue == own.queue) return own.ops;
  if (!others) return 0;
  const auto found = std::ranges::lower_bound(*others, queue, {}, &Count::queue);
  return found != others->end() && found->queue == queue ? found->ops : 0;
}

void Order::clear() {
  clocks_.clear();
  log_.clear();
  log_by_queue_.clear();
  queues_in_log_.clear();
  chains_.clear();
  indexes_.clear();
  done_.clear();
  pending_count_ = 0;
  reliances_.clear();
  effort_ = 0;
}

void Order::add_queue(Name queue) {
  clocks_[queue] = {.own = {static_cast<std::uint32_t>(done_.size()), 0}};
  log_by_queue_.emplace_back();
  done_.push_back(0);
}

void Order::record(Name queue, Name event) { clocks_.emplace(event, clocks_.at(queue)); }

bool Order::tracing() const { return reliances_.size() < most_reliances; }

bool Order::is_done(const Pending& entry) const {
  return done_[entry.clock.own.queue] >= entry.clock.own.ops;
}

bool Order::precedes(const Pending& entry, const Clock& clock) const {
  return is_done(entry) || clock.ops_of(entry.clock.own.queue) >= entry.clock.own.ops;
}

std::span<const Order::Chain> Order::chains_of(StorageId storage) const {
  if (index_of(storage) >= chains_.size()) return {};
  return {chains_[index_of(storage)].data(), chains_[index_of(storage)].size()};
}

std::span<const Order::Chain> Order::chains_of(StorageId storage, Access::Kind kind) const {
  const std::span<const Chain> all = chains_of(storage);
  return {std::ranges::lower_bound(all, kind, {}, &Chain::kind),
          std::ranges::upper_bound(all, kind, {}, &Chain::kind)};
}

std::vector<const Pending*> Order::pending() const {
  std::vector<const Pending*> all;
  for (const Pending& entry : log_) {
    if (!is_done(entry)) all.push_back(&entry);
  }
  return all;
}

std::vector<const Pending*> Order::pending_users(StorageId storage) const {
  std::vector<const Pending*> users;
  for (const Chain& chain : chains_of(storage)) {
    for (auto at = chain.last; at >= 0 && !is_done(log_[at]); at = log_[at].previous) {
      users.push_back(&log_[at]);
    }
  }
  std::ranges::sort(users);
  return users;
}

bool Order::find_in_chains(const Clock& clock, const Region& region, Access::Kind kind,
                           Found& found) const {
  const std::span<const Chain> chains = chains_of(region.array->storage, kind);
  std::size_t scanned = chains.size();
  if (scanned > most_to_scan) return false;
  Found meeting;
  for (const Chain& chain : chains) {
    for (auto at = chain.last; at >= 0 && !precedes(log_[at], clock);) {
      if (++scanned > most_to_scan) return false;
      const bool meets = share_a_byte(log_[at].access.region, region);
      if (meets) meeting.push_back(&log_[at]);
      at = meets ? log_[at].previous : log_[at].previous_unlike;
    }
  }
  found.insert(found.end(), meeting.begin(), meeting.end());
  return true;
}

void Order::find_in_index(const Clock& clock, const Region& region, Access::Kind kind,
                          Found& found) const {
  const auto [entry, fresh] = indexes_.try_emplace({region.array->storage, kind}, region);
  RegionIndex& index = entry->second;
  if (fresh) {
    for (const Chain& chain : chains_of(region.array->storage, kind)) {
      for (auto at = chain.last; at >= 0 && !is_done(log_[at]); at = log_[at].previous_unlike)
        index.insert(log_[at].access.region, at);
    }
  }
  for (const std::int32_t last : index.near(region)) {
    ++effort_;
    if (is_done(log_[last])) index.erase(log_[last].access.region, last);
    if (precedes(log_[last], clock) || !share_a_byte(log_[last].access.region, region)) continue;
    for (auto at = last; at != log_[last].previous_unlike && !precedes(log_[at], clock);
         at = log_[at].previous)
      found.push_back(&log_[at]);
  }
}

Order::Found Order::conflicts(const Clock& clock, const Access& access) const {
  Found found;
  for (const Access::Kind kind : {Access::Kind::read, Access::Kind::write}) {
    if (may_meet(kind, access.kind) && !find_in_chains(clock, access.region, kind, found))
      find_in_index(clock, access.region, kind, found);
  }
  std::sort(found.begin(), found.end());
  return found;
}

std::span<const std::int32_t> Order::between(std::uint32_t after, Count until) const {
  if (after >= until.ops) return {};
  const auto past = [&](std::uint32_t ops) {
    return std::ranges::upper_bound(log_by_queue_[until.queue], ops, {},
                                    [&](std::int32_t at) { return log_[at].clock.own.ops; });
  };
  return {past(after), past(until.ops)};
}

// What the caller has waited for is left out, which keeps clocks short.
void Order::join(Clock& clock, const Clock& other) const {
  const auto ours = counts_of(clock), theirs = counts_of(other);
  boost::container::small_vector<Count, 16> both, latest;
  std::ranges::merge(ours, theirs, std::back_inserter(both), {}, &Count::queue, &Count::queue);
  for (const Count count : both) {
    if (count.queue == clock.own.queue || count.ops <= done_[count.queue]) continue;
    if (latest.empty() || latest.back().queue != count.queue) latest.push_back(count);
    latest.back().ops = std::max(latest.back().ops, count.ops);
  }
  effort_ += latest.size();
  clock.others = std::make_shared<const std::vector<Count>>(latest.begin(), latest.end());
}

void Order::advance(Clock& clock, const Clock& other, Reliance::Kind kind, StepIndex step) {
  if (tracing()) {
    for (const Count count : counts_of(other)) {
      for (const std::int32_t at :
           between(std::max(clock.ops_of(count.queue), done_[count.queue]), count))
        reliances_.push_back({kind, log_[at].step, step});
    }
  }
  join(clock, other);
}

void Order::wait(Name queue, Name event, StepIndex step) {
  advance(clocks_.at(queue), clocks_.at(event), Reliance::Kind::event, step);
}

void Order::sync(std::optional<Name> name, Reliance::Kind kind, StepIndex step) {
  if (idle()) return;
  const auto await = [&](Count count) {
    for (const std::int32_t at : between(done_[count.queue], count)) {
      --pending_count_;
      if (tracing()) reliances_.push_back({kind, log_[at].step, step});
    }
    done_[count.queue] = std::max(done_[count.queue], count.ops);
  };
  if (name) {
    std::ranges::for_each(counts_of(clocks_.at(*name)), await);
  } else {
    std::ranges::sort(queues_in_log_);
    for (const std::uint32_t queue : queues_in_log_)
      await(log_[log_by_queue_[queue].back()].clock.own);
  }
  if (!idle()) return;
  for (const Pending& entry : log_) chains_[index_of(entry.access.region.array->storage)].clear();
  for (const std::uint32_t queue : queues_in_log_) log_by_queue_[queue].clear();
  queues_in_log_.clear();
  indexes_.clear();
  log_.clear();
}

void Order::follow(Name queue, const Access& access, StepIndex step) {
  Clock& clock = clocks_.at(queue);
  for (const Pending* entry : conflicts(clock, access)) {
    advance(clock, entry->clock, Reliance::Kind::implicit, step);
  }
}

std::optional<StepIndex> Order::race(std::optional<Name> queue, const Accesses& accesses,
                                     const Access* followed) const {
  Clock clock = queue ? clocks_.at(*queue) : callers_clock();
  if (followed != nullptr) {
    for (const Pending* entry : conflicts(clock, *followed)) join(clock, entry->clock);
  }
  std::optional<StepIndex> first;
  for (const Access& access : accesses) {
    const Found found =
        conflicts(access.kind == Access::Kind::snapshot ? callers_clock() : clock, access);
    if (!found.empty()) first = std::min(first.value_or(UINT32_MAX), found.front()->step);
  }
  return first;
}

void Order::append(const Access& access, const Clock& clock, StepIndex step) {
  const StorageId storage = access.region.array->storage;
  const std::uint32_t queue = clock.own.queue;
  if (chains_.size() <= index_of(storage)) chains_.resize(index_of(storage) + 1);
  Chains& chains = chains_[index_of(storage)];
  const Chain wanted{access.kind, queue};
  auto chain = std::ranges::lower_bound(chains, wanted.key(), {}, &Chain::key);
  if (chain == chains.end() || chain->key() != wanted.key()) chain = chains.insert(chain, wanted);
  const std::int32_t previous = std::exchange(chain->last, static_cast<std::int32_t>(log_.size()));
  const bool repeats = previous >= 0 && log_[previous].access.region == access.region;
  log_.push_back(
      {access, step, clock, previous, repeats ? log_[previous].previous_unlike : previous});
  if (log_by_queue_[queue].empty()) queues_in_log_.push_back(queue);
  log_by_queue_[queue].push_back(chain->last);
  ++pending_count_;
  if (const auto index = indexes_.find({storage, access.kind}); index != indexes_.end()) {
    if (repeats) index->second.erase(access.region, previous);
    index->second.insert(access.region, chain->last);
  }
}

// On the accesses of its own queue, if it has one, and on snapshots.
void Order::rely_on_earlier(const Access& access, const Clock* clock, StepIndex step) {
  const auto rely_on = [&](const Chain& chain, Reliance::Kind kind) {
    if (!may_meet(chain.kind, access.kind)) return;
    for (auto at = chain.last; at >= 0 && !is_done(log_[at]); at = log_[at].previous) {
      if (share_a_byte(log_[at].access.region, access.region))
        reliances_.push_back({kind, log_[at].step, step});
      if (pending_count_ > most_pending_to_trace) break;
    }
  };
  const StorageId storage = access.region.array->storage;
  for (const Access::Kind kind : {Access::Kind::read, Access::Kind::write}) {
    if (clock == nullptr) break;
    const std::span<const Chain> chains = chains_of(storage, kind);
    const auto own = std::ranges::lower_bound(chains, clock->own.queue, {}, &Chain::queue);
    if (own != chains.end() && own->queue == clock->own.queue)
      rely_on(*own, Reliance::Kind::queue_order);
  }
  if (access.kind != Access::Kind::write) return;
  for (const Chain& chain : chains_of(storage, Access::Kind::snapshot))
    rely_on(chain, Reliance::Kind::host_returned);
}

void Order::issue(std::optional<Name> queue, const Accesses& accesses, StepIndex step) {
  Clock* clock = queue ? &clocks_.at(*queue) : nullptr;
  for (const Access& access : accesses) {
    if (tracing()) rely_on_earlier(access, clock, step);
  }
  if (clock == nullptr) return;
  ++clock->own.ops;
  for (const Access& access : accesses) append(access, *clock, step);
}

void Order::drop(StorageId storage, Reliance::Kind kind, StepIndex step) {
  if (!tracing()) return;
  for (const Pending* user : pending_users(storage)) {
    const bool snapshot = user->access.kind == Access::Kind::snapshot;
    reliances_.push_back({snapshot ? Reliance::Kind::host_returned : kind, user->step, step});
  }
}

}  // namespace memspace::reference
