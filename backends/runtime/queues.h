// Queues as groups of a driver's streams, and the pending ops that hold memory meanwhile.
#pragma once

#include <memspace/driver.h>

#include <boost/container/small_vector.hpp>
#include <list>
#include <variant>
#include <vector>

#include "backends/runtime/gates.h"
#include "backends/runtime/heap.h"
#include "topology/support/dice.h"

namespace memspace::runtime {

// What an op asks of the driver, in order.
namespace step {
struct Run {
  Nest nest;
  DeviceId device;
  SpaceId from, to;
};
struct Move {
  Transfer transfer;
  bool on_side = false;  // on a second stream, between a Fork and a Join
};
struct Fork {};
struct Join {};
struct Busy {
  double seconds;
  bool until_sync;
};
}  // namespace step
using Step = std::variant<step::Run, step::Move, step::Fork, step::Join, step::Busy>;

struct Access {
  Hold lease;
  bool writes = false;
};
using Accesses = boost::container::small_vector<Access, 4>;

// One queue. Its work starts and ends on its own device's stream, and crosses by events to a stream
// of any other device that must run a part. No stream serves two queues, so none orders them.
struct Queue {
  struct Pending {
    Event done;
    Accesses accesses;
  };
  struct DeviceStream {
    DeviceId device;
    bool on_side;
    Stream stream;
  };

  DeviceId device{};
  boost::container::small_vector<DeviceStream, 2> streams;
  std::list<Pending> pending;  // oldest first
  bool closed = false;
};

class Queues {
 public:
  explicit Queues(Driver& driver) : driver_{driver} {}

  Queue& open(DeviceId device);
  // Its work goes on.
  void close(Queue& queue);

  // Holds what is accessed until the steps are done.
  void enqueue(Queue& queue, const std::vector<Step>& steps, Accesses&& accesses);
  // Runs the steps to their end, in no order with any queue.
  void run_now(const std::vector<Step>& steps);

  Event record(Queue& queue);
  void wait(Queue& queue, Event event);
  // Orders what follows on the queue after the pending ops that use the block, or that write it.
  void follow(Queue& queue, const Block& block, bool writes_only);

  void finish(Queue& queue);
  void finish(Event event) { gates_.finish(event); }
  void finish_writes(const Block& block);
  // Lets go of everything, too.
  void finish_all();
  // Lets go of what finished ops held.
  void retire();

  // Drops every queue, done or not, and seeds the order in which finish_all takes them.
  void clear(std::uint64_t seed);

 private:
  Stream stream_of(Queue& queue, DeviceId device, bool on_side = false);
  Stream issue(Queue& queue, DeviceId first, const std::vector<Step>& steps, bool come_back);
  void order(Stream earlier, Stream later);
  void finish(Stream stream);
  void retire_oldest(Queue& queue);
  void destroy_streams(Queue& queue);

  Driver& driver_;
  Gates gates_{driver_};
  std::list<Queue> queues_;
  Queue immediate_;
  Dice dice_{0};
};

}  // namespace memspace::runtime
