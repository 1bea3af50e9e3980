// Queues, events, waits and stalls at random. Those that a program needs come from the builder.
#include "proptests/moves/parts.h"

namespace memspace::generating {
namespace {

// A move that hands `use` a queue, and a recent event if there is one.
template <void (*use)(ProgramBuilder&, Name queue, const Entry* event)>
Move on_queue(unsigned weight, bool repeatable = true) {
  const auto add = [](ProgramBuilder& b) {
    if (const std::optional<Name> queue = b.some_queue()) use(b, *queue, b.recent(Role::event));
  };
  return {.weight = weight, .add = add, .needs_queues = true, .repeatable = repeatable};
}

const Entry* new_event(ProgramBuilder& b) { return b.propose({op::Record{}, {}, b.some_queue()}); }

// Asking for the queue may have made one.
void add_queue(ProgramBuilder&, Name, const Entry*) {}

void add_record(ProgramBuilder& b, Name, const Entry*) { new_event(b); }

void add_wait(ProgramBuilder& b, Name queue, const Entry* event) {
  if (event == nullptr) event = new_event(b);
  if (event != nullptr) b.propose({op::Wait{event->name}, {}, queue});
}

void add_sync(ProgramBuilder& b, Name queue, const Entry* event) {
  b.propose({op::Sync{event != nullptr && b.coin() ? event->name : queue}});
}

void add_busy(ProgramBuilder& b, Name queue, const Entry*) {
  op::Busy busy{b.dice.any_of({5e-6, 50e-6, 200e-6})};
  const Entry* held = b.recent(&Entry::is_array);
  if (held != nullptr && b.coin()) busy.holds.push_back(held->name);
  b.propose({busy, {}, queue});
  if (!busy.holds.empty()) disturb_source(b, *held);
}

}  // namespace

Move move_for(Of<op::Queue>) { return on_queue<add_queue>(1, false); }
Move move_for(Of<op::Record>) { return on_queue<add_record>(1); }
Move move_for(Of<op::Wait>) { return on_queue<add_wait>(2); }
Move move_for(Of<op::Sync>) { return on_queue<add_sync>(1); }
Move move_for(Of<op::Busy>) { return on_queue<add_busy>(2); }

}  // namespace memspace::generating
