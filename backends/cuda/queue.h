// One in-order stream of the runtime, on CUDA streams.
#pragma once

#include <memspace/nest.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "backends/cuda/allocator.h"
#include "backends/cuda/host_copier.h"
#include "backends/cuda/stock.h"
#include "backends/cuda/tuning.h"

namespace memspace::cuda {

// Its work is ordered by one CUDA stream. Work for another GPU, and chunks that overlap in time,
// go on side streams that fork from that one and join it again.
class Queue {
 public:
  // Without a GPU it is a CPU's: host functions on a stream of GPU 0.
  Queue(Stock& stock, Allocator& allocator, HostCopier& copier, const Tuning& tuning,
        std::optional<Gpu> gpu);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  // Waits for its work.
  ~Queue();

  std::optional<Gpu> gpu() const { return gpu_; }
  bool idle();

  void copy(const std::byte* source, std::byte* target, std::uint64_t bytes);
  void run(const Nest& nest);
  void busy(double seconds, SpinGate gate = {});
  // The caller puts the event back.
  GpuEvent record() { return handles_.record(main().gpu, main().stream); }
  void wait(cudaEvent_t event);

 private:
  struct Lane {
    Gpu gpu = 0;
    int number = 0;  // 0 or 1 among the lanes of its GPU
    cudaStream_t stream = nullptr;
    // Pinned, and safe to reuse because only this lane's work touches it.
    std::byte* chunk = nullptr;
    std::uint64_t chunk_bytes = 0;
  };
  struct HostTask {
    Nest nest{};
    HostCopier* copier = nullptr;
    std::atomic<bool> done = false;
  };

  Lane& main() { return lanes_.front(); }
  Lane& lane(Gpu gpu, int number);
  void order(const Lane& first, const Lane& then);
  template <typename Work>
  void on_gpu(Gpu gpu, Work work);

  void run_on_host(const Lane& lane, const Nest& nest);
  bool run_in_bulk(const Nest& nest, const Home& to);
  void copy_through_pinned(const std::byte* source, std::byte* target, std::uint64_t bytes, Gpu gpu,
                           bool uploads);
  void reserve_chunk(Lane& lane, std::uint64_t bytes);

  Gpus& gpus_;
  Handles& handles_;
  Allocator& allocator_;
  HostCopier& copier_;
  const Tuning& tuning_;
  std::optional<Gpu> gpu_;
  std::deque<Lane> lanes_;
  std::vector<std::byte*> chunks_;  // those that lanes have outgrown may still be in use
  // Owned here, because CUDA skips host functions once a context has failed.
  std::deque<HostTask> host_tasks_;
};

}  // namespace memspace::cuda
