#include "model/judge/situations.h"

#include <algorithm>

#include "model/ops/spec.h"

namespace memspace::judging {
namespace {

// A step's 16 bits, from the lowest: 5 for its op, 3 for its mode or kind of view, 2 for its side,
// and these.
constexpr unsigned manner_shift = 5, side_shift = 8;
constexpr unsigned by_later_name = 1 << 10, was_refused = 1 << 11, was_last_free = 1 << 12,
                   is_a_step = 1 << 13;
static_assert(op_kind_count <= 1 << manner_shift);

constexpr std::size_t freed_blocks_kept = 8;

unsigned manner_of(const Plan& plan) {
  if (plan.mode) return index_of(*plan.mode);
  if (plan.action != Action::view) return 0;
  unsigned manner = 1;
  using enum Feature;
  for (const Feature kind : {select, transpose, reshape, broadcast, retype, bitcast}) {
    if (has(plan.features, kind)) return manner;
    ++manner;
  }
  return 0;
}

}  // namespace

void SituationCounter::reset(Coverage* coverage, std::size_t steps) {
  coverage_ = coverage;
  trails_.clear();
  holders_.assign(steps, Holder::first);
  freed_.clear();
  stretch_ = 1;
  stalled_queues_.clear();
}

void SituationCounter::follow_queues(const Op& op, const Plan& plan) {
  if (plan.busy_seconds > 0) stalled_queues_.push_back(*op.queue);
  if ((plan.wait && !plan.wait->queue) || plan.action == Action::show_usage) {
    stalled_queues_.clear();
    ++stretch_;
  }
}

// An allocator is likely to hand out the same block, with whatever it remembers of it.
void SituationCounter::inherit_from_freed_block(const Entry& result) {
  const reference::Storage& made = ledger_.storage(result.storage);
  for (std::size_t i = freed_.size(); i-- > 0;) {
    const reference::Storage& old = ledger_.storage(freed_[i]);
    if (old.bytes != made.bytes || old.space != made.space) continue;
    trail_of(result) = trails_[index_of(freed_[i])];
    freed_.erase(freed_.begin() + static_cast<std::ptrdiff_t>(i));
    return;
  }
}

bool SituationCounter::take_up(const Plan& plan, const Entry& result, const Entry* source) {
  const bool is_new = ledger_.storage(result.storage).made_at == result.made_at;
  const Holder holder = is_new                          ? Holder::first
                        : plan.action == Action::view   ? Holder::view
                        : plan.action == Action::borrow ? Holder::wrap
                        : plan.action == Action::lend   ? Holder::descriptor
                                                        : Holder::alias;
  // What a donation, a move or a resize makes is its source, carried on.
  const bool succeeds = is_new && source != nullptr && source == plan.dropped && source->is_array();
  if (succeeds) {
    trail_of(result) = {trail_of(*source).steps, {}, trail_of(*source).stalled_in};
  } else if (is_new) {
    inherit_from_freed_block(result);
  }
  holders_[result.made_at] = holder;
  ++trail_of(result).holders[index_of(holder)];
  return is_new;
}

void SituationCounter::extend(const Entry& entry, Side side, unsigned step, bool behind_a_stall) {
  if (!entry.has_storage()) return;
  Trail& trail = trail_of(entry);
  if (behind_a_stall) trail.stalled_in = stretch_;
  if (holders_[entry.made_at] != Holder::first) step |= by_later_name;
  trail.steps = trail.steps << 16 | step | index_of(side) << side_shift;

  std::uint64_t held_by = 0;
  for (const int count : trail.holders) held_by = held_by << 1 | (count > 0 ? 1 : 0);
  // Into bits that no step uses.
  held_by = (held_by & 3) << 14 | (held_by >> 2 & 3) << 30 | (held_by >> 4) << 46;
  const auto count = [&](Situation situation, int length) {
    const std::uint64_t chain = trail.steps & UINT64_MAX >> (64 - 16 * length);
    if (chain >> 16 * (length - 1) != 0)
      coverage_->situations[index_of(situation)].add(chain | held_by);
  };
  count(Situation::two_steps, 2);
  count(Situation::three_steps, 3);
  count(Situation::four_steps, 4);
  const std::uint64_t two_before = trail.steps >> 16 | trail.steps >> 32;
  if (trail.stalled_in == stretch_) count(Situation::behind_a_stall, 3);
  if ((two_before & was_refused) != 0) count(Situation::after_a_refusal, 3);
  if ((two_before & was_last_free) != 0) count(Situation::after_the_last_free, 3);
}

void SituationCounter::follow(const Op& op, const Plan& plan, const History::Record& record) {
  if (coverage_ == nullptr) return;
  trails_.resize(ledger_.storages().size());
  unsigned step = is_a_step | index_of(op.kind()) | manner_of(plan) << manner_shift;
  if (record.refused) {
    // The plan of an invalid request may lack its operands.
    Side side = Side::source;
    for_each_operand(op, [&](Name name) {
      extend(*ledger_.find(name), std::exchange(side, Side::target), step | was_refused, false);
    });
    return;
  }
  follow_queues(op, plan);
  const bool stalled = op.queue && std::ranges::count(stalled_queues_, *op.queue) > 0;
  const Entry *source = plan.source().array, *made = record.result;
  const bool is_new = made != nullptr && made->has_storage() && take_up(plan, *made, source);
  if (is_new) extend(*made, Side::result, step, stalled);
  for (const Entry* held : plan.held) extend(*held, Side::source, step, stalled);
  if (plan.sources.size() > 1)
    extend(*plan.sources.back().array, Side::other_source, step, stalled);

  const Entry* dropped = plan.dropped;
  if (dropped != nullptr && dropped->has_storage() && !dropped->alive) {
    --trail_of(*dropped).holders[index_of(holders_[dropped->made_at])];
    if (ledger_.storage(dropped->storage).names == 0) {
      step |= was_last_free;
      if (freed_.size() == freed_blocks_kept) freed_.erase(freed_.begin());
      freed_.push_back(dropped->storage);
    }
    source = dropped;
  }
  if (source != nullptr) extend(*source, Side::source, step, stalled);
  if (plan.target()) extend(*plan.target().array, Side::target, step, stalled);
}

}  // namespace memspace::judging
