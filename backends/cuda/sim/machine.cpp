#include "backends/cuda/sim/machine.h"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <utility>

namespace memspace::cuda::sim {
namespace {

thread_local Machine* entered_machine = nullptr;

// How many forks lie between the first process and this one.
std::uint64_t fork_depth() {
  static std::uint64_t depth = 0;
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { ++depth; });
  return depth;
}

template <typename Object>
Object& live_object(std::vector<Object>& objects, const void* handle, const char* what) {
  const std::size_t index = (reinterpret_cast<std::uintptr_t>(handle) >> 4) - 1;
  if (index >= objects.size() || !objects[index].live) {
    flag(fmt::format("uses {} that is destroyed, or was never made", what),
         cudaErrorInvalidResourceHandle);
  }
  return objects[index];
}

}  // namespace

Machine::Entered::Entered(Machine& machine) : outer_{std::exchange(entered_machine, &machine)} {}
Machine::Entered::~Entered() { entered_machine = outer_; }
Machine& Machine::entered() { return *entered_machine; }

Machine::Machine(const Hardware& traits, std::uint64_t seed)
    : hardware{traits}, dice{seed}, memory{hardware, dice}, forks_at_start_{fork_depth()} {
  scheduler.reseed(seed);
}

bool Machine::has_work_in_flight() const {
  return std::ranges::any_of(streams,
                             [&](const Stream& one) { return !host_clock.follows(one.last_work); });
}

cudaError_t Machine::begin_call(const char* call) {
  if (costs) costs->count(call, has_work_in_flight());
  if (in_host_function) {
    fail(call, {cudaErrorNotPermitted, "is called from a host function"});
    reported_ = true;
  }
  if (hardware.start_error != cudaSuccess) return hardware.start_error;
  if (unloading) return cudaErrorCudartUnloading;
  if (fork_depth() != forks_at_start_) return cudaErrorInitializationError;
  if (reported_) return violation_->error;
  memory.bar_host_from_managed(false);
  scheduler.tick();
  if (hardware.stalls && dice.one_in(32)) drain();
  // Any later call may be the first to hear of a fault.
  reported_ = violation_ && dice.one_in(4);
  return reported_ ? violation_->error : cudaSuccess;
}

cudaError_t Machine::end_call(cudaError_t result) {
  if (reported_ && !unloading) result = violation_->error;
  if (result != cudaSuccess && result != cudaErrorNotReady) last_error = result;
  memory.bar_host_from_managed(pending_kernels > 0 && !violation_);
  return result;
}

void Machine::fail(const char* call, const Violation& violation) {
  if (!violation_) violation_ = {violation.error, fmt::format("{}: {}", call, violation.what)};
}

Machine::Stream& Machine::stream(cudaStream_t handle) {
  if (handle == nullptr || handle == cudaStreamLegacy || handle == cudaStreamPerThread) {
    flag("uses a default stream");
  }
  return live_object(streams, handle, "a stream");
}

Machine::Event& Machine::event(cudaEvent_t handle) {
  return live_object(events, handle, "an event");
}
Machine::Pool& Machine::pool(cudaMemPool_t handle) { return live_object(pools, handle, "a pool"); }

Work Machine::next_work(Stream& stream) {
  stream.clock.join(host_clock);
  const Moment moment = stream.clock.advance(stream.number);
  return {stream.gpu, moment, stream.clock, memory.allocations()};
}

void Machine::finish(runtime::Scheduler::Mark mark, const Clock& clock) {
  scheduler.finish(mark);
  host_clock.join(clock);
  reported_ = violation_.has_value();
}

std::string Machine::leaks() const {
  const std::size_t blocks = memory.live_blocks();
  const auto live = [](const auto& objects) {
    return std::ranges::count_if(objects, [](const auto& one) { return one.live; });
  };
  if (blocks + live(streams) + live(events) + live(pools) == 0) return {};
  return fmt::format("allocations: {}, streams: {}, events: {}, pools: {}", blocks, live(streams),
                     live(events), live(pools));
}

}  // namespace memspace::cuda::sim
