// The gates that hold a driver's streams, and which streams and events lie behind each. Every
// record, wait and finish goes through here, so that the host opens only the gates in its way.
#pragma once

#include <memspace/driver.h>

#include <unordered_set>
#include <vector>

namespace memspace::runtime {

class Gates {
 public:
  explicit Gates(Driver& driver) : driver_{driver} {}

  void close(Stream stream, double seconds);
  Event record(Stream stream);
  void wait(Stream stream, Event event);
  void finish(Event event);
  void open_all();

 private:
  struct Closed {
    Gate gate;
    std::unordered_set<Stream> streams;
    std::unordered_set<Event> events;
  };

  void open(std::size_t index);

  Driver& driver_;
  std::vector<Closed> closed_;  // oldest first
};

}  // namespace memspace::runtime
