#include "backends/runtime/scheduler.h"

#include <memspace/driver.h>

#include <array>
#include <utility>

namespace memspace::runtime {

void Scheduler::reseed(std::uint64_t seed) {
  constexpr std::array<std::uint32_t, 8> choices{0, 0, 0, 0, 1, 3, 8, 14};
  dice_ = Dice{seed};
  eagerness_ = seed == 0 ? 0 : choices[dice_.below(choices.size())];
}

Scheduler::StreamId Scheduler::create_stream() {
  if (spare_.empty()) {
    streams_.emplace_back();
    return static_cast<StreamId>(streams_.size() - 1);
  }
  // Positions go on counting, so the marks of the id's last life stay done.
  const StreamId stream = spare_.back();
  spare_.pop_back();
  streams_[index_of(stream)].destroyed = false;
  return stream;
}

void Scheduler::destroy_stream(StreamId stream) {
  streams_[index_of(stream)].destroyed = true;
  if (done(mark(stream))) spare_.push_back(stream);
}

void Scheduler::append(StreamId stream, Entry entry) {
  StreamState& state = streams_[index_of(stream)];
  if (state.pushed++ == state.completed) active_.push_back(stream);
  state.entries.push_back(std::move(entry));
}

void Scheduler::push(StreamId stream, Task task) { append(stream, {.task = std::move(task)}); }

void Scheduler::wait(StreamId stream, Mark mark) {
  if (!done(mark)) append(stream, {.after = mark});
}

void Scheduler::stall(StreamId stream) { append(stream, {.stalls = true}); }

Scheduler::Mark Scheduler::mark(StreamId stream) const {
  return {stream, streams_[index_of(stream)].pushed};
}

bool Scheduler::done(Mark mark) const {
  return mark.position == 0 || streams_[index_of(mark.stream)].completed >= mark.position;
}

bool Scheduler::ready(StreamId stream) const {
  const StreamState& state = streams_[index_of(stream)];
  return !state.running && done(state.entries[state.head].after);
}

void Scheduler::retire_next(StreamId stream) {
  StreamState& state = streams_[index_of(stream)];
  state.running = false;
  ++state.head;
  if (++state.completed < state.pushed) return;
  state.entries.clear();
  state.head = 0;
  std::erase(active_, stream);
  if (state.destroyed) spare_.push_back(stream);
}

void Scheduler::run_next(StreamId stream) {
  // The task may add streams and entries, so no reference outlives the call.
  StreamState& state = streams_[index_of(stream)];
  const Task task = std::exchange(state.entries[state.head].task, nullptr);
  state.running = true;
  try {
    if (task) task();
  } catch (...) {
    retire_next(stream);
    throw;
  }
  retire_next(stream);
}

void Scheduler::tick() {
  while (eagerness_ != 0 && !idle() && dice_.below(16) < eagerness_) {
    const StreamId stream = active_[dice_.below(active_.size())];
    const StreamState& state = streams_[index_of(stream)];
    if (ready(stream) && !state.entries[state.head].stalls) run_next(stream);
  }
}

// A wait is always for earlier work, so following waits ends at an entry that is ready or running.
Scheduler::StreamId Scheduler::next_needed(Mark mark) {
  StreamId stream = mark.stream;
  while (!ready(stream)) {
    const StreamState& state = streams_[index_of(stream)];
    if (state.running) throw DriverError{"nothing can run: a task waits for work that follows it"};
    stream = state.entries[state.head].after.stream;
  }
  return stream;
}

void Scheduler::finish(Mark mark) {
  while (!done(mark)) {
    run_next(next_needed(mark));
    tick();
  }
}

void Scheduler::finish_all() {
  // Either one stream at a time, which inverts the order of whole ops, or finely interleaved.
  const bool interleave = active_.size() > 1 && dice_.one_in(2);
  while (!idle()) {
    const Mark last = mark(active_[dice_.below(active_.size())]);
    if (interleave) {
      run_next(next_needed(last));
    } else {
      finish(last);
    }
  }
}

void Scheduler::abandon() {
  while (!idle()) retire_next(active_.back());
}

}  // namespace memspace::runtime
