// A simulated CUDA runtime, as hostile as CUDA's documentation allows. docs/cuda.md lists what it
// enforces. Any number may exist; the functions of simulated_api() serve the one that is entered.
#pragma once

#include <boost/container/flat_set.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/cuda/api.h"
#include "backends/cuda/sim/costs.h"
#include "backends/cuda/sim/hardware.h"
#include "backends/cuda/sim/memory.h"
#include "backends/cuda/sim/traffic.h"
#include "backends/cuda/sim/violation.h"
#include "backends/runtime/scheduler.h"

namespace memspace::cuda::sim {

const Api& simulated_api();

// The state behind the calls, which are in calls_*.cpp.
class Machine {
 public:
  struct Stream {
    int gpu = 0;
    std::uint32_t number = 0;
    runtime::Scheduler::StreamId id{};
    Clock clock;
    Moment last_work;  // its own last copy, fill, kernel or host function
    bool live = true;
  };
  struct Event {
    int gpu = 0;
    runtime::Scheduler::Mark mark;
    Clock clock;
    bool live = true;
  };
  struct Pool {
    int gpu = 0;
    bool live = true;
  };

  // While one exists, this thread's calls go to that machine.
  class Entered {
   public:
    explicit Entered(Machine& machine);
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;
    ~Entered();

   private:
    Machine* outer_;
  };

  Machine(const Hardware& traits, std::uint64_t seed);
  static Machine& entered();

  // Serves one call. `body` returns its result, or throws Refusal or Violation.
  template <typename Body>
  cudaError_t serve(const char* call, Body body) {
    cudaError_t result = begin_call(call);
    try {
      if (result == cudaSuccess) result = body();
    } catch (const Refusal& refusal) {
      result = refusal.error;
    } catch (const Violation& violation) {
      fail(call, violation);
      reported_ = true;
    }
    return end_call(result);
  }

  // Each flags a handle that is dead or was never given out.
  Stream& stream(cudaStream_t handle);
  Event& event(cudaEvent_t handle);
  Pool& pool(cudaMemPool_t handle);
  void require_gpu(int gpu) const {
    require(gpu >= 0 && gpu < hardware.gpus, cudaErrorInvalidDevice);
  }

  // The next place on the stream, after all that the host has seen finish.
  Work next_work(Stream& stream);
  // Runs the task at a seeded moment, unless the machine has failed by then.
  template <typename Task>
  void defer(Stream& stream, const char* call, Task task) {
    Work next = next_work(stream);
    if (std::string_view{call} != "cudaFreeAsync") stream.last_work = next.moment;
    scheduler.push(stream.id, [this, call, work = std::move(next), task = std::move(task)] {
      if (!violation_) observe(call, [&] { task(work); });
    });
  }
  // What the body flags, a later call reports.
  template <typename Body>
  void observe(const char* call, Body body) {
    try {
      body();
    } catch (const Violation& violation) {
      fail(call, violation);
    }
  }
  // Blocks the host, which then knows of the clock's work. Reports a violation at once.
  void finish(runtime::Scheduler::Mark mark, const Clock& clock);
  // As when a call stalls: the work runs, but nothing has promised the host so.
  void drain() { scheduler.finish_all(); }

  // Makes some GPU current, as other users of the thread might between the driver's calls.
  void scramble_current_gpu() { current_gpu = static_cast<int>(dice.below(hardware.gpus)); }
  const std::optional<Violation>& violation() const { return violation_; }
  // What has not been given back, in words; empty if nothing.
  std::string leaks() const;

  const Hardware hardware;
  Dice dice;
  Memory memory;
  runtime::Scheduler scheduler;
  // Dead ones stay, so that no handle is given out twice.
  std::vector<Stream> streams;
  std::vector<Event> events;
  std::vector<Pool> pools;
  boost::container::flat_set<std::pair<int, const void*>> loaded_kernels;  // with their GPUs
  std::array<std::uint32_t, Hardware::most_gpus> peers_enabled{};  // by user, a bit for each owner
  Clock host_clock;
  int current_gpu = 0;
  int pending_kernels = 0;
  cudaError_t last_error = cudaSuccess;
  bool in_host_function = false;
  bool unloading = false;          // as at exit: every call fails
  std::optional<Traffic> traffic;  // counted if present
  std::optional<Costs> costs;      // likewise

 private:
  bool has_work_in_flight() const;
  cudaError_t begin_call(const char* call);
  cudaError_t end_call(cudaError_t result);
  void fail(const char* call, const Violation& violation);

  std::optional<Violation> violation_;
  bool reported_ = false;
  std::uint64_t forks_at_start_;
};

// The handle of the last stream, event or pool in its list.
template <typename Handle, typename Object>
Handle handle_of_last(const std::vector<Object>& objects) {
  return reinterpret_cast<Handle>(objects.size() << 4);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace memspace::cuda::sim
