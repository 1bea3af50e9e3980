#include "model/reference/order.h"

#include <algorithm>
#include <utility>

namespace memspace::reference {
namespace {

using Clock = Order::Clock;
using Pending = Order::Pending;

// Reliances serve to trace a failure in a short program. With more than this many accesses
// pending, an op is compared with the latest ones alone.
constexpr std::size_t most_pending_to_trace = 256;

bool covers(const Clock& clock, const Pending& pending) {
  return pending.queue < clock.size() && clock[pending.queue] >= pending.clock[pending.queue];
}

void join(Clock& clock, const Clock& other) {
  if (clock.size() < other.size()) clock.resize(other.size());
  for (std::size_t i = 0; i < other.size(); ++i) clock[i] = std::max(clock[i], other[i]);
}

// Two accesses meet when they share a byte and at least one of them writes.
bool may_meet(Access::Kind a, Access::Kind b) {
  using enum Access::Kind;
  return a != hold && b != hold && (a == write || b == write);
}

}  // namespace

void Order::clear() {
  timelines_.clear();
  log_.clear();
  log_by_queue_.clear();
  chains_.clear();
  done_.clear();
  pending_count_ = 0;
  reliances_.clear();
}

void Order::add_queue(Name queue) {
  log_by_queue_.emplace_back();
  timelines_[queue] = {log_by_queue_.size() - 1, Clock(log_by_queue_.size(), 0)};
}

void Order::record(Name queue, Name event) { timelines_.emplace(event, timelines_.at(queue)); }

const Order::Chains& Order::chains_of(StorageId storage) const {
  static const Chains none;
  return index_of(storage) < chains_.size() ? chains_[index_of(storage)] : none;
}

std::vector<const Pending*> Order::pending() const {
  std::vector<const Pending*> all;
  for (const Pending& entry : log_) {
    if (!covers(done_, entry)) all.push_back(&entry);
  }
  return all;
}

std::vector<const Pending*> Order::pending_users(StorageId storage) const {
  std::vector<const Pending*> users;
  for (const Chain& chain : chains_of(storage)) {
    for (auto at = chain.last; at >= 0 && !covers(done_, log_[at]); at = log_[at].previous) {
      users.push_back(&log_[at]);
    }
  }
  std::ranges::sort(users);
  return users;
}

Order::Found Order::conflicts(const Clock& clock, const Access& access) const {
  Found found;
  for (const Chain& chain : chains_of(access.region.array->storage)) {
    if (chain.kind == Access::Kind::snapshot || !may_meet(chain.kind, access.kind)) continue;
    for (auto at = chain.last; at >= 0 && !covers(clock, log_[at]) && !covers(done_, log_[at]);) {
      const bool meets = share_a_byte(log_[at].access.region, access.region);
      if (meets) found.push_back(&log_[at]);
      at = meets ? log_[at].previous : log_[at].previous_unlike;
    }
  }
  std::sort(found.begin(), found.end());
  return found;
}

Order::Found Order::between(const Clock& earlier, const Clock& later) const {
  Found found;
  for (const std::vector<std::int32_t>& entries : log_by_queue_) {
    auto at = std::ranges::partition_point(
        entries, [&](auto i) { return covers(earlier, log_[i]) || covers(done_, log_[i]); });
    for (; at != entries.end() && covers(later, log_[*at]); ++at) found.push_back(&log_[*at]);
  }
  return found;
}

void Order::advance(Clock& clock, const Clock& other, Reliance::Kind kind, StepIndex step) {
  for (const Pending* entry : between(clock, other))
    reliances_.push_back({kind, entry->step, step});
  join(clock, other);
}

void Order::wait(Name queue, Name event, StepIndex step) {
  advance(timelines_.at(queue).clock, timelines_.at(event).clock, Reliance::Kind::event, step);
}

void Order::sync(std::optional<Name> name, Reliance::Kind kind, StepIndex step) {
  if (idle()) return;
  Clock awaited = name ? timelines_.at(*name).clock : Clock(log_by_queue_.size(), 0);
  for (std::size_t queue = 0; !name && queue < awaited.size(); ++queue) {
    if (!log_by_queue_[queue].empty())
      awaited[queue] = log_[log_by_queue_[queue].back()].clock[queue];
  }
  const std::size_t reliances_before = reliances_.size();
  advance(done_, awaited, kind, step);
  pending_count_ -= reliances_.size() - reliances_before;
  if (!idle()) return;
  for (const Pending& entry : log_) {
    chains_[index_of(entry.access.region.array->storage)].clear();
    log_by_queue_[entry.queue].clear();
  }
  log_.clear();
}

void Order::follow(Name queue, const Access& access, StepIndex step) {
  Clock& clock = timelines_.at(queue).clock;
  for (const Pending* entry : conflicts(clock, access)) {
    advance(clock, entry->clock, Reliance::Kind::implicit, step);
  }
}

std::optional<StepIndex> Order::race(std::optional<Name> queue, const Accesses& accesses,
                                     const Access* followed) const {
  Clock clock = queue ? timelines_.at(*queue).clock : Clock{};
  if (followed != nullptr) {
    for (const Pending* entry : conflicts(clock, *followed)) join(clock, entry->clock);
  }
  std::optional<StepIndex> first;
  for (const Access& access : accesses) {
    const Found found = conflicts(access.kind == Access::Kind::snapshot ? Clock{} : clock, access);
    if (!found.empty()) first = std::min(first.value_or(UINT32_MAX), found.front()->step);
  }
  return first;
}

void Order::append(const Access& access, const Timeline& timeline, StepIndex step) {
  const std::size_t storage = index_of(access.region.array->storage);
  if (chains_.size() <= storage) chains_.resize(storage + 1);
  Chains& chains = chains_[storage];
  auto chain = std::find_if(chains.begin(), chains.end(), [&](const Chain& other) {
    return other.queue == timeline.queue && other.kind == access.kind;
  });
  if (chain == chains.end()) chain = chains.insert(chain, {timeline.queue, access.kind});
  const std::int32_t previous = std::exchange(chain->last, static_cast<std::int32_t>(log_.size()));
  const bool repeats = previous >= 0 && log_[previous].access.region == access.region;
  log_.push_back({access, step, timeline.queue, timeline.clock, previous,
                  repeats ? log_[previous].previous_unlike : previous});
  log_by_queue_[timeline.queue].push_back(chain->last);
  ++pending_count_;
}

void Order::issue(std::optional<Name> queue, const Accesses& accesses, StepIndex step) {
  Timeline* timeline = queue ? &timelines_.at(*queue) : nullptr;
  for (const Access& access : accesses) {
    for (const Chain& chain : chains_of(access.region.array->storage)) {
      const bool snapshot = chain.kind == Access::Kind::snapshot;
      const bool own_queue = timeline != nullptr && chain.queue == timeline->queue;
      if (!(snapshot || own_queue) || !may_meet(chain.kind, access.kind)) continue;
      const auto kind = snapshot ? Reliance::Kind::host_returned : Reliance::Kind::queue_order;
      for (auto at = chain.last; at >= 0 && !covers(done_, log_[at]); at = log_[at].previous) {
        if (share_a_byte(log_[at].access.region, access.region)) {
          reliances_.push_back({kind, log_[at].step, step});
        }
        if (pending_count_ > most_pending_to_trace) break;
      }
    }
  }
  if (timeline == nullptr) return;
  ++timeline->clock[timeline->queue];
  for (const Access& access : accesses) append(access, *timeline, step);
}

void Order::drop(StorageId storage, Reliance::Kind kind, StepIndex step) {
  for (const Pending* user : pending_users(storage)) {
    const bool snapshot = user->access.kind == Access::Kind::snapshot;
    reliances_.push_back({snapshot ? Reliance::Kind::host_returned : kind, user->step, step});
  }
}

}  // namespace memspace::reference
