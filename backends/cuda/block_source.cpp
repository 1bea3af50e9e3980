#include "backends/cuda/block_source.h"

#include <unistd.h>

namespace memspace::cuda {
namespace {

constexpr std::uint64_t pool_keeps_bytes = std::uint64_t{256} << 20;
// Smaller requests skip the look at free memory, which is slow.
constexpr std::uint64_t weighed_from_bytes = std::uint64_t{1} << 20;

}  // namespace

std::uint64_t promised_alignment(MemoryKind kind) {
  if (kind == MemoryKind::device || kind == MemoryKind::managed) return 256;
  return kind == MemoryKind::registered ? page_bytes() : alignof(std::max_align_t);
}

BlockSource::~BlockSource() {
  for (const auto& [number, gpu] : per_gpu_) {
    if (gpu.service != nullptr) {
      MEMSPACE_CUDA_RELEASE(gpus_, cudaStreamSynchronize, gpu.service);
      MEMSPACE_CUDA_RELEASE(gpus_, cudaStreamDestroy, gpu.service);
    }
    if (gpu.pool != nullptr) MEMSPACE_CUDA_RELEASE(gpus_, cudaMemPoolDestroy, gpu.pool);
  }
}

// Peer access does not cover a pool, and cudaMemPoolSetAccess is not safe: peer copies into such a
// pool are reported to be lost (JuliaGPU/CUDA.jl#3112), and a later pool to inherit the grant
// (NVIDIA/cuda-python#2807).
RawBlock BlockSource::describe(const Home& home, std::uint64_t bytes) const {
  const bool pooled =
      home.kind == MemoryKind::device && home.peers.empty() && gpus_.traits(home.gpu).pools;
  return {home.kind, home.gpu, pooled, bytes};
}

bool BlockSource::obtain(RawBlock& block) {
  if (!affordable(block) || !ask_for(block)) return false;
  held_bytes_[block.kind] += block.bytes;
  return true;
}

// CUDA grants managed memory beyond the card's and locks pages until the machine stalls, so neither
// can be left to fail by itself. Nor is the error documented for an absurd size from a pool.
bool BlockSource::affordable(const RawBlock& block) {
  if (block.bytes < weighed_from_bytes || block.kind == MemoryKind::pageable) return true;
  const std::uint64_t all_of_kind = held_bytes_[block.kind] + block.bytes;
  if (block.kind == MemoryKind::pinned || block.kind == MemoryKind::registered) {
    const auto machine_pages = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES));
    return gpus_.api().simulated || all_of_kind <= machine_pages * page_bytes() / 4;
  }
  std::size_t free = 0, total = 0;
  gpus_.select(block.gpu);
  MEMSPACE_CUDA(gpus_, cudaMemGetInfo, &free, &total);
  return block.kind == MemoryKind::device ? block.bytes <= total : all_of_kind <= free / 2;
}

bool BlockSource::ask_for(RawBlock& block) {
  const Api& api = gpus_.api();
  const auto granted = [&](cudaError_t result, const char* call) {
    return !gpus_.is_error(cudaErrorMemoryAllocation, result, call);
  };
  if (block.pooled) {
    cudaStream_t stream = service_stream(block.gpu);
    return granted(
        api.cudaMallocFromPoolAsync(&block.base, block.bytes, pool_of(block.gpu), stream),
        "cudaMallocFromPoolAsync");
  }
  if (block.kind != MemoryKind::pageable) gpus_.select(block.gpu);
  switch (block.kind) {
    case MemoryKind::device:
      return granted(api.cudaMalloc(&block.base, block.bytes), "cudaMalloc");
    case MemoryKind::managed:
      return granted(api.cudaMallocManaged(&block.base, block.bytes, cudaMemAttachGlobal),
                     "cudaMallocManaged");
    case MemoryKind::pinned:
      return granted(
          api.cudaHostAlloc(&block.base, block.bytes, cudaHostAllocPortable | cudaHostAllocMapped),
          "cudaHostAlloc");
    case MemoryKind::registered:
      block.bytes = round_up(block.bytes, page_bytes());  // no two registrations share a page
      break;
    case MemoryKind::pageable:
      break;
  }
  block.pages = take_host_memory(block.bytes, promised_alignment(block.kind));
  block.base = block.pages.get();
  if (!block.pages) return false;
  return block.kind == MemoryKind::pageable ||
         granted(api.cudaHostRegister(block.base, block.bytes,
                                      cudaHostRegisterPortable | cudaHostRegisterMapped),
                 "cudaHostRegister");
}

void BlockSource::give_back(const RawBlock& block) {
  held_bytes_[block.kind] -= block.bytes;
  if (block.kind == MemoryKind::pageable) return;
  MEMSPACE_CUDA_RELEASE(gpus_, cudaSetDevice, block.gpu);
  if (block.kind == MemoryKind::registered) {
    MEMSPACE_CUDA_RELEASE(gpus_, cudaHostUnregister, block.base);
  } else if (block.kind == MemoryKind::pinned) {
    MEMSPACE_CUDA_RELEASE(gpus_, cudaFreeHost, block.base);
  } else if (block.pooled) {
    MEMSPACE_CUDA_RELEASE(gpus_, cudaFreeAsync, block.base, per_gpu_[block.gpu].service);
  } else {
    MEMSPACE_CUDA_RELEASE(gpus_, cudaFree, block.base);
  }
}

cudaMemPool_t BlockSource::pool_of(Gpu gpu) {
  cudaMemPool_t& pool = per_gpu_[gpu].pool;
  if (pool == nullptr) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, gpu};
    MEMSPACE_CUDA(gpus_, cudaMemPoolCreate, &pool, &properties);
    std::uint64_t threshold = pool_keeps_bytes;
    MEMSPACE_CUDA(gpus_, cudaMemPoolSetAttribute, pool, cudaMemPoolAttrReleaseThreshold,
                  &threshold);
  }
  return pool;
}

cudaStream_t BlockSource::service_stream(Gpu gpu) {
  cudaStream_t& stream = per_gpu_[gpu].service;
  gpus_.select(gpu);
  if (stream == nullptr) {
    MEMSPACE_CUDA(gpus_, cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
  }
  return stream;
}

}  // namespace memspace::cuda
