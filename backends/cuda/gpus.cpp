#include "backends/cuda/gpus.h"

#include <fmt/core.h>
#include <memspace/driver.h>
#include <memspace/error.h>

#include <algorithm>

namespace memspace::cuda {
namespace {

std::string why_no_gpu(cudaError_t error) {
  switch (error) {
    case cudaErrorInsufficientDriver:
      return fmt::format("the NVIDIA driver is missing, or too old for CUDA {}",
                         CUDART_VERSION / 1000);
    case cudaErrorStubLibrary:
      return "the libcuda that was loaded is the toolkit's stub, not the NVIDIA driver";
    case cudaSuccess:
    case cudaErrorNoDevice:
      return "the NVIDIA driver shows no device (see nvidia-smi and CUDA_VISIBLE_DEVICES)";
    case cudaErrorInitializationError:
      return "CUDA cannot start, as in a process that was forked after CUDA started";
    default:
      return "CUDA cannot start";
  }
}

}  // namespace

void Gpus::use(int wanted) {
  int present = 0;
  if (const cudaError_t error = api_.cudaGetDeviceCount(&present);
      error != cudaSuccess || present == 0) {
    api_.cudaGetLastError();
    throw Unavailable{
        fmt::format("no GPU: {}; CUDA error {}: {}; --backend cuda-sim runs the same code on a "
                    "simulated runtime",
                    why_no_gpu(error), static_cast<int>(error), api_.cudaGetErrorString(error))};
  }
  count_ = std::clamp(wanted, 1, present);
  for (auto gpu = static_cast<Gpu>(traits_.size()); gpu < count_; ++gpu) {
    traits_.push_back(query(gpu));
    load_kernels(gpu);
  }
}

GpuTraits Gpus::query(Gpu gpu) {
  const auto attribute = [&](cudaDeviceAttr which) {
    int value = 0;
    MEMSPACE_CUDA(*this, cudaDeviceGetAttribute, &value, which, gpu);
    return static_cast<unsigned>(value);
  };
  if (attribute(cudaDevAttrUnifiedAddressing) == 0) throw DriverError{"no unified addressing"};
  return {.max_threads = attribute(cudaDevAttrMaxThreadsPerBlock),
          .max_blocks = attribute(cudaDevAttrMaxGridDimX),
          .pools = attribute(cudaDevAttrMemoryPoolsSupported) != 0,
          .concurrent_managed = attribute(cudaDevAttrConcurrentManagedAccess) != 0,
          .registers_host_memory = attribute(cudaDevAttrHostRegisterSupported) != 0};
}

// Left to its first launch, loading a kernel may wait for every stream, and so hide a race.
void Gpus::load_kernels(Gpu gpu) {
  select(gpu);
  cudaFuncAttributes attributes{};
  api_.kernels.for_each([&](const void* kernel) {
    MEMSPACE_CUDA(*this, cudaFuncGetAttributes, &attributes, kernel);
  });
}

bool Gpus::all(bool GpuTraits::*trait) const {
  return std::ranges::all_of(traits_.begin(), traits_.begin() + count_, trait);
}

std::string Gpus::describe(Gpu gpu) {
  cudaDeviceProp properties{};
  MEMSPACE_CUDA(*this, cudaGetDeviceProperties, &properties, gpu);
  return fmt::format("{} (sm_{}{})", +properties.name, properties.major, properties.minor);
}

bool Gpus::connect(Gpu user, Gpu owner) {
  int possible = 0;
  MEMSPACE_CUDA(*this, cudaDeviceCanAccessPeer, &possible, user, owner);
  if (possible == 0) return false;
  select(user);
  // Access is never withdrawn: another backend of this process may rely on it.
  const cudaError_t result = api_.cudaDeviceEnablePeerAccess(owner, 0);
  const bool too_many = result == cudaErrorTooManyPeers;
  is_error(too_many ? result : cudaErrorPeerAccessAlreadyEnabled, result,
           "cudaDeviceEnablePeerAccess");
  return !too_many;
}

void Gpus::check(cudaError_t result, const char* call) {
  if (result == cudaErrorCudartUnloading) throw DriverError{"the CUDA runtime is unloading"};
  note(result, call);
  if (!failure_.empty()) throw DriverError{failure_};
}

void Gpus::note(cudaError_t result, const char* call) {
  if (result == cudaSuccess) return;
  api_.cudaGetLastError();
  // At exit the runtime may be gone, and everything with it.
  if (result == cudaErrorCudartUnloading || !failure_.empty()) return;
  failure_ = fmt::format("{} failed with CUDA error {}: {}", call, static_cast<int>(result),
                         api_.cudaGetErrorString(result));
}

bool Gpus::is_error(cudaError_t expected, cudaError_t result, const char* call) {
  if (result != expected) {
    check(result, call);
    return false;
  }
  if (result != cudaErrorNotReady) api_.cudaGetLastError();
  return true;
}

}  // namespace memspace::cuda
