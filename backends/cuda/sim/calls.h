// The simulated runtime's functions, with the names and parameters of NVIDIA's.
#pragma once

#include <type_traits>

#include "backends/cuda/api.h"
#include "backends/cuda/sim/machine.h"

namespace memspace::cuda::sim {

#define MEMSPACE_CUDA_DECLARE(name) decltype(::name) name;
MEMSPACE_CUDA_QUERIES(MEMSPACE_CUDA_DECLARE)
#undef MEMSPACE_CUDA_DECLARE

// A command takes the entered machine first, and fails by throwing Refusal or Violation.
template <typename... Parameters>
auto command_like(cudaError_t (*)(Parameters...)) -> void (*)(Machine&, Parameters...);
#define MEMSPACE_CUDA_DECLARE(name) std::remove_pointer_t<decltype(command_like(&::name))> name;
MEMSPACE_CUDA_COMMANDS(MEMSPACE_CUDA_DECLARE)
#undef MEMSPACE_CUDA_DECLARE

cudaError_t limit_block(void* base, std::size_t bytes);

}  // namespace memspace::cuda::sim
