// All that a kernel may ask of the GPU. Memory is reached only through these functions, so that the
// simulated runtime sees every access.
#pragma once

#ifndef __CUDACC__
#include "backends/cuda/sim/device.h"
#else

#include <cstddef>
#include <cstdint>

#define MEMSPACE_DEVICE __device__ __forceinline__
// `blocks` is how many must fit a multiprocessor at once. Unless it is told, the compiler aims for
// the most, and saves registers by waiting for each load before it starts the next.
#define MEMSPACE_KERNEL(threads, blocks) __global__ void __launch_bounds__(threads, blocks)
// Without the attribute, indexing an array among the parameters may copy them to local memory.
#define MEMSPACE_PARAMETERS(Type) const __grid_constant__ Type
#define MEMSPACE_UNROLL _Pragma("unroll")

namespace memspace::cuda::device {

MEMSPACE_DEVICE unsigned thread_index() { return threadIdx.x; }
MEMSPACE_DEVICE unsigned thread_count() { return blockDim.x; }
MEMSPACE_DEVICE unsigned block_index() { return blockIdx.x; }
MEMSPACE_DEVICE unsigned block_count() { return gridDim.x; }
MEMSPACE_DEVICE void sync_threads() { __syncthreads(); }
MEMSPACE_DEVICE std::uint64_t nanoseconds() {
  std::uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

MEMSPACE_DEVICE std::uint32_t multiply_high(std::uint32_t a, std::uint32_t b) {
  return __umulhi(a, b);
}
MEMSPACE_DEVICE std::uint64_t multiply_high(std::uint64_t a, std::uint64_t b) {
  return __umul64hi(a, b);
}

template <typename T>
MEMSPACE_DEVICE T load(const std::byte* address) {
  return *reinterpret_cast<const T*>(address);
}
// Sees what the host writes to pinned memory while the kernel runs.
MEMSPACE_DEVICE std::uint64_t load_afresh(const std::byte* address) {
  return *reinterpret_cast<const volatile std::uint64_t*>(address);
}
template <typename T>
MEMSPACE_DEVICE void store(std::byte* address, const T& value) {
  *reinterpret_cast<T*>(address) = value;
}

// The block's shared memory, whose size the launch gives.
extern __shared__ __align__(16) std::byte shared_bytes[];

template <typename T>
MEMSPACE_DEVICE T load_shared(unsigned offset) {
  return load<T>(shared_bytes + offset);
}
template <typename T>
MEMSPACE_DEVICE void store_shared(unsigned offset, const T& value) {
  store(shared_bytes + offset, value);
}

template <typename Parameters, void (*Function)(Parameters)>
const void* kernel_handle() {
  return reinterpret_cast<const void*>(Function);
}

}  // namespace memspace::cuda::device

#endif
