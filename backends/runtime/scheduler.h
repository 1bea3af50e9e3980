// Streams of closures in virtual time. Work runs when something needs it, or earlier by seeded
// chance, so that a missing wait shows and replays.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "topology/support/dice.h"

namespace memspace::runtime {

// For one thread. What a task throws reaches the caller that ran it, and the task counts as done.
class Scheduler {
 public:
  using Task = std::function<void()>;
  enum class StreamId : std::uint32_t {};
  // The work that a stream held at some moment. It stays valid for ever; the default one is done.
  struct Mark {
    StreamId stream{};
    std::uint64_t position = 0;
  };

  // Seeds the choices from here on. Under 0, and many others, nothing runs until it must.
  void reseed(std::uint64_t seed);

  StreamId create_stream();
  // Its work goes on. The id may be given out again once that is done.
  void destroy_stream(StreamId stream);

  // These three never run anything.
  void push(StreamId stream, Task task);
  void wait(StreamId stream, Mark mark);
  // What follows on the stream does not run by chance, only when something needs it.
  void stall(StreamId stream);

  Mark mark(StreamId stream) const;
  bool done(Mark mark) const;
  bool idle() const { return active_.empty(); }

  // Lets time pass: by chance, runs some of the work that is ready.
  void tick();
  // Runs what the mark needs, in a seeded order, and by chance other work too. Throws DriverError
  // if nothing can run, as when a task waits for its own stream.
  void finish(Mark mark);
  void finish_all();
  // Forgets all pending work without running it, as after a fault. Every mark is then done.
  void abandon();

 private:
  struct Entry {
    Task task;
    Mark after;
    bool stalls = false;
  };
  struct StreamState {
    std::vector<Entry> entries;  // those from `head` on are pending
    std::size_t head = 0;
    std::uint64_t pushed = 0, completed = 0;
    bool running = false, destroyed = false;
  };

  void append(StreamId stream, Entry entry);
  bool ready(StreamId stream) const;
  void run_next(StreamId stream);
  void retire_next(StreamId stream);
  StreamId next_needed(Mark mark);

  std::vector<StreamState> streams_;
  std::vector<StreamId> active_;  // those with pending work, oldest first
  std::vector<StreamId> spare_;
  Dice dice_{0};
  std::uint32_t eagerness_ = 0;  // the chance, in 16, that a tick runs one more entry
};

}  // namespace memspace::runtime
