// queue, record, wait, sync and busy, which order work.
#include "backends/runtime/state.h"

namespace memspace::runtime {

void run(State& s, const op::Queue& op, Outcome&) {
  require(index_of(op.device) < s.topology.devices().size(), "the topology has no such device");
  s.names.emplace(s.result, &s.queues.open(op.device));
}

void run(State& s, const op::Record&, Outcome&) {
  s.names.emplace(s.result, s.queues.record(s.own_lane()));
}

void run(State& s, const op::Wait& op, Outcome&) {
  s.queues.wait(s.own_lane(), s.find<Event>(op.event, "an event"));
}

void run(State& s, const op::Sync& op, Outcome&) {
  if (!op.name) return s.queues.finish_all();
  const auto found = s.names.find(*op.name);
  if (found != s.names.end() && std::holds_alternative<Event>(found->second)) {
    return s.driver->finish(std::get<Event>(found->second));
  }
  s.queues.finish(*s.find<Lane*>(*op.name, "a queue or an event"));
}

void run(State& s, const op::Busy& op, Outcome&) {
  s.own_lane();
  require(op.seconds >= 0, "a time is never negative");
  for (const Name name : op.holds) s.job.touch(s.array(name), false);
  s.job.busy(op.seconds);
  s.job.commit();
}

}  // namespace memspace::runtime
