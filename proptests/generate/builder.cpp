#include "proptests/generate/builder.h"

#include <algorithm>

#include "model/reference/traits.h"
#include "proptests/moves/parts.h"
#include "topology/support/every.h"

namespace memspace::generating {

using reference::has;
using reference::Objection;
using reference::Plan;

// Events are shared, so that one has work after it or several waiters, or are relayed by a queue.
constexpr double new_event_anyway = 0.25, relayed_event = 1. / 8;
// Of the ways to order two ops, a wait on the device is the one that a backend can get most wrong.
constexpr double sync_everything = 1. / 16, same_queue = 0.25, device_wait = 0.85,
                 sync_on_event = 0.25, await_last_user = 0.7;
// Neither the queue nor the event need outlive its use.
constexpr double queue_freed_early = 1. / 12, event_freed_early = 1. / 6;
constexpr double stray_event = 1. / 6, pending_reader = 1. / 3;
constexpr double invalid_first = 0.2, failing_transfer = 1. / 3, failing_allocation = 1. / 6;
// On real hardware, work is late only if its queue is held up.
constexpr double stalled = 1. / 6;

ProgramBuilder::ProgramBuilder(reference::Machine& machine, Dice& dice, const Profile& profile)
    : dice{dice},
      profile{profile},
      machine_{machine},
      program_{machine.topology(), profile.schedule} {
  machine_.clear();
  if (profile.uses(Feature::positions) || profile.uses(Feature::mask)) contents_.emplace();
  program_.steps.reserve(2 * profile.length + 16);
}

bool ProgramBuilder::is_small(std::int64_t elements) const {
  return elements <= std::min(16 * profile.max_elements, 2 * profile.max_elements + 20'000);
}

bool ProgramBuilder::is_small(const Entry& entry) const {
  return entry.is_array() && is_small(element_count(entry.shape.dims));
}

std::optional<Name> ProgramBuilder::some_queue(const Few<DeviceId>& devices, bool theirs_only) {
  Few<Name> queues;
  std::size_t all = 0;
  for (const Entry* entry : machine_.ledger().live()) {
    if (entry->role != Role::queue) continue;
    ++all;
    const DeviceId device = op_at(entry->made_at).as<op::Queue>()->device;
    if (!theirs_only || std::ranges::count(devices, device) > 0) queues.push_back(entry->name);
  }
  const std::size_t odds = profile.most_queues > 8 ? 2 : 1 + 2 * all * queues.size();
  const Entry* made = nullptr;
  if (all < profile.most_queues && (queues.empty() || dice.one_in(odds)) &&
      add({op::Queue{dice.pick(devices)}}, &made)) {
    return made->name;
  }
  return queues.empty() ? std::nullopt : std::optional{dice.pick(queues)};
}

std::optional<Name> ProgramBuilder::queue_for(const Op& op) {
  Few<DeviceId> near;
  for_each_operand(op, [&](Name name) {
    const Entry& operand = entry(name);
    const auto& devices = topology().space(operand.space).devices;
    if (operand.role == Role::buffer && !devices.empty()) near.push_back(dice.pick(devices));
  });
  const auto queue = !near.empty() && coin() ? some_queue({dice.pick(near)}, true) : std::nullopt;
  return queue ? queue : some_queue();
}

std::optional<Name> ProgramBuilder::some_freed_name(Role like) {
  if (freed_.empty()) return std::nullopt;
  const Entry& dead = *dice.pick(freed_);
  const bool both_arrays = dead.is_array() && (like == Role::host || like == Role::buffer);
  return dead.role == like || both_arrays ? std::optional{dead.name} : std::nullopt;
}

bool ProgramBuilder::wanted(const Op& op, const Plan& plan, bool even_if_invalid) const {
  if (const auto& objection = plan.objection) {
    // Only a write shows whether memory is read-only, so any case may try one.
    const bool tried = even_if_invalid || profile.invalid_requests ||
                       objection->refusal == Feature::refuse_readonly;
    if (objection->kind != Objection::Kind::invalid || !tried || machine_.group()) return false;
  }
  // A compiler has to know each extent before it has seen any value.
  if (machine_.group() && has(plan.features, Feature::mask) && plan.source().picks) return false;
  const reference::Region& touched = plan.target() ? plan.target() : plan.source();
  if ((plan.target() || plan.reads) && !plan.objection && !is_small(touched.count())) return false;
  if (machine_.capabilities().compiled(op.kind()) && !profile.fixed_shapes) return false;
  if (!profile.oversteps && !machine_.within_limits(op, plan)) return false;
  const Support support = machine_.support(op, plan);
  if (support != Support::undeclared || profile.explores) return support != Support::undefined;
  // An op that declares `grouped`, and not itself, exists only in groups.
  const Capabilities& capabilities = machine_.capabilities();
  return machine_.group() && !capabilities.declares(op.kind(), Feature::basic) &&
         std::ranges::all_of(every<Feature>(feature_count), [&](Feature feature) {
           return feature == Feature::basic || !has(plan.features, feature) ||
                  capabilities.declares(op.kind(), feature);
         });
}

// An event, old or new, that follows the pending op.
const Entry* ProgramBuilder::event_after(reference::StepIndex pending, Name queue) {
  const Entry* event = recent([&](const Entry& entry) {
    return entry.role == Role::event && entry.made_at > pending &&
           op_at(entry.made_at).queue == queue;
  });
  if (event == nullptr || chance(new_event_anyway)) add({op::Record{}, {}, queue}, &event);
  if (event == nullptr || !chance(relayed_event)) return event;
  const std::optional<Name> relay = some_queue();
  if (relay && add({op::Wait{event->name}, {}, relay})) add({op::Record{}, {}, relay}, &event);
  return event;
}

// Waiting for the pending op's own queue would make up for an ordering that a backend has lost.
// So it is likelier to be the queue of the last op on the same storage, or of the last of all.
Name ProgramBuilder::queue_to_await(reference::StepIndex pending, const Op& op) {
  reference::StepIndex last = pending;
  Few<reference::StorageId> storages;
  for (const reference::Order::Pending* other : machine_.order().pending()) {
    const reference::StorageId storage = other->access.region.array->storage;
    if (other->step == pending) storages.push_back(storage);
    if (std::ranges::count(storages, storage) > 0) last = other->step;
  }
  if (op_at(last).queue != op.queue && last != pending && chance(await_last_user)) {
    return *op_at(last).queue;
  }
  if (last_queue_ && last_queue_ != op.queue && coin()) {
    return *std::exchange(last_queue_, std::nullopt);
  }
  return *op_at(pending).queue;
}

// Adds one of the ways to order `op` after a pending one. It may take more than one try.
void ProgramBuilder::order_after(reference::StepIndex pending, Op& op) {
  const Name queue = queue_to_await(pending, op);
  if (!entry(queue).alive || chance(sync_everything)) return sync();
  if (op.queue && op.queue != queue && chance(same_queue)) {
    op.queue = queue;
    return;
  }
  const bool on_device = op.queue && op.queue != queue && chance(device_wait);
  const Entry* event = on_device || chance(sync_on_event) ? event_after(pending, queue) : nullptr;
  if (event == nullptr) return sync(queue);
  if (on_device && chance(queue_freed_early)) free(queue);
  add(on_device ? Op{op::Wait{event->name}, {}, op.queue} : Op{op::Sync{event->name}});
  if (chance(event_freed_early)) free(event->name);
}

void ProgramBuilder::close_group(Op end) {
  machine_.commit(end, plan(end), {}, size());
  append(std::move(end));
}

void ProgramBuilder::free(Name name) { add({op::Free{name}}); }

void ProgramBuilder::free_queue(Name queue) {
  const Entry* event = nullptr;
  if (coin()) add({op::Record{}, {}, queue}, &event);
  free(queue);
  if (event == nullptr) return;
  const std::optional<Name> other = coin() ? some_queue() : std::nullopt;
  add(other ? Op{op::Wait{event->name}, {}, other} : Op{op::Sync{event->name}});
}

void ProgramBuilder::sync(std::optional<Name> name) { add({op::Sync{name}}); }

void ProgramBuilder::append(Op&& op) {
  if (op.result) ++names_;
  program_.steps.push_back({std::move(op)});
}

bool ProgramBuilder::add(Op op, const Entry** made) {
  for (int attempt = 0; attempt < 8; ++attempt) {
    const Plan plan = this->plan(op);
    if (plan.objection && plan.objection->kind == Objection::Kind::race) {
      order_after(*plan.objection->other_step, op);
      continue;
    }
    if (!wanted(op, plan)) return false;
    // A shard may share storage in several ways, and no one of them has all the races of the
    // others.
    if (plan.target() && machine_.ledger().storage(plan.target().array->storage).in_shards &&
        (op.queue || !machine_.order().idle())) {
      op.queue.reset();
      if (!machine_.order().idle()) sync();
      continue;
    }
    if (makes_a_result(op.kind())) op.result = static_cast<Name>(names_);
    if (plan.objection || has(plan.features, Feature::refuse_capacity)) {
      append(std::move(op));
      return made == nullptr;
    }
    reference::Choice choice = most_sharing(plan);
    choice.address = 0;
    const Entry* bound = machine_.commit(op, plan, choice, size());
    if (made != nullptr) *made = bound;
    if (contents_) contents_->execute(op, plan, bound);
    if (plan.dropped != nullptr && !plan.in_place) freed_.push_back(plan.dropped);
    if (op.queue) last_queue_ = op.queue;
    // If the backend copies where the model shares, the copy is pending and must be waited for.
    const bool unsure =
        op.queue && has(plan.features, Feature::may_alias) && plan.result()->may_share;
    const std::optional<Name> queue = op.queue;
    append(std::move(op));
    if (unsure) sync(queue);
    return true;
  }
  return false;
}

bool ProgramBuilder::add_refused(Op op) {
  const Plan plan = this->plan(op);
  const bool refused = plan.objection || has(plan.features, Feature::refuse_capacity);
  if (!refused || !wanted(op, plan, true)) return false;
  // In a program's text, a result with no place of its own is sharded as its source is.
  bool of_shards = false;
  for_each_operand(op, [&](Name name) { of_shards |= entry(name).shards != nullptr; });
  if (of_shards && !op.sharding && spec_of(op.kind()).makes == Role::buffer) return false;
  // In a program's text, a name has the rank that it was last asked to have.
  if (spec_of(op.kind()).in_place) {
    const Shape& old = entry(*name_bound_by(op)).shape;
    Shape asked = old;
    for_each_field(op, [&](const Field& field, auto value) { outline(asked, field, value); });
    if (asked.rank() != old.rank()) return false;
  }
  if (makes_a_result(op.kind())) op.result = static_cast<Name>(names_);
  append(std::move(op));
  return true;
}

// Whether the failure strikes is up to the backend, so what the op may have made or left pending is
// done away with.
bool ProgramBuilder::add_failing(Op op) {
  const Plan plan = this->plan(op);
  if (plan.objection || !wanted(op, plan)) return false;
  if (plan.target() && machine_.ledger().storage(plan.target().array->storage).in_shards)
    return false;
  if (makes_a_result(op.kind())) op.result = static_cast<Name>(names_);
  const std::optional<Name> result = op.result, queue = op.queue;
  append(std::move(op));
  if (queue) sync(queue);
  if (result) append({op::Free{*result}});
  if (plan.target() && is_small(*plan.target().array)) read_back(*this, *plan.target().array);
  return true;
}

void ProgramBuilder::fail_first(Op op) {
  op.fail = dice.any_of({1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6, 9, 14});
  add_failing(std::move(op));
}

void ProgramBuilder::stall(Name queue, std::vector<Name> holds) {
  if (profile.uses(OpKind::busy)) add({op::Busy{200e-6, std::move(holds)}, {}, queue});
}

// Leaves work on the op's operands pending on another queue, so that the op has to follow it.
void ProgramBuilder::contend_for_operands(const Op& op) {
  const Plan plan = this->plan(op);
  if (plan.objection && plan.objection->kind != Objection::Kind::race) return;
  // What the op writes or consumes has to wait for readers too.
  const Entry* patch = plan.sources.size() > 1 ? plan.sources.back().array : nullptr;
  for (const Entry* array : {plan.target().array, patch, plan.source().array}) {
    if (array == nullptr || !is_small(*array) || !chance(profile.contended)) continue;
    const bool changed = array == plan.target().array || array == plan.dropped;
    if (!changed && plan.target() && coin()) continue;
    Op earlier = whole_fill(*this, *array);
    if (changed && chance(pending_reader)) earlier = put_in(dice.pick(profile.spaces), *array);
    for (int tries = 3; tries > 0 && (!earlier.queue || earlier.queue == op.queue); --tries) {
      earlier.queue = queue_for(earlier);
    }
    add(std::move(earlier));
  }
}

// The valid op comes next, and would cover what the refused one had written.
void ProgramBuilder::add_invalid(Op op) {
  make_invalid(*this, op);
  const Plan plan = this->plan(op);
  if (plan.objection && add(std::move(op)) && plan.target()) read_back(*this, *plan.target().array);
}

const Entry* ProgramBuilder::propose(Op op) {
  op = distributed(*this, std::move(op));
  const Move& move = move_of(op.kind());
  const bool queues = takes_a_queue(op.kind()) && !machine_.group();
  if (queues && !op.queue && chance(profile.queued)) op.queue = queue_for(op);
  const std::optional<Name> queue = queues ? op.queue : std::nullopt;
  if (profile.invalid_requests && chance(invalid_first)) add_invalid(op);
  const bool fails = chance(Feature::fail, queues ? failing_transfer : failing_allocation);
  if (fails && (queues || move.allocates)) fail_first(op);
  if (queue && profile.contended > 0 && (move.contended == 1 || chance(move.contended))) {
    contend_for_operands(op);
  }
  if (queue && profile.uses(OpKind::busy) && chance(stalled)) stall(*queue);
  const Entry* made = nullptr;
  add(std::move(op), &made);
  if (queue && profile.uses(OpKind::record) && chance(stray_event)) add({op::Record{}, {}, queue});
  return made;
}

}  // namespace memspace::generating
