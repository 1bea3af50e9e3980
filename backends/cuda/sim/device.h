// What kernels/device.h gives a kernel, when the C++ compiler builds it for the simulated runtime.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "backends/cuda/sim/traffic.h"

#define MEMSPACE_DEVICE inline
#define MEMSPACE_KERNEL(threads, blocks) void
#define MEMSPACE_PARAMETERS(Type) const Type&
#define MEMSPACE_UNROLL

namespace memspace::cuda::sim {

// What stands for a kernel in cudaLaunchKernel.
struct Kernel {
  void (*run)(const void* parameters);
  std::size_t parameter_bytes;
};

struct Position {
  unsigned thread, threads, block, blocks;
};
extern thread_local constinit Position position;

// Checks one access of the running thread, and gives the bytes behind it. After a fault they are
// scratch.
std::byte* reach(Access access, std::uint64_t address, unsigned size);
void barrier(int line);
std::uint64_t virtual_nanoseconds();

// A namespace of their own keeps these apart, at link time, from the functions that nvcc compiles.
namespace device {

inline unsigned thread_index() { return position.thread; }
inline unsigned thread_count() { return position.threads; }
inline unsigned block_index() { return position.block; }
inline unsigned block_count() { return position.blocks; }
inline void sync_threads(int line = __builtin_LINE()) { barrier(line); }
inline std::uint64_t nanoseconds() { return virtual_nanoseconds(); }

inline std::uint32_t multiply_high(std::uint32_t a, std::uint32_t b) {
  return static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32);
}
inline std::uint64_t multiply_high(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(a) * b >> 64);
}

template <typename T>
T load(const std::byte* address) {
  T value;
  std::memcpy(&value, reach(Access::load, reinterpret_cast<std::uintptr_t>(address), sizeof(T)),
              sizeof(T));
  return value;
}
inline std::uint64_t load_afresh(const std::byte* address) { return load<std::uint64_t>(address); }
template <typename T>
void store(std::byte* address, const T& value) {
  std::memcpy(reach(Access::store, reinterpret_cast<std::uintptr_t>(address), sizeof(T)), &value,
              sizeof(T));
}
template <typename T>
T load_shared(unsigned offset) {
  T value;
  std::memcpy(&value, reach(Access::shared_load, offset, sizeof(T)), sizeof(T));
  return value;
}
template <typename T>
void store_shared(unsigned offset, const T& value) {
  std::memcpy(reach(Access::shared_store, offset, sizeof(T)), &value, sizeof(T));
}

template <typename Parameters, void (*Function)(const Parameters&)>
const void* kernel_handle() {
  static constexpr Kernel kernel{
      [](const void* parameters) { Function(*static_cast<const Parameters*>(parameters)); },
      sizeof(Parameters)};
  return &kernel;
}

}  // namespace device
}  // namespace memspace::cuda::sim

namespace memspace::cuda {
namespace device = sim::device;
}
