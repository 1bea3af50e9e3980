#include "backends/cuda/sim/costs.h"

#include <algorithm>
#include <initializer_list>

namespace memspace::cuda::sim {

void Costs::count(std::string_view call, bool in_flight) {
  const auto among = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, call) > 0;
  };
  ++calls;
  work += among({"cudaMemcpyAsync", "cudaMemcpyPeerAsync", "cudaMemsetAsync", "cudaLaunchKernel",
                 "cudaLaunchHostFunc"});
  waits += among({"cudaStreamSynchronize", "cudaEventSynchronize"});
  handles += among({"cudaStreamCreateWithFlags", "cudaStreamDestroy", "cudaEventCreateWithFlags",
                    "cudaEventDestroy", "cudaMemPoolCreate", "cudaMemPoolDestroy"});
  if (among({"cudaFuncGetAttributes", "cudaMalloc", "cudaMallocManaged", "cudaFree",
             "cudaHostAlloc", "cudaFreeHost", "cudaHostRegister", "cudaHostUnregister"})) {
    ++fences;
    fences_in_flight += in_flight;
  }
}

}  // namespace memspace::cuda::sim
