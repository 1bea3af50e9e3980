#include "model/reference/machine.h"

#include <algorithm>

#include "model/ops/spec.h"
#include "model/reference/traits.h"

namespace memspace::reference {
namespace {

// An op may read any replica.
void add_access(Accesses& accesses, const Region& region, Access::Kind kind) {
  if (!region.array->shards) return accesses.push_back({region, kind});
  for (const Shard& shard : region.array->shards->all) accesses.push_back({{shard.buffer}, kind});
}

Accesses accesses_of(const Plan& plan) {
  Accesses accesses;
  for (const Region& source : plan.sources) {
    const bool at_once = plan.reads_at_once && accesses.empty();
    if (plan.reads)
      add_access(accesses, source, at_once ? Access::Kind::snapshot : Access::Kind::read);
  }
  if (plan.positions) accesses.push_back({plan.positions, Access::Kind::read});
  for (const Region& target : plan.targets) accesses.push_back({target, Access::Kind::write});
  return accesses;
}

std::optional<Access> followed_access(const Plan& plan) {
  if (!plan.follows_pending_work) return std::nullopt;
  return plan.target() ? Access{plan.target(), Access::Kind::write}
                       : Access{plan.source(), Access::Kind::read};
}

Objection race_with(StepIndex other) {
  return {Objection::Kind::race, "it races with a pending op", {}, other};
}

// `raw` reads the gaps of an array too.
Entry span_of(const Entry& array) {
  Entry span = array;
  span.offset = first_byte(array);
  span.shape = {Type::u8, {byte_size(array.shape)}};
  return span;
}

}  // namespace

Machine::Machine(Topology topology, Capabilities capabilities)
    : topology_{std::move(topology)},
      capabilities_{std::move(capabilities)},
      ledger_{topology_.spaces().size()} {}

void Machine::clear() {
  order_.clear();
  ledger_.clear();
  group_.reset();
  any_adrift_ = false;
}

std::uint64_t Machine::in_use(SpaceId space) const {
  const SpaceId memory = topology_.memory_of(space);
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < ledger_.usage().size(); ++i) {
    const std::uint64_t used = ledger_.usage()[i];
    if (used != 0 && topology_.memory_of(static_cast<SpaceId>(i)) == memory) bytes += used;
  }
  return bytes;
}

bool Machine::exceeds_capacity(SpaceId space, std::uint64_t bytes) const {
  const auto capacity = topology_.space(space).capacity;
  return capacity && (bytes > *capacity || in_use(space) > *capacity - bytes);
}

bool Machine::is_wrapped(const Entry& owner) const {
  if (!owner.has_storage() || !ledger_.storage(owner.storage).lent) return false;
  const auto borrows = [&](const Entry& user) {
    if (!user.has_storage()) return false;
    for (std::optional<HoldId> id = user.hold; id; id = ledger_.hold(*id).parent) {
      if (ledger_.hold(*id).owner == owner.name) return true;
    }
    return false;
  };
  return owner.wraps > 0 ||
         std::ranges::any_of(order_.pending_users(owner.storage), [&](const Order::Pending* op) {
           return borrows(*op->access.region.array);
         });
}

// Such storage shows that it is still there by being read, and nothing else is known of it.
bool Machine::is_adrift(const Op& op, const Plan& plan) const {
  if (plan.action == Action::show_values || plan.action == Action::drop) return false;
  bool adrift = false;
  for_each_operand(op, [&](Name name) {
    const Entry* operand = ledger_.find(name);
    adrift |= operand != nullptr && operand->is_array() && ledger_.storage(operand->storage).adrift;
  });
  return adrift;
}

