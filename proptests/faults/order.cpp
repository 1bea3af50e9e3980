// Faults in when queued work runs. They show only on a backend that defers it.
#include <map>

#include "model/reference/traits.h"
#include "proptests/faults/areas.h"

namespace memspace::faults {
namespace {

const Object* queue_of(const InnerBackend& inner, const Op& op) {
  return op.queue ? inner.find(*op.queue, Role::queue) : nullptr;
}

Outcome pass_unqueued(InnerBackend& inner, Op op) {
  op.queue.reset();
  return inner.pass(op);
}

Outcome exports_without_waiting(InnerBackend& inner, const Op& op) {
  const auto* request = op.as<op::Export>();
  const bool of_device = request != nullptr && on_a_device(inner, inner.array(request->source));
  return of_device && queue_of(inner, op) != nullptr ? pass_unqueued(inner, op) : inner.pass(op);
}

Outcome reads_host_late(InnerBackend& inner, const Op& op) {
  if (!as_put(inner, op, Role::host)) return inner.pass(op);
  Op late = op;
  late.as<op::Put>()->host_until = HostUntil::done;
  return inner.pass(late);
}

// The bytes go by way of a buffer beside the target, from which a copy follows nothing.
Outcome skips_destination_queue(InnerBackend& inner, const Op& op) {
  const Copying c = as_copy(inner, op);
  const Object* queue = queue_of(inner, op);
  if (queue == nullptr || !on_a_device(inner, c.source) || !on_a_device(inner, c.target) ||
      !inner.topology().addresses(queue->device, c.source->space) ||
      inner.topology().addresses(queue->device, c.target->space)) {
    return inner.pass(op);
  }
  const Shape &from = c.source->shape, &to = c.target->shape;
  const bool layouts_pass =
      c.copy->relayout ||
      (c.copy->from ? from.rank() == to.rank() &&
                          reference::same_order_and_size(from, to) == reference::Agreement::yes
                    : equivalent(from, to));
  const Window window = c.copy->from.value_or(Window{Dims(from.rank(), 0), from.dims});
  const Object* beside =
      layouts_pass ? inner.make(op::Slice{c.source->name, window, c.target->space}, op.queue)
                   : nullptr;
  if (beside == nullptr) return inner.pass(op);
  op::Copy copy{beside->name, c.target->name, c.copy->from, c.copy->to};
  if (copy.from) copy.from->start.assign(from.rank(), 0);
  return inner.prefer(op, copy);
}

Outcome fills_at_once(InnerBackend& inner, const Op& op) {
  constexpr std::int64_t small_bytes = 64;
  const auto* fill = op.as<op::Fill>();
  const Object* target = fill != nullptr ? inner.find(fill->target, Role::buffer) : nullptr;
  const bool small = target != nullptr && byte_size(target->shape) <= small_bytes;
  return small && queue_of(inner, op) != nullptr ? pass_unqueued(inner, op) : inner.pass(op);
}

Outcome skips_foreign_wait(InnerBackend& inner, const Op& op) {
  const auto* wait = op.as<op::Wait>();
  const Object* event = wait != nullptr ? inner.find(wait->event, Role::event) : nullptr;
  const Object* queue = queue_of(inner, op);
  if (event != nullptr && queue != nullptr && event->device != queue->device) return {};
  return inner.pass(op);
}

Outcome skips_wait(InnerBackend& inner, const Op& op) {
  const auto* wait = op.as<op::Wait>();
  const bool valid = wait != nullptr && inner.find(wait->event, Role::event) != nullptr;
  return valid && queue_of(inner, op) != nullptr ? Outcome{} : inner.pass(op);
}

// The op `blind` takes a queue to end before the last thing that was put on it.
struct MissesLastOp {
  OpKind blind;
  std::map<const Object*, const Object*> before_last;  // events, by queue

