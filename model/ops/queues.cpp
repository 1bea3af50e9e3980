// queue, record, wait, sync and busy, which order work and move no data.
#include "model/ops/planner.h"

namespace memspace {

using namespace reference;

OpSpec specify(Of<op::Queue>) {
  return {.name = "queue",
          .action = Action::schedule,
          .makes = Role::queue,
          .label = 'q',
          .fields = {word<&op::Queue::device>("device", "a device")}};
}

OpSpec specify(Of<op::Record>) {
  return {.name = "record",
          .action = Action::signal,
          .makes = Role::event,
          .label = 'e',
          .queue = OpSpec::Queue::required};
}

static void plan_wait(Planner& p, const Op& op) {
  const Name event = op.as<op::Wait>()->event;
  if (p.expect_role(event, Role::event)) p.plan.wait = {op.queue, event};
}

OpSpec specify(Of<op::Wait>) {
  return {.name = "wait",
          .action = Action::signal,
          .queue = OpSpec::Queue::required,
          .fields = {word<&op::Wait::event>("event", "an event", Field::Kind::event)},
          .plan = plan_wait};
}

static void plan_sync(Planner& p, const Op& op) {
  const std::optional<Name>& name = op.as<op::Sync>()->name;
  p.plan.wait = {.awaited = name};
  p.require(!name || !p.ledger.find(*name)->has_storage(),
            undefined("only a queue or an event can be waited for"));
}

Op sync_of_everything() { return {op::Sync{}}; }

OpSpec specify(Of<op::Sync>) {
  return {
      .name = "sync",
      .action = Action::schedule,
      .fields = {word<&op::Sync::name>("name", "a queue or an event", Field::Kind::queue_or_event)},
      .plan = plan_sync};
}

static void plan_busy(Planner& p, const Op& op) {
  p.plan.busy_seconds = op.as<op::Busy>()->seconds;
  for (const Name name : op.as<op::Busy>()->holds) {
    p.require(p.plan.held.emplace_back(p.ledger.find(name))->is_array(),
              undefined("an operand is no array"));
  }
}

OpSpec specify(Of<op::Busy>) {
  return {.name = "busy",
          .action = Action::schedule,
          .queue = OpSpec::Queue::required,
          .shards = OpSpec::Shards::operands,
          .fields = {word<&op::Busy::seconds>("seconds", "a time, such as 5us"),
                     word<&op::Busy::holds>("holds", "an array"),
                     option<&op::Busy::until_sync>("until_sync", "until", Field::Kind::until_sync)},
          .plan = plan_busy};
}

}  // namespace memspace
