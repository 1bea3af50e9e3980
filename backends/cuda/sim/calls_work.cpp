// Copies, fills and launches.
#include <cstring>
#include <vector>

#include "backends/cuda/sim/calls.h"
#include "backends/cuda/sim/device.h"
#include "backends/cuda/sim/grid.h"

namespace memspace::cuda::sim {
namespace {

constexpr std::size_t most_shared_bytes = 48 << 10;

bool gpu_maps(const Machine& machine, int gpu, const Block& block) {
  if (block.kind == Block::Kind::pooled) return block.gpu == gpu;
  return block.kind != Block::Kind::device || block.gpu == gpu ||
         (machine.peers_enabled[gpu] >> block.gpu & 1) != 0;
}

// One end of a copy.
struct CopyEnd {
  const void* pointer;
  const Block* block;  // null for pageable memory

  bool on_host() const { return !on_gpu() && !managed(); }
  bool on_gpu() const { return block != nullptr && block->on_gpu(); }
  bool managed() const { return block != nullptr && block->kind == Block::Kind::managed; }
};

struct CopyRequest {
  CopyEnd from, to;
  std::size_t size;
};

CopyRequest checked_copy(Machine& machine, void* target, const void* source, std::size_t size) {
  if (size == 0) flag("copies no bytes");
  const CopyRequest copy{{source, machine.memory.holding(source, size)},
                         {target, machine.memory.holding(target, size)},
                         size};
  const auto from = reinterpret_cast<std::uintptr_t>(source);
  const auto to = reinterpret_cast<std::uintptr_t>(target);
  if (from < to + size && to < from + size) flag("copies between ranges that overlap");
  for (const CopyEnd& end : {copy.from, copy.to}) {
    if (end.block != nullptr && end.block->freeing) flag("uses memory after cudaFreeAsync");
  }
  return copy;
}

void check_direction(const CopyRequest& copy, cudaMemcpyKind kind) {
  if (kind == cudaMemcpyDefault) return;
  const auto agrees = [](const CopyEnd& end, bool host) {
    return host ? !end.on_gpu() : !end.on_host();
  };
  if (!agrees(copy.from, kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice) ||
      !agrees(copy.to, kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost)) {
    flag("names a direction that its pointers contradict");
  }
}

// A pageable source may be read at the call, at the stream's turn, or with the host waiting for it.
void issue_copy(Machine& machine, Machine::Stream& stream, const char* call,
                const CopyRequest& copy) {
  const bool blocks = copy.from.on_host() && copy.to.on_host();
  const bool pageable = copy.from.block == nullptr || copy.to.block == nullptr;
  const std::uint32_t choice = pageable && !blocks ? machine.dice.below(3) : 0;
  std::vector<std::byte> snapshot;
  if (choice == 1 && copy.from.block == nullptr) {
    const auto* source = static_cast<const std::byte*>(copy.from.pointer);
    snapshot.assign(source, source + copy.size);
  }
  machine.defer(stream, call, [&machine, copy, snapshot = std::move(snapshot)](const Work& work) {
    const auto bytes_at = [&](const CopyEnd& end) {
      return end.block == nullptr ? const_cast<void*>(end.pointer)
                                  : machine.memory.bytes_for(end.pointer, copy.size, work);
    };
    std::memcpy(bytes_at(copy.to), snapshot.empty() ? bytes_at(copy.from) : snapshot.data(),
                copy.size);
  });
  if (blocks) machine.finish(machine.scheduler.mark(stream.id), stream.clock);
  if (choice == 2) machine.scheduler.finish(machine.scheduler.mark(stream.id));
}

class KernelMemory final : public GlobalMemory {
 public:
  KernelMemory(Machine& machine, const Work& work) : machine_{machine}, work_{work} {}

  Region map(std::uint64_t address) override {
    Block& block = machine_.memory.mapped_at(address);
    if (!gpu_maps(machine_, work_.gpu, block)) {
      flag("uses another GPU's memory without access to it", cudaErrorIllegalAddress);
    }
    machine_.memory.use(block, work_);
    return {block.address, block.usable, block.bytes};
  }