  Outcome operator()(InnerBackend& inner, const Op& op) {
    const auto* sync = op.as<op::Sync>();
    const Object* queue =
        sync != nullptr && sync->name ? inner.find(*sync->name, Role::queue) : queue_of(inner, op);
    if (queue == nullptr) return inner.pass(op);
    if (sync == nullptr && op.kind() != OpKind::record) {
      if (const Object* event = inner.make(op::Record{}, queue->name)) {
        inner.keep(*event);
        before_last[queue] = event;
      }
    }
    if (op.kind() != blind || !before_last.contains(queue)) return inner.pass(op);
    const Name event = before_last[queue]->name;
    if (sync != nullptr) return inner.pass({op::Sync{event}});
    const Object* other = inner.make(op::Queue{queue->device});
    if (other == nullptr) return inner.pass(op);
    inner.pass({op::Wait{event}, {}, other->name});
    return inner.pass({op::Record{}, op.result, other->name});
  }
};

// Only the transfer is on the queue, and not the kernel that makes its source dense.
Outcome packs_without_the_queue(InnerBackend& inner, const Op& op) {
  const Copying c = as_copy(inner, op);
  const Transfer t = as_put(inner, op, Role::buffer);
  const Object* source = nullptr;
  if (c && c.target->role == Role::host && c.copy->relayout) source = c.source;
  if (t && t.put->mode == Mode::copy && is_host(inner.topology().space(t.space).kind))
    source = t.source;
  if (queue_of(inner, op) == nullptr || !on_a_device(inner, source) || !part_of(*source) ||
      is_dense(source->shape) || element_count(source->shape.dims) > reference::huge_bytes) {
    return inner.pass(op);
  }
  const Object* packed = inner.make(op::Put{source->name, source->space});
  if (packed == nullptr) return inner.pass(op);
  Op download = op;
  (c ? download.as<op::Copy>()->source : download.as<op::Put>()->source) = packed->name;
  return inner.prefer(op, download.body);
}

Outcome needs_the_events_queue(InnerBackend& inner, const Op& op) {
  const auto* sync = op.as<op::Sync>();
  const Object* event =
      sync != nullptr && sync->name ? inner.find(*sync->name, Role::event) : nullptr;
  if (event == nullptr || event->source->alive) return inner.pass(op);
  return Outcome::refusal("the event's queue is not valid");
}

}  // namespace

std::vector<Fault> order_faults() {
  constexpr auto runtime = Fault::Needs::runtime;
  return {
      {"export-skips-producer-wait", Rule::order_implicit,
       "An export of a device buffer for a queue does not follow the pending writes to it.",
       exports_without_waiting, runtime},
      {"cross-device-copy-skips-destination-queue", Rule::order_implicit,
       "A copy to another device, on the source's queue, does not follow work on its target.",
       skips_destination_queue, runtime},
      {"upload-reads-host-too-late", Rule::order_host,
       "A queued upload reads the host array when it runs, though it has given it back.",
       reads_host_late, runtime},
      with_culprits(
          {"copy", "put"},
          {"strided-download-packs-off-queue", Rule::order_queue,
           "A queued download of a device buffer with gaps packs it at once, on no queue.",
           packs_without_the_queue, runtime}),
      with_culprits({"sync"}, {"event-dies-with-its-queue", Rule::order_event,
                               "A sync of an event is refused once its queue has been freed.",
                               needs_the_events_queue}),
      invented({"small-fill-jumps-queue", Rule::order_queue,
                "A queued fill of a buffer of up to 64 bytes runs at once.", fills_at_once,
                runtime}),
      invented({"wait-across-devices-ignored", Rule::order_event,
                "A wait for an event of another device does nothing.", skips_foreign_wait,
                runtime}),
      invented({"wait-ignored", Rule::order_event, "A wait does nothing.", skips_wait, runtime}),
      invented({"event-misses-last-op", Rule::order_event,
                "An event leaves out the last op on its queue.", MissesLastOp{OpKind::record},
                runtime}),
      invented({"sync-misses-last-op", Rule::order_queue,
                "A sync of a queue does not wait for its last op.", MissesLastOp{OpKind::sync},
                runtime}),
  };
}

}  // namespace memspace::faults
