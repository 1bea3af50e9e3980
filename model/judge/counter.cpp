#include "model/judge/counter.h"

#include <bit>

namespace memspace::judging {
namespace {

using reference::Region;

// Each op is compared with them all. Those beyond it go uncounted.
constexpr std::size_t most_awaited = 64;

template <typename Bits, typename Counts>
void add_to(Counts& counts, const Bits& bits) {
  for (auto left = bits.to_ullong(); left != 0; left &= left - 1) ++counts[std::countr_zero(left)];
}

std::int64_t bytes_of(const Region& region) {
  return region.count() * byte_width(region.array->shape.type);
}

const Entry* written_by(const History::Record& record) {
  if (record.target) return record.target.array;
  const bool copied = record.source != nullptr && record.result != nullptr &&
                      record.result->storage != record.source->storage;
  return copied ? record.result : nullptr;
}

// Whether one writes storage that the other uses.
bool meet(const History::Record& a, const History::Record& b) {
  const auto share = [](const Entry* x, const Entry* y) {
    return x != nullptr && y != nullptr && x->storage == y->storage;
  };
  return share(written_by(a), b.source) || share(a.source, written_by(b)) ||
         share(written_by(a), written_by(b));
}

}  // namespace

void Counter::reset(Coverage* coverage) {
  coverage_ = coverage;
  waiting_.clear();
  waiting_for_usage_.reset();
  reliances_seen_ = 0;
  awaited_.clear();
}

// What is done to host arrays alone is NumPy's work, or ours.
Rules Counter::held(Aspect aspect, StepIndex step) const {
  return coverage_ != nullptr && !history_[step].host_only ? rules_held(aspect, history_[step])
                                                           : Rules{};
}

void Counter::count(const Rules& rules) {
  if (rules.any()) add_to(coverage_->rules, rules);
}

bool Counter::is_whole(const Region& region) const {
  const reference::Storage& storage = machine_.ledger().storage(region.array->storage);
  if (!region.window && storage.made_at == region.array->made_at) return true;
  return bytes_of(region) == storage.bytes && !has(region.array->traits, Feature::zero_strides);
}

bool Counter::sees_last_write(const Region& region) {
  const Waiting& waiting = waiting_on(*region.array);
  return waiting.whole || (!region.window && region.array == waiting.written) || is_whole(region);
}

Rules Counter::held_by_view(const Entry& array) const {
  const Action maker = history_[array.made_at].action;
  return maker == Action::view || maker == Action::borrow ? held(Aspect::values, array.made_at)
                                                          : Rules{};
}

void Counter::refused(StepIndex step, const Plan& plan) {
  if (coverage_ == nullptr) return;
  const Rules clean = held(Aspect::cleanup, step);
  for (const Entry* operand :
       {plan.source().array, plan.sources.size() > 1 ? plan.sources.back().array : nullptr,
        plan.target().array}) {
    if (operand != nullptr && operand->role != Role::host) waiting_on(*operand).any |= clean;
  }
  if (history_[step].makes_buffer && !plan.objection) waiting_for_usage_ |= clean;
}

void Counter::made(StepIndex step) {
  const History::Record& record = history_[step];
  const Entry& result = *record.result;
  Waiting& waiting = waiting_on(result);
  ++waiting.buffers;
  waiting.had_buffer |= !machine_.ledger().storage(result.storage).frozen;
  coverage_->shown |= record.shown;
  coverage_->omitted |= ~record.shown;
  if (record.mode != Mode::copy || record.sharing_shown) return;
  Facts once_written = record;
  once_written.sharing_shown = has_elements(record);
  Waiting& source = waiting_on(*record.source);
  source.independence = waiting.independence = rules_held(Aspect::sharing, once_written);
  source.twin = result.storage;
  waiting.twin = record.source->storage;
}

void Counter::wrote(StepIndex step, const Plan& plan, const Region& region, bool has_data) {
  const History::Record& record = history_[step];
  const bool whole = is_whole(region);
  const auto as_made = [&](const Region& part) {
    return !part.window &&
           machine_.ledger().storage(part.array->storage).made_at == part.array->made_at;
  };
  const bool plain_copy =
      record.action == Action::transfer && as_made(region) && as_made(plan.source());
  const StepIndex origin = plain_copy ? waiting_on(*record.source).origin : step;
  // A write of the values that are there already could be lost, and nothing would show it.
  const bool changes =
      std::exchange(waiting_on(*region.array).origin, origin) != origin || !plan.target();
  Rules values, any;
  Transfers transfers;
  if (plan.reads) {
    const Waiting& source = waiting_on(*record.source);
    has_data = source.defined && has_elements(record);
    any = source.any;
    if (sees_last_write(plan.source()))
      std::tie(values, transfers) = std::tie(source.values, source.transfers);
    if (has_data) values |= held_by_view(*record.source);
  }
  if (has_data && changes) values |= held(Aspect::values, step);
  if (has_data && changes && record.action == Action::transfer && !record.host_only) {
    const SpaceKind to = machine_.topology().space(region.array->space).kind;
    transfers.set(index_of(record.from->kind) * Coverage::space_kinds + index_of(to));
  }

  Waiting& waiting = waiting_on(*region.array);
  waiting.written = region.array;
  waiting.bytes_written = whole ? 0 : bytes_of(region);
  waiting.whole = whole;
  waiting.values = values;
  waiting.transfers = transfers;
  waiting.bounds = whole || !has_data ? Rules{} : held(Aspect::bounds, step);
  waiting.any = whole ? any : waiting.any | any;
  waiting.defined = has_data || (waiting.defined && !whole);
  if (plan.target() && whole && has_data && changes && waiting.twin) {
    waiting_[index_of(*waiting.twin)].any |= waiting.independence;
  }
}

// A lost order shows in what the later op wrote if it used what the earlier one wrote, and
// otherwise in that itself.
void Counter::relied(const reference::Reliance& reliance) {
  const History::Record& late = history_[reliance.late];
  const History::Record& at = history_[reliance.at];
  const Entry* shows = written_by(late);
  if (late.host_only || shows == nullptr || !has_elements(late)) return;
  if (at.source != nullptr && at.source->storage == shows->storage && written_by(at) != nullptr) {
    shows = written_by(at);
  }
  waiting_on(*shows).any |= rules_held(aspect_of(reliance.kind));
}

// A wait that is ignored shows only once its queue goes on to meet the op that it waited for, or
// is itself waited for.
void Counter::follow_order(StepIndex step, const Op& op, const Plan& plan) {
  using Kind = reference::Reliance::Kind;
  const std::optional<Name> synced = plan.wait && !op.queue ? plan.wait->awaited : std::nullopt;
  std::erase_if(awaited_, [&](const Awaited& awaited) {
    const bool shows = awaited.by == synced ||
                       (awaited.by == op.queue && meet(history_[awaited.late], history_[step]));
    if (shows) relied({Kind::event, awaited.late, step});
    return shows;
  });
  const auto& reliances = machine_.order().reliances();
  for (; reliances_seen_ < reliances.size(); ++reliances_seen_) {
    const reference::Reliance& reliance = reliances[reliances_seen_];
    if (plan.wait && plan.wait->queue) {
      if (awaited_.size() < most_awaited) awaited_.push_back({reliance.late, *plan.wait->queue});
      continue;
    }
    relied(reliance);
    if (!op.queue && (reliance.kind == Kind::queue_order || reliance.kind == Kind::event))
      std::erase_if(awaited_, [&](const Awaited& done) { return done.late == reliance.late; });
  }
}

void Counter::done(StepIndex step, const Op& op, const Plan& plan, bool has_data) {
  if (coverage_ == nullptr) return;
  const History::Record& record = history_[step];
  waiting_.resize(machine_.ledger().storages().size());
  if (plan.target() && plan.target().count() > 0) {
    wrote(step, plan, plan.target(), has_data);
  } else if (plan.result() && machine_.ledger().storage(record.result->storage).made_at == step) {
    wrote(step, plan, {record.result}, has_data);
  }
  if (record.makes_buffer) made(step);
  if (const Entry* dropped = plan.dropped;
      dropped != nullptr && dropped->is_array() && !dropped->alive) {
    const reference::Storage& storage = machine_.ledger().storage(dropped->storage);
    Waiting& waiting = waiting_on(*dropped);
    waiting.buffers -= dropped->role == Role::buffer ? 1 : 0;
    // Freeing a host array tests the runtime once only buffers are left to hold the memory.
    if ((!storage.frozen || plan.in_place) &&
        (!record.host_only || storage.names == waiting.buffers)) {
      waiting.any |= rules_held(Aspect::lifetime, record);
    }
  }
  follow_order(step, op, plan);
}

void Counter::values_matched(const Entry& array, std::int64_t elements) {
  if (coverage_ == nullptr || elements == 0) return;
  ++coverage_->comparisons;
  Waiting& waiting = waiting_on(array);
  Rules rules = std::exchange(waiting.any, {}) | held_by_view(array);
  if (sees_last_write({&array})) {
    rules |= std::exchange(waiting.values, {});
    add_to(coverage_->transfers, std::exchange(waiting.transfers, {}));
    if (waiting.bounds.any() && elements * byte_width(array.shape.type) > waiting.bytes_written) {
      rules |= std::exchange(waiting.bounds, {});
    }
  }
  count(rules);
}

void Counter::usage_matched() { count(std::exchange(waiting_for_usage_, {})); }

void Counter::release_matched(const Entry& released) {
  if (coverage_ != nullptr &&
      (!history_[released.made_at].host_only || waiting_on(released).had_buffer)) {
    count(rules_held(Aspect::release));
  }
}

}  // namespace memspace::judging
