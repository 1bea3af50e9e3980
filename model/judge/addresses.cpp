// The part of the judge that checks that new storage overlaps no other, and is aligned.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "model/judge/judge.h"

namespace memspace::judging {
namespace {

// Whether an array reaches `byte` only because of its tiles. If another one starts there, they were
// likely reported and not allocated.
bool only_pads_at(const Shape& shape, std::uint64_t byte) {
  return has(reference::traits_of(shape), Feature::tiles) &&
         std::cmp_less(byte, byte_size(shape)) &&
         std::cmp_greater_equal(byte, byte_size({shape.type, shape.dims}));
}

}  // namespace

bool Judge::comparable(SpaceId a, SpaceId b) const {
  const Capabilities& capabilities = machine_.capabilities();
  return has_one_address_space(capabilities) || capabilities.can_share(a, b) ||
         capabilities.can_share(b, a);
}

// False only if check_fresh_address would find nothing. It spares a long program a look at every
// array: the storages of one size that could reach `first` are neighbours in the index.
bool Judge::may_overlap_live_storage(const Plan& plan, SpaceId space, std::uint64_t first,
                                     std::uint64_t size) {
  constexpr std::size_t few_arrays = 32;
  if (ledger().live_count() <= few_arrays) return true;
  for (; storages_indexed_ < ledger().storages().size(); ++storages_indexed_) {
    const auto id = static_cast<reference::StorageId>(storages_indexed_);
    const reference::Storage& storage = ledger().storage(id);
    const int digits = (std::bit_width(static_cast<std::uint64_t>(storage.bytes)) + 3) / 4;
    if (storage.address && storage.bytes > 0) by_address_.emplace(digits, *storage.address, id);
  }
  for (auto at = by_address_.begin(); at != by_address_.end();) {
    const int digits = std::get<0>(*at);
    at = by_address_.lower_bound(
        {digits, first - std::min(first, UINT64_MAX >> (64 - 4 * digits)), {}});
    while (at != by_address_.end() &&
           *at < std::tuple{digits, first + size, reference::StorageId{}}) {
      const reference::StorageId id = std::get<2>(*at);
      const reference::Storage& storage = ledger().storage(id);
      const bool gone = storage.users == 0 || !storage.address || quarantined_.contains(id);
      const bool held = lifetimes_known_ || !storage.last_drop ||
                        (plan.source() && lies_in(*plan.source().array, id));
      if (!gone && held && first < *storage.address + storage.bytes &&
          (storage.lent || comparable(space, storage.space))) {
        return true;
      }
      at = gone ? by_address_.erase(at) : std::next(at);
    }
    at = by_address_.lower_bound({digits + 1, 0, {}});
  }
  return false;
}

bool Judge::check_fresh_address(const Plan& plan, const Description& got) {
  const std::uint64_t size = byte_size(got.shape);
  if (!got.address || size == 0) return true;
  const std::uint64_t first = *got.address + lowest_offset(got.shape) * byte_width(got.shape.type);
  boost::container::small_vector<const Entry*, 32> others;
  if (may_overlap_live_storage(plan, got.space, first, size)) {
    others.assign(ledger().live().begin(), ledger().live().end());
    others.insert(others.end(), ledger().live_shards().begin(), ledger().live_shards().end());
  }
  for (const Entry* other : others) {
    if (!other->uses_storage() || (plan.in_place && other == plan.dropped)) continue;
    const reference::Storage& storage = ledger().storage(other->storage);
    if (!storage.address || first >= *storage.address + storage.bytes ||
        *storage.address >= first + size || !comparable(got.space, other->space) ||
        quarantined_.contains(other->storage)) {
      continue;
    }
    const bool own_source = plan.source() && lies_in(*plan.source().array, other->storage);
    // A name that was only assumed to share this storage may not be holding it.
    if (!own_source && !lifetimes_known_ && storage.last_drop) continue;
    const Blame sharing{Aspect::sharing, step_};
    Blame neighbour = sharing;
    if (only_pads_at(other->shape, first - *storage.address)) {
      neighbour = {Aspect::layout, storage.made_at};
    } else if (only_pads_at(got.shape, *storage.address - first)) {
      neighbour = {Aspect::layout, step_};
    }
    Claim apart = claim_of_result("distinct");
    apart.other = label(other->name);
    if (other->shard_on) apart.other_device = topology().device(*other->shard_on).name;
    fail(own_source ? sharing : history_.for_early_release(other->storage).value_or(neighbour),
         fmt::format("expected new storage, got an address at byte {} of {}'s",
                     static_cast<std::int64_t>(first - *storage.address), title(*other))) = apart;
    quarantine(other->storage);
    return false;
  }
  const Space& space = topology().space(got.space);
  if (!history_[step_].makes_host_array() && first % space.alignment != 0) {
    Claim aligned = claim_of_result("aligned");
    aligned.offset = static_cast<std::int64_t>(space.alignment);
    fail({Aspect::space, step_},
         fmt::format("expected a multiple of {} bytes, the alignment of '{}', got {} past one",
                     space.alignment, space.name, first % space.alignment)) = aligned;
    return false;
  }
  return true;
}

}  // namespace memspace::judging