Plan Machine::plan(const Op& op, const Contents* contents) const {
  Plan plan = plan_placement(op, ledger_, topology_, capabilities_, contents);
  if (plan.objection && plan.objection->kind != Objection::Kind::invalid) return plan;
  if (group_) {
    group_->enclose(op, plan);
  } else if (closes_a_group(op)) {
    plan.objection = {Objection::Kind::unbound, "its group was never opened"};
  }
  if (any_adrift_ && is_adrift(op, plan))
    plan.objection = undefined("the backend did not say where a move or resize left its operand");
  // Positions that are still being written say nothing of whether the op is valid.
  if (plan.positions && plan.objection && plan.objection->kind == Objection::Kind::invalid) {
    if (const auto other = order_.race(op.queue, {{plan.positions, Access::Kind::read}}, nullptr))
      plan.objection = race_with(*other);
  }
  if (plan.objection) return plan;
  if (plan.dropped != nullptr && is_wrapped(*plan.dropped)) {
    plan.objection = undefined("a wrap still uses its memory, and holds nothing alive");
    return plan;
  }
  for (const Result& result : plan.results) {
    add(plan.features, Feature::refuse_capacity,
        !plan.parts.empty() ? parts_exceed_capacity(plan)
                            : !result.may_share && !result.may_take && result.role != Role::host &&
                                  exceeds_capacity(result.space, byte_size(result.shape)));
  }
  if (order_.idle()) return plan;

  if (has(plan.features, Feature::donate)) {
    for_each_buffer(*plan.source().array, [&](const Entry& buffer) {
      plan.may_refuse |= !order_.pending_users(buffer.storage).empty();
    });
  }
  if (plan.in_place) {
    const auto users = order_.pending_users(plan.dropped->storage);
    if (!users.empty()) plan.objection = race_with(users.front()->step);
    return plan;
  }
  Accesses accesses = accesses_of(plan);
  std::optional<Entry> span;
  if (plan.action == Action::show_bytes)
    accesses[0].region = {&span.emplace(span_of(*plan.source().array))};
  const std::optional<Access> followed = followed_access(plan);
  if (const auto other = order_.race(op.queue, accesses, followed ? &*followed : nullptr)) {
    plan.objection = race_with(*other);
  }
  return plan;
}

Support Machine::support(const Op& op, const Plan& plan) const {
  const OpKind kind = op.kind();
  const auto refuses = [&](Feature feature) { return capabilities_.declares(kind, feature); };
  if (plan.objection && !refuses(plan.objection->refusal)) return Support::undefined;
  if (has(plan.features, Feature::refuse_capacity) && !refuses(Feature::refuse_capacity)) {
    return Support::undefined;
  }
  Support least = capabilities_.support(kind, plan.features);
  const auto include = [&](Type type) {
    const Support support = capabilities_.support(kind, type);
    if (least != Support::undefined && support != Support::declared) least = support;
  };
  if (plan.type) include(*plan.type);
  for (const Result& result : plan.results) include(result.shape.type);
  if (has(plan.features, Feature::convert) && plan.target())
    include(plan.target().array->shape.type);
  return least == Support::declared && !within_limits(op, plan) ? Support::undeclared : least;
}

bool Machine::within_limits(const Op& op, const Plan& plan) const {
  if (!capabilities_.has_limits()) return true;
  const auto fits = [&](const Shape& shape) {
    for (std::size_t i = 0; i < limit_count; ++i) {
      const auto greatest = capabilities_.limit(op.kind(), static_cast<Limit>(i));
      if (greatest && measure(shape, static_cast<Limit>(i)) > *greatest) return false;
    }
    return true;
  };
  const auto whole_array_fits = [&](const Region& region) { return fits(region.array->shape); };
  // An invalid request makes nothing, and the size that it asks for may overflow.
  return std::ranges::all_of(plan.sources, whole_array_fits) &&
         std::ranges::all_of(plan.targets, whole_array_fits) &&
         (!plan.positions || whole_array_fits(plan.positions)) &&
         (plan.objection || std::ranges::all_of(plan.results, fits, &Result::shape));
}

const Entry& Machine::bind_array(const Op& op, const Plan& plan, const Choice& choice,
                                 StepIndex step, std::optional<DeviceId> shard_on) {
  const Entry* source = plan.source().array;
  Entry entry{.name = plan.in_place ? source->name : *op.result,
              .role = plan.result()->role,
              .made_at = step,
              .shape = *choice.shape,
              .space = plan.result()->space,
              .traits = traits_of(*choice.shape) | plan.result()->traits,
              .shard_on = shard_on};
  if (choice.sharing == Sharing::shared) {
    entry.storage = source->storage;
    entry.offset = source->offset + plan.result()->offset;
    entry.hold = source->hold;
    if (plan.action != Action::view) entry.traits |= inherited_from(source->traits);
    Storage& storage = ledger_.storage(entry.storage);
    storage.lent |= plan.action != Action::view;
    storage.frozen |= plan.result()->may_be_fresh && !(choice.address && storage.address);
  } else {
    entry.offset = -lowest_offset(entry.shape) * byte_width(entry.shape.type);
    Storage storage{.bytes = byte_size(entry.shape), .space = entry.space, .made_at = step};
    if (choice.address) storage.address = *choice.address - entry.offset;
    if (choice.sharing == Sharing::taken) {
      // Nothing else can see the old bytes, so they count as new storage, on the old lease.
      storage.skew = (ledger_.storage(source->storage).skew + first_byte(*source)) % 256;
      entry.hold = source->hold;
    } else if (entry.role == Role::host) {
      storage.skew = plan.result()->skew;
      entry.hold = ledger_.add(Hold{.reported_as = entry.name});
    } else {
      const auto bytes = static_cast<std::uint64_t>(storage.bytes);
      entry.hold = ledger_.add(Hold{.space = entry.space, .charge = bytes});
    }
    entry.storage = ledger_.add(storage);
  }

  if (plan.action == Action::borrow) {
    entry.hold = ledger_.add(Hold{.reported_as = entry.name, .owner = source->name});
  } else if (plan.action == Action::lend) {
    entry.hold = ledger_.add(Hold{.parent = entry.hold, .reported_as = entry.name});
  }
  const Storage& storage = ledger_.storage(entry.storage);
  add(entry.traits, Feature::huge, storage.bytes > huge_bytes);
  add(entry.traits, Feature::other_host,
      entry.role == Role::host && entry.space != topology_.host_space());
  add(entry.traits, Feature::misaligned,
      (storage.skew + entry.offset) % byte_width(entry.shape.type) != 0);
  return ledger_.bind(std::move(entry));
}

