// Errors, devices and peers, and the table of all calls.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "backends/cuda/sim/calls.h"

namespace memspace::cuda::sim {

const Api& simulated_api() {
#define MEMSPACE_CUDA_QUERY(name) &sim::name,
#define MEMSPACE_CUDA_COMMAND(name)                \
  [](auto... arguments) {                          \
    return Machine::entered().serve(#name, [&] {   \
      sim::name(Machine::entered(), arguments...); \
      return cudaSuccess;                          \
    });                                            \
  },
  static const Api api{MEMSPACE_CUDA_QUERIES(MEMSPACE_CUDA_QUERY)
                           MEMSPACE_CUDA_COMMANDS(MEMSPACE_CUDA_COMMAND) simulated_kernels(),
                       true, limit_block};
#undef MEMSPACE_CUDA_QUERY
#undef MEMSPACE_CUDA_COMMAND
  return api;
}

cudaError_t cudaGetLastError() {
  Machine& machine = Machine::entered();
  // The want of a driver cannot be cleared.
  return std::exchange(machine.last_error, machine.hardware.start_error);
}

const char* cudaGetErrorString(cudaError_t error) {
  const std::optional<Violation>& violation = Machine::entered().violation();
  return violation && violation->error == error ? violation->what.c_str()
                                                : "refused by the simulated runtime";
}

void cudaGetDeviceCount(Machine& machine, int* count) { *count = machine.hardware.gpus; }

void cudaGetDeviceProperties(Machine& machine, cudaDeviceProp* properties, int gpu) {
  machine.require_gpu(gpu);
  *properties = {.name = "simulated", .major = 9, .minor = 0};
}

void cudaDeviceGetAttribute(Machine& machine, int* value, cudaDeviceAttr attribute, int gpu) {
  machine.require_gpu(gpu);
  const Hardware& hardware = machine.hardware;
  using Answer = std::pair<cudaDeviceAttr, unsigned>;
  const Answer known[]{{cudaDevAttrUnifiedAddressing, 1},
                       {cudaDevAttrMaxThreadsPerBlock, hardware.max_threads},
                       {cudaDevAttrMaxGridDimX, hardware.max_blocks},
                       {cudaDevAttrMemoryPoolsSupported, hardware.pools},
                       {cudaDevAttrConcurrentManagedAccess, hardware.concurrent_managed},
                       {cudaDevAttrHostRegisterSupported, hardware.registers_host_memory}};
  const auto* found = std::ranges::find(known, attribute, &Answer::first);
  if (found == std::end(known))
    flag(fmt::format("attribute {} is not simulated", static_cast<int>(attribute)));
  *value = static_cast<int>(found->second);
}

void cudaSetDevice(Machine& machine, int gpu) {
  machine.require_gpu(gpu);
  machine.current_gpu = gpu;
}

void cudaDeviceCanAccessPeer(Machine& machine, int* possible, int user, int owner) {
  machine.require_gpu(user);
  machine.require_gpu(owner);
  *possible = machine.hardware.can_reach(user, owner) ? 1 : 0;
}

void cudaDeviceEnablePeerAccess(Machine& machine, int owner, unsigned flags) {
  machine.require_gpu(owner);
  require(flags == 0);
  require(machine.hardware.can_reach(machine.current_gpu, owner), cudaErrorInvalidDevice);
  std::uint32_t& enabled = machine.peers_enabled[machine.current_gpu];
  require((enabled >> owner & 1) == 0, cudaErrorPeerAccessAlreadyEnabled);
  require(std::popcount(enabled) < machine.hardware.most_peers, cudaErrorTooManyPeers);
  enabled |= 1U << owner;
}

}  // namespace memspace::cuda::sim
