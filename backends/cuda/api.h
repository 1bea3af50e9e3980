// The CUDA runtime as a table of functions, so that one object code serves the real runtime and
// the simulated one.
#pragma once

#include <cuda_runtime_api.h>

#include "backends/cuda/kernels/kernels.h"

// Every call that the driver makes. A query's result is an answer; any other succeeds or fails.
#define MEMSPACE_CUDA_CALLS(X) MEMSPACE_CUDA_QUERIES(X) MEMSPACE_CUDA_COMMANDS(X)
#define MEMSPACE_CUDA_QUERIES(X) \
  X(cudaGetLastError) X(cudaGetErrorString) X(cudaStreamQuery) X(cudaEventQuery)
#define MEMSPACE_CUDA_COMMANDS(X) \
  X(cudaGetDeviceCount)           \
  X(cudaGetDeviceProperties)      \
  X(cudaDeviceGetAttribute)       \
  X(cudaSetDevice)                \
  X(cudaDeviceCanAccessPeer)      \
  X(cudaDeviceEnablePeerAccess)   \
  X(cudaMemGetInfo)               \
  X(cudaMalloc)                   \
  X(cudaMallocManaged)            \
  X(cudaFree)                     \
  X(cudaHostAlloc)                \
  X(cudaFreeHost)                 \
  X(cudaHostRegister)             \
  X(cudaHostUnregister)           \
  X(cudaHostGetDevicePointer)     \
  X(cudaMemPoolCreate)            \
  X(cudaMemPoolDestroy)           \
  X(cudaMemPoolSetAttribute)      \
  X(cudaMallocFromPoolAsync)      \
  X(cudaFreeAsync)                \
  X(cudaStreamCreateWithFlags)    \
  X(cudaStreamDestroy)            \
  X(cudaStreamSynchronize)        \
  X(cudaStreamWaitEvent)          \
  X(cudaEventCreateWithFlags)     \
  X(cudaEventDestroy)             \
  X(cudaEventRecord)              \
  X(cudaEventSynchronize)         \
  X(cudaMemcpyAsync)              \
  X(cudaMemcpyPeerAsync)          \
  X(cudaMemsetAsync)              \
  X(cudaFuncGetAttributes)        \
  X(cudaLaunchKernel)             \
  X(cudaLaunchHostFunc)

namespace memspace::cuda {

struct Api {
#define MEMSPACE_CUDA_MEMBER(name) decltype(&::name) name;
  MEMSPACE_CUDA_CALLS(MEMSPACE_CUDA_MEMBER)
#undef MEMSPACE_CUDA_MEMBER

  Kernels kernels;
  bool simulated;
  // No call of CUDA's. Tells the simulated runtime that a block is now a new allocation of `bytes`,
  // at most its own size, or with 0 that it is free. So its checks stay exact on reused blocks.
  cudaError_t (*limit_block)(void* base, std::size_t bytes) = [](void*, std::size_t) {
    return cudaSuccess;
  };
};

// NVIDIA's runtime, with the kernels that nvcc compiled.
const Api& real_api();

}  // namespace memspace::cuda