const Entry* Machine::commit_ordering(const Op& op, const Plan& plan, StepIndex step) {
  if (const std::optional<Role> role = spec_of(op.kind()).makes) {
    *role == Role::queue ? order_.add_queue(*op.result) : order_.record(*op.queue, *op.result);
    return &ledger_.bind({.name = *op.result, .role = *role, .made_at = step});
  }
  if (!plan.wait) return nullptr;
  const auto& [queue, awaited] = *plan.wait;
  if (queue) {
    order_.wait(*queue, *awaited, step);
  } else {
    const bool event = awaited && ledger_.find(*awaited)->role == Role::event;
    order_.sync(awaited, event ? Reliance::Kind::event : Reliance::Kind::queue_order, step);
  }
  return nullptr;
}

const Entry* Machine::commit_in_place(const Op& op, const Plan& plan, const Choice& choice,
                                      StepIndex step) {
  const Entry& old = *plan.dropped;
  ledger_.drop(old.name, step);
  ledger_.retire(old.name);
  const Entry& bound = bind_array(op, plan, choice, step);
  if (!plan.detaches && ledger_.storage(old.storage).names > 0) {
    Storage& left = ledger_.storage(old.storage);
    left.address.reset();
    any_adrift_ = left.adrift = left.frozen = ledger_.storage(bound.storage).frozen = true;
  }
  return &bound;
}

const Entry* Machine::commit(const Op& op, const Plan& plan, const Choice& choice, StepIndex step) {
  if (plan.in_place) return commit_in_place(op, plan, choice, step);
  if (plan.action == Action::group) {
    group_ = group_ ? std::nullopt : std::optional{Group{step}};
  } else if (group_) {
    group_->note_inputs(plan);
    group_->may_refuse |= plan.may_refuse || support(op, plan) != Support::declared;
  }
  const Entry* bound = !plan.parts.empty() ? &bind_whole(op, plan, choice, step)
                       : plan.result()     ? &bind_array(op, plan, choice, step)
                                           : commit_ordering(op, plan, step);
  if (op.queue || !order_.idle()) {
    if (const auto followed = followed_access(plan)) order_.follow(*op.queue, *followed, step);
    Accesses accesses = accesses_of(plan);
    if (!plan.parts.empty()) {
      for_each_buffer(*bound, [&](const Entry& buffer) {
        const bool written = ledger_.storage(buffer.storage).made_at == step;
        accesses.push_back({{&buffer}, written ? Access::Kind::write : Access::Kind::hold});
      });
    } else if (plan.result() && choice.sharing != Sharing::shared) {
      accesses.push_back({{bound}, Access::Kind::write});
    } else if (plan.result() && op.queue) {
      accesses.push_back({{bound}, Access::Kind::hold});
    }
    for (const Entry* held : plan.held) add_access(accesses, {held}, Access::Kind::hold);
    if (plan.dropped != nullptr && plan.dropped->has_storage()) {
      const bool donated = has(plan.features, Feature::donate);
      for_each_buffer(*plan.dropped, [&](const Entry& buffer) {
        if (!donated && ledger_.storage(buffer.storage).names > 1) return;
        order_.drop(buffer.storage, donated ? Reliance::Kind::donation : Reliance::Kind::held,
                    step);
      });
    }
    order_.issue(op.queue, accesses, step);
  }
  if (plan.dropped != nullptr && !choice.source_kept) ledger_.drop(plan.dropped->name, step);
  return bound;
}

}  // namespace memspace::reference
