// queue, record, wait, sync and busy, which order work; and compiled and end, which hold it back.
#include "backends/runtime/shards.h"
#include "backends/runtime/state.h"

namespace memspace::runtime {

void run(State& s, const op::Queue& op, Outcome&) {
  require(index_of(op.device) < s.topology.devices().size(), "the topology has no such device");
  s.names.emplace(s.result, &s.queues.open(op.device));
}

void run(State& s, const op::Record&, Outcome&) {
  s.names.emplace(s.result, s.queues.record(s.own_queue()));
}

void run(State& s, const op::Wait& op, Outcome&) {
  s.queues.wait(s.own_queue(), s.find<Event>(op.event, "an event"));
}

void run(State& s, const op::Sync& op, Outcome&) {
  if (!op.name) return s.queues.finish_all();
  if (const auto* event = s.find_as<Event>(*op.name)) return s.queues.finish(*event);
  s.queues.finish(*s.find<Queue*>(*op.name, "a queue or an event"));
}

void run(State& s, const op::Busy& op, Outcome&) {
  s.own_queue();
  require(op.seconds >= 0, "a time is never negative");
  for (const Name name : op.holds) touch(s, pieces_of(s, name), false);
  s.job.busy({op.seconds, op.until_sync});
  s.job.commit();
}

// The ops of a group are planned one by one, and their work is queued until its end.
void run(State& s, const op::Compiled&, Outcome&) {
  require(s.group == nullptr, "a group is open already");
  s.group = &s.queues.open(DeviceId{});
}

void run(State& s, const op::End&, Outcome&) {
  require(s.group != nullptr, "no group is open");
  s.queues.finish(*s.group);
  s.queues.close(*std::exchange(s.group, nullptr));
}

}  // namespace memspace::runtime
