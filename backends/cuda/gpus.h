// The GPUs of this process, and the one place where CUDA's results are checked.
#pragma once

#include <string>
#include <vector>

#include "backends/cuda/api.h"

// Makes a call, and throws DriverError unless it succeeds.
#define MEMSPACE_CUDA(gpus, name, ...) (gpus).check((gpus).api().name(__VA_ARGS__), #name)
// For a call that gives something back, as destructors do: the next check throws in its place.
#define MEMSPACE_CUDA_RELEASE(gpus, name, ...) (gpus).note((gpus).api().name(__VA_ARGS__), #name)

namespace memspace::cuda {

// A CUDA device ordinal.
using Gpu = int;

struct GpuTraits {
  unsigned max_threads = 0, max_blocks = 0;
  bool pools = false;
  bool concurrent_managed = false;  // the host may touch managed memory while kernels run
  bool registers_host_memory = false;
};

class Gpus {
 public:
  // Uses the first `wanted` GPUs, or as many as there are. Throws Unavailable if there is none.
  Gpus(const Api& api, int wanted) : api_{api} { use(wanted); }
  // Likewise, for another topology.
  void use(int wanted);

  const Api& api() const { return api_; }
  int count() const { return count_; }
  const GpuTraits& traits(Gpu gpu) const { return traits_[gpu]; }
  bool all(bool GpuTraits::*trait) const;
  // "NVIDIA H100 80GB HBM3 (sm_90)"
  std::string describe(Gpu gpu);

  // The current device belongs to the thread, and so to its other users too: never assume it.
  void select(Gpu gpu) { MEMSPACE_CUDA(*this, cudaSetDevice, gpu); }
  // Lets the kernels of `user` reach what cudaMalloc gives `owner`, if the hardware can.
  bool connect(Gpu user, Gpu owner);

  bool has_failed() const { return !failure_.empty(); }
  void check(cudaError_t result, const char* call);
  void note(cudaError_t result, const char* call);
  // Whether the result is the expected error, which is then cleared. Any other is checked.
  bool is_error(cudaError_t expected, cudaError_t result, const char* call);

 private:
  GpuTraits query(Gpu gpu);
  void load_kernels(Gpu gpu);

  const Api& api_;
  std::vector<GpuTraits> traits_;  // of all that have been used
  int count_ = 0;
  std::string failure_;  // the first; nothing is trusted after it
};

}  // namespace memspace::cuda
