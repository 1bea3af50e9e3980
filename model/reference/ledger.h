// Placement and lifetime: what each name stands for, and what keeps each block alive. It holds no
// contents.
#pragma once

#include <memspace/capabilities.h>
#include <memspace/op.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

namespace memspace::reference {

using StepIndex = std::uint32_t;
enum class StorageId : std::uint32_t {};
enum class HoldId : std::uint32_t {};

// A run of bytes. Arrays of different storages never share one.
struct Storage {
  std::int64_t bytes = 0;
  SpaceId space{};
  StepIndex made_at = 0;
  std::optional<std::uint64_t> address;  // of its first byte, as the backend reported
  std::uint32_t skew = 0;                // of its first byte from an aligned address
  int names = 0;                         // that are alive
  int users = 0;                         // those of the names that are not empty
  bool lent = false;                     // put, wrap, export or import has shared it
  // The backend did not say whether it shared or copied, so a write has no one right outcome.
  bool frozen = false;
  // One of its names was moved or resized, and the backend does not say where that left the others.
  bool adrift = false;
  bool in_shards = false;              // it is, or has been, under a sharded array
  std::optional<StepIndex> last_drop;  // of one of its names
};

// Something that ends when the last reference to it goes: an allocation, or a loan of memory whose
// release the backend reports.
struct Hold {
  int references = 0;  // live names, and holds that have this one as parent
  int users = 0;       // those of the references that lead to elements; the others need not hold it
  std::optional<HoldId> parent;
  std::optional<Name> reported_as;  // for a host array, wrap or descriptor
  std::optional<Name> owner;        // for a wrap
  SpaceId space{};
  std::uint64_t charge = 0;  // bytes of `space`
  StepIndex ended_at = 0;
};

enum class Role : std::uint8_t { host, buffer, descriptor, queue, event };

struct Entry;

struct Shard {
  DeviceId device{};
  Window window;  // in the whole array
  const Entry* buffer = nullptr;
  bool is_new = false;  // its storage got its values from the op that made the array
};

struct Shards {
  std::shared_ptr<const Sharding> sharding;
  std::vector<Shard> all;  // in the order of its devices
};

// What a name stands for. Only `alive`, `died_at` and `wraps` change after it is bound.
struct Entry {
  Name name{};
  Role role = Role::buffer;
  bool alive = true;
  StepIndex made_at = 0, died_at = 0;

  // For arrays and descriptors.
  Shape shape;
  SpaceId space{};
  StorageId storage{};
  std::int64_t offset = 0;  // in bytes, of the element whose indices are all zero
  HoldId hold{};
  int wraps = 0;    // of its memory, that have not ended
  Features traits;  // of its shape, alignment and size

  // A sharded array has a storage that holds no contents and costs nothing. Each shard has an entry
  // of its own, under the array's name.
  std::shared_ptr<const Shards> shards{};
  std::optional<DeviceId> shard_on{};

  bool is_array() const { return role == Role::host || role == Role::buffer; }
  bool has_storage() const { return is_array() || role == Role::descriptor; }
  // An empty array has no elements to keep, so it may hold its storage or not.
  bool uses_storage() const { return has_storage() && !traits[index_of(Feature::empty)]; }
};

// Calls `visit` with each shard of a sharded array, or with any other entry itself.
template <typename Visit>
void for_each_buffer(const Entry& entry, Visit visit) {
  if (!entry.shards) return visit(entry);
  for (const Shard& shard : entry.shards->all) visit(*shard.buffer);
}

inline bool lies_in(const Entry& array, StorageId storage) {
  bool found = false;
  for_each_buffer(array, [&](const Entry& buffer) { found |= buffer.storage == storage; });
  return found;
}

class Ledger {
 public:
  explicit Ledger(std::size_t space_count) : usage_(space_count), least_usage_(space_count) {}
  void clear();

  // Null if never bound. Entries stay, at the same address, until clear().
  const Entry* find(Name name) const;
  const std::vector<const Entry*>& live() const;  // oldest first
  std::size_t live_count() const { return live_.size() - dropped_ + live_shards_.size(); }
  const std::vector<const Entry*>& live_shards() const { return live_shards_; }  // not in live()
  const Storage& storage(StorageId id) const { return storages_[index_of(id)]; }
  Storage& storage(StorageId id) { return storages_[index_of(id)]; }
  const std::vector<Storage>& storages() const { return storages_; }
  const Hold& hold(HoldId id) const { return holds_[index_of(id)]; }
  const std::vector<Hold>& holds() const { return holds_; }
  // The bytes charged to each space.
  const std::vector<std::uint64_t>& usage() const { return usage_; }
  // Likewise, without the blocks that only empty arrays hold.
  const std::vector<std::uint64_t>& least_usage() const { return least_usage_; }

  StorageId add(const Storage& storage);
  HoldId add(const Hold& hold);
  const Entry& bind(Entry entry);
  void drop(Name name, StepIndex step);
  // Lets a name that has been dropped be bound again. Its old entry stays at its address.
  void retire(Name name) { retired_.push_back(entries_.extract(name)); }

  // The holds that have ended, in that order.
  const std::vector<HoldId>& ended() const { return ended_; }

 private:
  void count_user(const Entry& entry, int change);
  void take_up(const Entry& entry);
  void give_up(Entry& entry, StepIndex step);
  void let_go(HoldId id, StepIndex step);

  std::unordered_map<Name, Entry> entries_;
  std::vector<decltype(entries_)::node_type> retired_;
  // With `dropped_` dead ones, until live() is next called: erasing each would take linear time.
  mutable std::vector<const Entry*> live_;
  mutable std::size_t dropped_ = 0;
  std::deque<Entry> shards_;
  std::vector<const Entry*> live_shards_;
  std::vector<Storage> storages_;
  std::vector<Hold> holds_;
  std::vector<HoldId> ended_;
  std::vector<std::uint64_t> usage_, least_usage_;
};

}  // namespace memspace::reference
