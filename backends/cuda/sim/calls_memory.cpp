// Allocating, registering and freeing, and pools.
#include "backends/cuda/sim/calls.h"

namespace memspace::cuda::sim {
namespace {

void* pointer_to(std::uint64_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

void* allocate_now(Machine& machine, Block::Kind kind, std::size_t size) {
  return pointer_to(machine.memory.allocate(kind, machine.current_gpu, size).address);
}

// The free comes first, since the wait is not promised: work that is still pending is flagged when
// it runs.
void free_now(Machine& machine, const void* pointer, Block::Kind kind) {
  machine.memory.free(machine.memory.starting_at(pointer, kind), machine.host_clock);
  if (machine.hardware.stalls && kind != Block::Kind::pooled) machine.drain();
}

}  // namespace

void cudaMemGetInfo(Machine& machine, std::size_t* free, std::size_t* total) {
  *free = machine.memory.free_bytes(machine.current_gpu);
  *total = machine.hardware.memory_bytes;
}

void cudaMalloc(Machine& machine, void** pointer, std::size_t size) {
  *pointer = allocate_now(machine, Block::Kind::device, size);
}

void cudaMallocManaged(Machine& machine, void** pointer, std::size_t size, unsigned flags) {
  if (flags != cudaMemAttachGlobal) flag("only globally attached memory is simulated");
  *pointer = allocate_now(machine, Block::Kind::managed, size);
}

void cudaFree(Machine& machine, void* pointer) {
  if (pointer == nullptr) return;
  const Block* block = machine.memory.around(pointer);
  const bool ours = block != nullptr && (block->on_gpu() || block->kind == Block::Kind::managed);
  free_now(machine, pointer, ours ? block->kind : Block::Kind::device);
}

void cudaHostAlloc(Machine& machine, void** pointer, std::size_t size, unsigned flags) {
  if ((flags & ~(cudaHostAllocPortable | cudaHostAllocMapped)) != 0) {
    flag("write-combined memory is not simulated");
  }
  *pointer = allocate_now(machine, Block::Kind::pinned, size);
}

void cudaFreeHost(Machine& machine, void* pointer) {
  if (pointer != nullptr) free_now(machine, pointer, Block::Kind::pinned);
}

void cudaHostRegister(Machine& machine, void* pointer, std::size_t size, unsigned flags) {
  require((flags & ~(cudaHostRegisterPortable | cudaHostRegisterMapped)) == 0,
          cudaErrorNotSupported);
  machine.memory.register_range(static_cast<std::byte*>(pointer), size);
}

void cudaHostUnregister(Machine& machine, void* pointer) {
  free_now(machine, pointer, Block::Kind::registered);
}

// No call of CUDA's, so no time passes.
cudaError_t limit_block(void* base, std::size_t bytes) {
  Machine& machine = Machine::entered();
  machine.observe(bytes == 0 ? "keeping a block" : "reusing a block",
                  [&] { machine.memory.limit(base, bytes, machine.host_clock); });
  return cudaSuccess;
}

void cudaHostGetDevicePointer(Machine& machine, void** mapped, void* pointer, unsigned flags) {
  const Block* block = machine.memory.holding(pointer, 1);
  require(flags == 0 && block != nullptr && !block->on_gpu());
  *mapped = pointer_to(block->address + (static_cast<std::byte*>(pointer) - block->bytes));
}

void cudaMemPoolCreate(Machine& machine, cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  require(machine.hardware.pools, cudaErrorNotSupported);
  require(properties->allocType == cudaMemAllocationTypePinned &&
          properties->location.type == cudaMemLocationTypeDevice);
  const int gpu = properties->location.id;
  machine.require_gpu(gpu);
  machine.pools.push_back({gpu});
  *pool = handle_of_last<cudaMemPool_t>(machine.pools);
}

void cudaMemPoolDestroy(Machine& machine, cudaMemPool_t pool) { machine.pool(pool).live = false; }

void cudaMemPoolSetAttribute(Machine& machine, cudaMemPool_t pool, cudaMemPoolAttr attribute,
                             void* value) {
  machine.pool(pool);
  if (attribute != cudaMemPoolAttrReleaseThreshold) flag("that attribute is not simulated");
  require(value != nullptr);
}

void cudaMallocFromPoolAsync(Machine& machine, void** pointer, std::size_t size,
                             cudaMemPool_t handle, cudaStream_t on) {
  const Machine::Pool& pool = machine.pool(handle);
  Machine::Stream& stream = machine.stream(on);
  Block& block = machine.memory.allocate(Block::Kind::pooled, pool.gpu, size);
  block.usable_after = machine.next_work(stream).moment;
  *pointer = pointer_to(block.address);
}

void cudaFreeAsync(Machine& machine, void* pointer, cudaStream_t on) {
  Machine::Stream& stream = machine.stream(on);
  Block& block = machine.memory.starting_at(pointer, Block::Kind::pooled);
  block.freeing = true;
  machine.defer(stream, "cudaFreeAsync",
                [&machine, &block](const Work& work) { machine.memory.free(block, work.after); });
}

}  // namespace memspace::cuda::sim
