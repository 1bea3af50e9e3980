#include "backends/runtime/gates.h"

namespace memspace::runtime {

void Gates::close(Stream stream, double seconds) {
  if (closed_.size() == Driver::most_closed_gates) open(0);
  closed_.push_back({driver_.close_gate(stream, seconds), {stream}});
}

Event Gates::record(Stream stream) {
  const Event event = driver_.record(stream);
  for (Closed& closed : closed_) {
    if (closed.streams.contains(stream)) {
      closed.events.insert(event);
    } else {
      closed.events.erase(event);  // the handle may have been another event's
    }
  }
  return event;
}

void Gates::wait(Stream stream, Event event) {
  driver_.wait(stream, event);
  for (Closed& closed : closed_) {
    if (closed.events.contains(event)) closed.streams.insert(stream);
  }
}

// The newest first, so that a queue which fails to wait for an older one gets ahead of it.
void Gates::finish(Event event) {
  for (std::size_t i = closed_.size(); i-- > 0;) {
    if (closed_[i].events.contains(event)) open(i);
  }
  driver_.finish(event);
}

void Gates::open_all() {
  while (!closed_.empty()) open(closed_.size() - 1);
}

void Gates::open(std::size_t index) {
  const Gate gate = closed_[index].gate;
  closed_.erase(closed_.begin() + static_cast<std::ptrdiff_t>(index));
  driver_.open_gate(gate);
}

}  // namespace memspace::runtime
