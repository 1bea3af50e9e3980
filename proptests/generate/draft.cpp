#include "proptests/generate/draft.h"

#include <algorithm>

#include "model/reference/traits.h"
#include "proptests/generate/values.h"

namespace memspace::generating {

using reference::has;
using reference::Objection;
using reference::Plan;

namespace {

bool can_fail(OpKind kind) {
  return takes_a_queue(kind) || kind == OpKind::alloc || kind == OpKind::host ||
         kind == OpKind::read;
}

}  // namespace

Draft::Draft(reference::Machine& machine, Dice& dice, const Profile& profile)
    : machine_{machine},
      dice_{dice},
      profile_{profile},
      program_{machine.topology(), profile.schedule} {
  machine_.clear();
  program_.steps.reserve(2 * profile.length + 16);
}

bool Draft::is_small(std::int64_t elements) const {
  return elements <= std::min(16 * profile_.max_elements, 2 * profile_.max_elements + 20'000);
}

bool Draft::is_small(const Entry& entry) const {
  return entry.is_array() && is_small(element_count(entry.shape.dims));
}

std::optional<Name> Draft::some_queue(const Few<DeviceId>& devices, bool theirs_only) {
  Few<Name> queues;
  std::size_t all = 0;
  for (const Entry* entry : machine_.ledger().live()) {
    if (entry->role != Role::queue) continue;
    ++all;
    const DeviceId device = op_at(entry->made_at).as<op::Queue>()->device;
    if (!theirs_only || std::ranges::count(devices, device) > 0) queues.push_back(entry->name);
  }
  const std::size_t odds = profile_.most_queues > 8 ? 2 : 1 + 2 * all * queues.size();
  const Entry* made = nullptr;
  if (all < profile_.most_queues && (queues.empty() || dice_.one_in(odds)) &&
      add({op::Queue{dice_.pick(devices)}}, &made)) {
    return made->name;
  }
  return queues.empty() ? std::nullopt : std::optional{dice_.pick(queues)};
}

std::optional<Name> Draft::some_queue() { return some_queue(profile_.devices, false); }

std::optional<Name> Draft::queue_for(const Op& op) {
  Few<DeviceId> near;
  for_each_operand(op, [&](Name name) {
    const Entry& entry = *machine_.ledger().find(name);
    const auto& devices = topology().space(entry.space).devices;
    if (entry.role == Role::buffer && !devices.empty()) near.push_back(dice_.pick(devices));
  });
  const auto queue =
      !near.empty() && dice_.one_in(2) ? some_queue({dice_.pick(near)}, true) : std::nullopt;
  return queue ? queue : some_queue();
}

std::optional<Name> Draft::some_dead_name(Role like) {
  if (dead_.empty()) return std::nullopt;
  const Entry& dead = *dice_.pick(dead_);
  const bool both_arrays = dead.is_array() && (like == Role::host || like == Role::buffer);
  return dead.role == like || both_arrays ? std::optional{dead.name} : std::nullopt;
}

bool Draft::wanted(const Op& op, const Plan& plan) const {
  if (plan.objection && (plan.objection->kind != Objection::Kind::invalid || !profile_.spoils)) {
    return false;
  }
  const reference::Region& touched = plan.target ? plan.target : plan.source;
  if ((plan.target || plan.reads) && !plan.objection && !is_small(touched.count())) return false;
  if (machine_.capabilities().compiled(op.kind()) && !profile_.fixed_shapes) return false;
  const Support support = machine_.support(op, plan);
  return support == Support::declared || (support == Support::undeclared && profile_.explores);
}

// An event that follows the pending op: one that exists, so that it has work after it or several
// waiters, or a new one, which may have come by way of another queue.
const Entry* Draft::event_after(reference::StepIndex pending, Name queue) {
  const Entry* event = recent([&](const Entry& entry) {
    return entry.role == Role::event && entry.made_at > pending &&
           op_at(entry.made_at).queue == queue;
  });
  if (event == nullptr || dice_.one_in(4)) add({op::Record{}, {}, queue}, &event);
  if (event == nullptr || !dice_.one_in(8)) return event;
  const std::optional<Name> relay = some_queue();
  if (relay && add({op::Wait{event->name}, {}, relay})) add({op::Record{}, {}, relay}, &event);
  return event;
}

// Waiting for the pending op's own queue would make up for an ordering that a backend has lost.
// So it is likelier to be the queue of the last op on the same storage, or of the last of all.
Name Draft::queue_to_await(reference::StepIndex pending, const Op& op) {
  reference::StepIndex last = pending;
  Few<reference::StorageId> storages;
  for (const reference::Order::Pending* other : machine_.order().pending()) {
    const reference::StorageId storage = other->access.region.array->storage;
    if (other->step == pending) storages.push_back(storage);
    if (std::ranges::count(storages, storage) > 0) last = other->step;
  }
  if (op_at(last).queue != op.queue && last != pending && dice_.percent(70)) {
    return *op_at(last).queue;
  }
  if (last_queue_ && last_queue_ != op.queue && dice_.one_in(2)) {
    return *std::exchange(last_queue_, std::nullopt);
  }
  return *op_at(pending).queue;
}

// Adds one of the ways to order `op` after a pending one. It may take more than one try.
void Draft::order_after(reference::StepIndex pending, Op& op) {
  const Name queue = queue_to_await(pending, op);
  if (!machine_.ledger().find(queue)->alive || dice_.one_in(16)) {
    add({op::Sync{}});
    return;
  }
  if (op.queue && op.queue != queue && dice_.one_in(4)) {
    op.queue = queue;
    return;
  }
  const bool on_device = op.queue && op.queue != queue && dice_.percent(85);
  const Entry* event = on_device || dice_.one_in(4) ? event_after(pending, queue) : nullptr;
  if (event == nullptr) {
    add({op::Sync{queue}});
    return;
  }
  // Neither the queue nor the event need outlive its use.
  if (on_device && dice_.one_in(12)) add({op::Free{queue}});
  add(on_device ? Op{op::Wait{event->name}, {}, op.queue} : Op{op::Sync{event->name}});
  if (dice_.one_in(6)) add({op::Free{event->name}});
}

void Draft::append(Op op) {
  if (op.result) ++names_;
  program_.steps.push_back({std::move(op)});
}

bool Draft::add(Op op, const Entry** made) {
  for (int attempt = 0; attempt < 8; ++attempt) {
    const Plan plan = machine_.plan(op);
    if (plan.objection && plan.objection->kind == Objection::Kind::race) {
      order_after(*plan.objection->other_step, op);
      continue;
    }
    if (!wanted(op, plan)) return false;
    if (makes_a_result(op.kind())) op.result = static_cast<Name>(names_);
    if (plan.objection || has(plan.features, Feature::refuse_capacity)) {
      append(std::move(op));
      return made == nullptr;
    }
    reference::Choice choice = most_sharing(plan);
    choice.address = 0;
    const Entry* bound = machine_.commit(op, plan, choice, size());
    if (made != nullptr) *made = bound;
    if (plan.dropped != nullptr) dead_.push_back(plan.dropped);
    if (op.queue) last_queue_ = op.queue;
    // If the backend copies where the model shares, the copy is pending and must be waited for.
    const bool unsure =
        op.queue && has(plan.features, Feature::may_alias) && plan.result->may_share;
    const std::optional<Name> queue = op.queue;
    append(std::move(op));
    if (unsure) add({op::Sync{queue}});
    return true;
  }
  return false;
}

// Whether the failure strikes is up to the backend, so the draft's state stays as it was. The same
// op follows, which covers whatever this one may have left pending.
void Draft::add_failing(Op op) {
  op.fail = dice_.any_of({1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6, 9, 14});
  const Plan plan = machine_.plan(op);
  if (plan.objection || !wanted(op, plan)) return;
  if (makes_a_result(op.kind())) op.result = static_cast<Name>(names_);
  const std::optional<Name> result = op.result;
  const std::optional<Name> queue = op.queue;
  append(std::move(op));
  if (queue) add({op::Sync{queue}});
  if (result) append({op::Free{*result}});
  if (plan.target && is_small(*plan.target.array)) add({op::Read{plan.target.array->name}});
}

// Leaves work on the op's operands pending on another queue, so that the op has to follow it.
void Draft::contest(const Op& op) {
  const Plan plan = machine_.plan(op);
  if (plan.objection && plan.objection->kind != Objection::Kind::race) return;
  // What the op writes or consumes has to wait for readers too.
  for (const Entry* array : {plan.target.array, plan.patch.array, plan.source.array}) {
    if (array == nullptr || !is_small(*array) || !dice_.percent(profile_.contested_percent)) {
      continue;
    }
    const bool changed = array == plan.target.array || array == plan.dropped;
    if (!changed && plan.target && dice_.one_in(2)) continue;
    Op earlier{op::Fill{array->name, array->shape.type, draw_value(dice_, array->shape.type)}};
    if (changed && dice_.one_in(3))
      earlier.body = op::Put{array->name, dice_.pick(profile_.spaces)};
    for (int tries = 3; tries > 0 && (!earlier.queue || earlier.queue == op.queue); --tries) {
      earlier.queue = queue_for(earlier);
    }
    add(std::move(earlier));
  }
}

// The valid op comes next, and would cover what the refused one had written.
void Draft::add_spoiled(Op op) {
  spoil(*this, op);
  const Plan plan = machine_.plan(op);
  if (plan.objection && add(std::move(op)) && plan.target) add({op::Read{plan.target.array->name}});
}

const Entry* Draft::propose(Op op) {
  const OpKind kind = op.kind();
  if (takes_a_queue(kind) && !op.queue && dice_.percent(profile_.queued_percent)) {
    op.queue = queue_for(op);
  }
  const std::optional<Name> queue = takes_a_queue(kind) ? op.queue : std::nullopt;
  if (profile_.spoils && dice_.one_in(5)) add_spoiled(op);
  if (profile_.uses(Feature::fail) && dice_.one_in(takes_a_queue(kind) ? 3 : 6) && can_fail(kind)) {
    add_failing(op);
  }
  // Puts are so common that contesting each would leave room for little else.
  if (queue && profile_.contested_percent > 0 && (kind != OpKind::put || dice_.one_in(4)))
    contest(op);
  // On real hardware, work is late only if its queue is held up.
  if (queue && profile_.uses(OpKind::busy) && dice_.one_in(6)) add({op::Busy{200e-6}, {}, queue});
  const Entry* made = nullptr;
  add(std::move(op), &made);
  if (queue && profile_.uses(OpKind::record) && dice_.one_in(6)) add({op::Record{}, {}, queue});
  return made;
}

}  // namespace memspace::generating
