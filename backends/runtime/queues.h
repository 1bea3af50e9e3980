// Queues as groups of a driver's streams, and the pending ops that hold memory meanwhile.
#pragma once

#include <memspace/driver.h>

#include <boost/container/small_vector.hpp>
#include <list>
#include <variant>
#include <vector>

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
  bool aside = false;  // on a second stream, between a Fork and a Join
};
struct Fork {};
struct Join {};
struct Busy {
  double seconds;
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
struct Lane {
  struct Pending {
    Event done;
    Accesses accesses;
  };
  struct Track {
    DeviceId device;
    bool aside;
    Stream stream;
  };

  DeviceId device{};
  boost::container::small_vector<Track, 2> tracks;
  std::list<Pending> pending;  // oldest first
  bool closed = false;
};

class Queues {
 public:
  explicit Queues(Driver& driver) : driver_{driver} {}

  Lane& open(DeviceId device);
  // Its work goes on.
  void close(Lane& lane);

  // Holds what is accessed until the steps are done.
  void enqueue(Lane& lane, const std::vector<Step>& steps, Accesses&& accesses);
  // Runs the steps to their end, in no order with any queue.
  void run_now(const std::vector<Step>& steps);

  Event record(Lane& lane);
  void wait(Lane& lane, Event event);
  // Orders what follows on the lane after the pending ops that use the block, or that write it.
  void follow(Lane& lane, const Block& block, bool writes_only);

  void finish(Lane& lane);
  void finish_writes(const Block& block);
  // Lets go of everything, too.
  void finish_all();
  // Lets go of what finished ops held.
  void retire();

  // Drops every lane, done or not, and seeds the order in which finish_all takes them.
  void clear(std::uint64_t seed);

 private:
  Stream stream_of(Lane& lane, DeviceId device, bool aside = false);
  Stream issue(Lane& lane, DeviceId first, const std::vector<Step>& steps, bool come_back);
  void order(Stream earlier, Stream later);
  void finish(Stream stream);
  void retire_oldest(Lane& lane);
  void destroy_streams(Lane& lane);

  Driver& driver_;
  std::list<Lane> lanes_;
  Lane immediate_;
  Dice dice_{0};
};

}  // namespace memspace::runtime
