// The driver on NVIDIA's own runtime.
#include "backends/cuda/api.h"
#include "backends/cuda/backends.h"
#include "backends/cuda/driver.h"
#include "backends/cuda/stock.h"

namespace memspace::cuda {

const Api& real_api() {
#define MEMSPACE_CUDA_REAL(name) &::name,
  static const Api api{MEMSPACE_CUDA_CALLS(MEMSPACE_CUDA_REAL) gpu_kernels(), false};
#undef MEMSPACE_CUDA_REAL
  return api;
}

std::unique_ptr<Driver> make_gpu_driver(const Topology& topology) {
  static Shelf& shelf = *new Shelf;  // a driver may outlive any static object
  return make_driver(real_api(), topology, &shelf);
}

}  // namespace memspace::cuda
