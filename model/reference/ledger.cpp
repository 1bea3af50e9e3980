#include "model/reference/ledger.h"

#include <algorithm>
#include <utility>

namespace memspace::reference {

void Ledger::clear() {
  entries_.clear();
  retired_.clear();
  live_.clear();
  shards_.clear();
  live_shards_.clear();
  dropped_ = 0;
  storages_.clear();
  holds_.clear();
  ended_.clear();
  std::fill(usage_.begin(), usage_.end(), 0);
  std::fill(least_usage_.begin(), least_usage_.end(), 0);
}

const Entry* Ledger::find(Name name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : &found->second;
}

const std::vector<const Entry*>& Ledger::live() const {
  if (std::exchange(dropped_, 0) > 0)
    std::erase_if(live_, [](const Entry* e) { return !e->alive; });
  return live_;
}

StorageId Ledger::add(const Storage& storage) {
  storages_.push_back(storage);
  return static_cast<StorageId>(storages_.size() - 1);
}

HoldId Ledger::add(const Hold& hold) {
  if (hold.parent) ++holds_[index_of(*hold.parent)].references;
  if (hold.owner) ++entries_.at(*hold.owner).wraps;
  usage_[index_of(hold.space)] += hold.charge;
  holds_.push_back(hold);
  return static_cast<HoldId>(holds_.size() - 1);
}

void Ledger::take_up(const Entry& entry) {
  ++storage(entry.storage).names;
  ++holds_[index_of(entry.hold)].references;
  count_user(entry, 1);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it is moved.
const Entry& Ledger::bind(Entry entry) {
  if (entry.has_storage()) take_up(entry);
  if (entry.shard_on) {
    storage(entry.storage).in_shards = true;
    return *live_shards_.emplace_back(&shards_.emplace_back(std::move(entry)));
  }
  const Name name = entry.name;
  const Entry& bound = entries_.try_emplace(name, std::move(entry)).first->second;
  live_.push_back(&bound);
  return bound;
}

void Ledger::give_up(Entry& entry, StepIndex step) {
  entry.alive = false;
  entry.died_at = step;
  if (!entry.has_storage()) return;
  --storage(entry.storage).names;
  storage(entry.storage).last_drop = step;
  count_user(entry, -1);
  let_go(entry.hold, step);
}

void Ledger::drop(Name name, StepIndex step) {
  Entry& entry = entries_.at(name);
  ++dropped_;
  give_up(entry, step);
  if (!entry.shards) return;
  for (const Shard& shard : entry.shards->all) give_up(const_cast<Entry&>(*shard.buffer), step);
  std::erase_if(live_shards_, [](const Entry* shard) { return !shard->alive; });
}

void Ledger::count_user(const Entry& entry, int change) {
  if (!entry.uses_storage()) return;
  storage(entry.storage).users += change;
  for (std::optional<HoldId> next = entry.hold; next;) {
    Hold& hold = holds_[index_of(*next)];
    hold.users += change;
    if (hold.users != (change > 0 ? 1 : 0)) return;
    least_usage_[index_of(hold.space)] += change * hold.charge;
    next = hold.parent;
  }
}

void Ledger::let_go(HoldId id, StepIndex step) {
  for (std::optional<HoldId> next = id; next;) {
    Hold& hold = holds_[index_of(*next)];
    if (--hold.references > 0) return;
    hold.ended_at = step;
    if (hold.owner) --entries_.at(*hold.owner).wraps;
    usage_[index_of(hold.space)] -= hold.charge;
    ended_.push_back(*next);
    next = hold.parent;
  }
}

}  // namespace memspace::reference