 private:
  Machine& machine_;
  const Work& work_;
};

// Loading a kernel on a GPU for the first time waits for all work.
void load_kernel(Machine& machine, const void* kernel) {
  require(kernel != nullptr, cudaErrorInvalidDeviceFunction);
  if (machine.loaded_kernels.emplace(machine.current_gpu, kernel).second) machine.drain();
}

}  // namespace

void cudaMemcpyAsync(Machine& machine, void* target, const void* source, std::size_t size,
                     cudaMemcpyKind kind, cudaStream_t on) {
  Machine::Stream& stream = machine.stream(on);
  const CopyRequest copy = checked_copy(machine, target, source, size);
  check_direction(copy, kind);
  for (const CopyEnd& end : {copy.from, copy.to}) {
    if (end.on_gpu() && end.block->kind == Block::Kind::pooled &&
        !gpu_maps(machine, stream.gpu, *end.block)) {
      flag("copies pool memory on a GPU without access to the pool");
    }
  }
  issue_copy(machine, stream, "cudaMemcpyAsync", copy);
}

void cudaMemcpyPeerAsync(Machine& machine, void* target, int target_gpu, const void* source,
                         int source_gpu, std::size_t size, cudaStream_t on) {
  Machine::Stream& stream = machine.stream(on);
  machine.require_gpu(target_gpu);
  machine.require_gpu(source_gpu);
  const CopyRequest copy = checked_copy(machine, target, source, size);
  if (!copy.from.on_gpu() || copy.from.block->gpu != source_gpu || !copy.to.on_gpu() ||
      copy.to.block->gpu != target_gpu) {
    flag("names GPUs that its pointers contradict");
  }
  issue_copy(machine, stream, "cudaMemcpyPeerAsync", copy);
}

void cudaMemsetAsync(Machine& machine, void* target, int value, std::size_t size, cudaStream_t on) {
  Machine::Stream& stream = machine.stream(on);
  if (size == 0) flag("fills no bytes");
  const Block* block = machine.memory.holding(target, size);
  require(block != nullptr && gpu_maps(machine, stream.gpu, *block));
  machine.defer(stream, "cudaMemsetAsync", [&machine, target, value, size](const Work& work) {
    std::memset(machine.memory.bytes_for(target, size, work), value, size);
  });
}

void cudaFuncGetAttributes(Machine& machine, cudaFuncAttributes* attributes, const void* kernel) {
  load_kernel(machine, kernel);
  *attributes = {.maxThreadsPerBlock = static_cast<int>(machine.hardware.max_threads)};
}

void cudaLaunchKernel(Machine& machine, const void* function, dim3 grid, dim3 block,
                      void** arguments, std::size_t shared_bytes, cudaStream_t on) {
  Machine::Stream& stream = machine.stream(on);
  require(stream.gpu == machine.current_gpu, cudaErrorInvalidResourceHandle);
  if (grid.x == 0 || block.x == 0) flag("launches an empty grid");
  if (grid.y != 1 || grid.z != 1 || block.y != 1 || block.z != 1) {
    flag("only one-dimensional launches are simulated");
  }
  load_kernel(machine, function);
  const auto* kernel = static_cast<const Kernel*>(function);
  require(grid.x <= machine.hardware.max_blocks && shared_bytes <= most_shared_bytes &&
              block.x <= machine.hardware.max_threads,
          cudaErrorInvalidConfiguration);

  const auto* first = static_cast<const std::byte*>(arguments[0]);
  std::vector<std::byte> parameters{first, first + kernel->parameter_bytes};
  if (function == simulated_api().kernels.spin) machine.scheduler.stall(stream.id);
  ++machine.pending_kernels;
  machine.defer(stream, "a kernel",
                [&machine, shape = Launch{kernel, grid.x, block.x, shared_bytes},
                 parameters = std::move(parameters)](const Work& work) {
                  --machine.pending_kernels;
                  Launch launch = shape;
                  launch.parameters = parameters.data();
                  KernelMemory memory{machine, work};
                  Traffic* traffic = machine.traffic ? &*machine.traffic : nullptr;
                  const std::uint64_t looks = clock_looks();
                  if (auto violation = run_grid(launch, memory, machine.dice, traffic)) {
                    flag(std::move(violation->what), violation->error);
                  }
                  if (machine.costs) machine.costs->full_spins += clock_looks() - looks > 1;
                });
}

}  // namespace memspace::cuda::sim
