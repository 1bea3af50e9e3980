// The driver for OpenCL devices.
#include <memspace/error.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <future>
#include <unordered_map>

#include "backends/opencl/backend.h"
#include "backends/opencl/mover.h"
#include "backends/opencl/placement.h"

namespace memspace::opencl {
namespace {

// A second at most, since a program may ask for any time.
std::chrono::duration<double> stall_time(double seconds) {
  return std::chrono::duration<double>{std::min(seconds, 1.0)};
}

class OpenclDriver final : public Driver {
 public:
  explicit OpenclDriver(const Topology& topology) : topology_{topology}, placement_{topology} {
    for (const Site site : placement_.sites) platform_.context(site.context);
  }
  // No object may be released until every queue's user events are set.
  ~OpenclDriver() override {
    for (auto& [gate, opening] : gates_) opening.set_value();
    for (Queue& queue : queues_) queue.drain();
  }

  std::byte* allocate(const Allocation& request) override {
    return allocator_.allocate(placement_.homes[index_of(request.space)], request.bytes,
                               request.alignment);
  }
  void release(std::byte* block, const Allocation&) override { allocator_.release(block); }

  void upload(SpaceId space, std::byte* target, const std::byte* source,
              std::uint64_t bytes) override {
    const Spot to = allocator_.find(target);
    if (to.on_host()) return Driver::upload(space, target, source, bytes);
    MEMSPACE_CL(clEnqueueWriteBuffer, platform_.service(to.site), to.buffer, CL_FALSE, to.offset,
                bytes, source, 0, nullptr, nullptr);
    MEMSPACE_CL(clFinish, platform_.service(to.site));
  }
  void download(SpaceId space, const std::byte* source, std::byte* target,
                std::uint64_t bytes) override {
    const Spot from = allocator_.find(source);
    if (from.on_host()) return Driver::download(space, source, target, bytes);
    MEMSPACE_CL(clEnqueueReadBuffer, platform_.service(from.site), from.buffer, CL_TRUE,
                from.offset, bytes, target, 0, nullptr, nullptr);
  }

  void transfer(Stream stream, const Transfer& transfer) override {
    mover_.copy(queue(stream), transfer.source, transfer.target, transfer.bytes);
  }
  void run(Stream stream, const Nest& nest, SpaceId, SpaceId) override {
    mover_.run(queue(stream), nest);
  }
  void busy(Stream stream, double seconds) override {
    queue(stream).stall([time = stall_time(seconds)] { std::this_thread::sleep_for(time); });
  }

  bool has_gates() const override { return true; }
  Gate close_gate(Stream stream, double seconds) override {
    const Gate gate{++last_gate_};
    queue(stream).stall([opened = gates_[gate].get_future().share(), time = stall_time(seconds)] {
      opened.wait_for(time);
    });
    return gate;
  }
  void open_gate(Gate gate) override { gates_.extract(gate).mapped().set_value(); }

  // A queue is kept for reuse. Only an idle one is free of old orderings.
  Stream create_stream(DeviceId device) override {
    const Site site = placement_.sites[index_of(device)];
    for (auto spare = spare_.begin(); spare != spare_.end(); ++spare) {
      const Stream stream = *spare;
      if (queue(stream).site() != site || !queue(stream).tail().is_reached()) continue;
      spare_.erase(spare);
      return stream;
    }
    queues_.emplace_back(site);
    return Stream{queues_.size() - 1};
  }
  void destroy_stream(Stream stream) override { spare_.push_back(stream); }

  Event record(Stream stream) override {
    events_[Event{++last_event_}] = queue(stream).tail();
    return Event{last_event_};
  }
  void destroy_event(Event event) override { events_.erase(event); }
  void wait(Stream stream, Event event) override { queue(stream).wait(events_.at(event)); }
  bool poll(Event event) override { return events_.at(event).is_reached(); }
  void finish(Event event) override { events_.at(event).await(); }

  bool can_share(SpaceId from, SpaceId to) const override {
    return topology_.memory_of(from) == topology_.memory_of(to) &&
           placement_.homes[index_of(from)].kind != MemoryKind::buffer;
  }
  // Other workers and other programs may share the device.
  std::uint64_t headroom(SpaceId) const override { return std::uint64_t{32} << 20; }
  int vocabulary_level() const override { return latest_level(); }
  void withdraw(Capabilities& capabilities) const override {
    capabilities.set(Feature::huge, Support::undefined);
    if (!platform_.doubles) capabilities.set(Type::f64, Support::undefined);
  }
  Remarks remarks() const override { return placement_.remarks; }
  void reset(std::uint64_t schedule) override {
    mover_.retire();
    tuning_ = Tuning::of(schedule);
  }

 private:
  Queue& queue(Stream stream) { return queues_.at(index_of(stream)); }

  Platform& platform_ = Platform::get();
  Topology topology_;
  Placement placement_;
  Tuning tuning_;
  Allocator allocator_;
  Mover mover_{allocator_, tuning_};
  std::deque<Queue> queues_;
  std::vector<Stream> spare_;
  std::unordered_map<Event, Mark> events_;
  std::unordered_map<Gate, std::promise<void>> gates_;  // that are closed
  std::uint64_t last_event_ = 0, last_gate_ = 0;
};

}  // namespace

void require_device() { Platform::get(); }

std::unique_ptr<Driver> make_driver(const Topology& topology) {
  try {
    return std::make_unique<OpenclDriver>(topology);
  } catch (const DriverError& error) {
    throw Unavailable{std::string{"an OpenCL device is present but cannot be used: "} +
                      error.what()};
  }
}

}  // namespace memspace::opencl
