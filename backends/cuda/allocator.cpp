#include "backends/cuda/allocator.h"

#include <memspace/driver.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <utility>

namespace memspace::cuda {
namespace {

constexpr std::uint64_t pool_keeps_bytes = std::uint64_t{256} << 20;
constexpr std::size_t spare_staging_blocks = 8;
constexpr std::uint64_t largest_block = std::uint64_t{1} << 62;
// Smaller requests skip the look at free memory, which is slow.
constexpr std::uint64_t weighed_from_bytes = std::uint64_t{1} << 20;

std::uint64_t promised_alignment(MemoryKind kind) {
  if (kind == MemoryKind::device || kind == MemoryKind::managed) return 256;
  return kind == MemoryKind::registered ? page_bytes() : alignof(std::max_align_t);
}

}  // namespace

Allocator::Allocator(Gpus& gpus) : gpus_{gpus}, per_gpu_(gpus.count()) {}

Allocator::~Allocator() {
  for (const auto& [address, block] : blocks_) give_back(block);
  for (const PerGpu& gpu : per_gpu_) {
    if (gpu.service != nullptr) {
      MEMSPACE_CUDA_RELEASE(gpus_, cudaStreamSynchronize, gpu.service);
      MEMSPACE_CUDA_RELEASE(gpus_, cudaStreamDestroy, gpu.service);
    }
    if (gpu.pool != nullptr) MEMSPACE_CUDA_RELEASE(gpus_, cudaMemPoolDestroy, gpu.pool);
  }
}

std::byte* Allocator::allocate(const Home& home, std::uint64_t bytes, std::uint64_t alignment) {
  if (bytes > largest_block || alignment > largest_block) return nullptr;
  const std::uint64_t slack = alignment - std::min(alignment, promised_alignment(home.kind));
  Block block{&home, nullptr, bytes + slack};
  if (!affordable(home, block.bytes) || !obtain(block)) return nullptr;
  const auto base = reinterpret_cast<std::uintptr_t>(block.base);
  std::byte* address = static_cast<std::byte*>(block.base) + (round_up(base, alignment) - base);
  blocks_.emplace(address, std::move(block));
  return address;
}

std::byte* Allocator::allocate_staging(std::uint64_t bytes, std::uint64_t alignment) {
  const auto spare = std::ranges::find_if(spare_staging_, [&](std::byte* at) {
    const Block& block = blocks_.at(at);
    const auto slack = static_cast<std::uint64_t>(at - static_cast<std::byte*>(block.base));
    return block.bytes - slack >= bytes && reinterpret_cast<std::uintptr_t>(at) % alignment == 0;
  });
  if (spare == spare_staging_.end()) return allocate(staging_, bytes, alignment);
  std::byte* address = *spare;
  spare_staging_.erase(spare);
  return address;
}

void Allocator::release(std::byte* block) {
  if (blocks_.at(block).home == &staging_) {
    spare_staging_.push_back(block);
    if (spare_staging_.size() <= spare_staging_blocks) return;
    block = spare_staging_.front();
    spare_staging_.erase(spare_staging_.begin());
  }
  give_back(blocks_.extract(block).mapped());
}

// CUDA grants managed memory beyond the card's and locks pages until the machine stalls, so neither
// can be left to fail by itself. Nor is the error documented for an absurd size from a pool.
bool Allocator::affordable(const Home& home, std::uint64_t bytes) {
  if (bytes < weighed_from_bytes || home.kind == MemoryKind::pageable) return true;
  std::uint64_t all_of_kind = bytes;
  for (const auto& [address, block] : blocks_) {
    if (block.home->kind == home.kind) all_of_kind += block.bytes;
  }
  if (home.on_host()) {
    const auto machine_pages = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES));
    return gpus_.api().simulated || all_of_kind <= machine_pages * page_bytes() / 4;
  }
  std::size_t free = 0, total = 0;
  gpus_.select(home.gpu);
  MEMSPACE_CUDA(gpus_, cudaMemGetInfo, &free, &total);
  return home.kind == MemoryKind::device ? bytes <= total : all_of_kind <= free / 2;
}

bool Allocator::obtain(Block& block) {
  const Api& api = gpus_.api();
  const auto granted = [&](cudaError_t result, const char* call) {
    return !gpus_.is_error(cudaErrorMemoryAllocation, result, call);
  };
  const MemoryKind kind = block.home->kind;
  if (kind != MemoryKind::pageable) gpus_.select(block.home->gpu);
  switch (kind) {
    case MemoryKind::device:
      if (pooled(*block.home)) return obtain_pooled(block);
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
  block.pages = take_host_memory(block.bytes, promised_alignment(kind));
  block.base = block.pages.get();
  if (!block.pages) return false;
  return kind == MemoryKind::pageable ||
         granted(api.cudaHostRegister(block.base, block.bytes,
                                      cudaHostRegisterPortable | cudaHostRegisterMapped),
                 "cudaHostRegister");
}

bool Allocator::obtain_pooled(Block& block) {
  cudaStream_t stream = service_stream(block.home->gpu);
  const cudaError_t result =
      gpus_.api().cudaMallocFromPoolAsync(&block.base, block.bytes, pool_for(*block.home), stream);
  if (gpus_.is_error(cudaErrorMemoryAllocation, result, "cudaMallocFromPoolAsync")) return false;
  // This orders every other stream after the allocation, and waits for none of them.
  MEMSPACE_CUDA(gpus_, cudaStreamSynchronize, stream);
  return true;
}

void Allocator::give_back(const Block& block) {
  const Home& home = *block.home;
  if (home.kind == MemoryKind::pageable) return;
  MEMSPACE_CUDA_RELEASE(gpus_, cudaSetDevice, home.gpu);
  if (home.kind == MemoryKind::registered) {
    MEMSPACE_CUDA_RELEASE(gpus_, cudaHostUnregister, block.base);
  } else if (home.kind == MemoryKind::pinned) {
    MEMSPACE_CUDA_RELEASE(gpus_, cudaFreeHost, block.base);
  } else if (pooled(home)) {
    MEMSPACE_CUDA_RELEASE(gpus_, cudaFreeAsync, block.base, per_gpu_[home.gpu].service);
  } else {
    MEMSPACE_CUDA_RELEASE(gpus_, cudaFree, block.base);
  }
}

// Peer access does not cover a pool, and cudaMemPoolSetAccess is not safe: peer copies into such a
// pool are reported to be lost (JuliaGPU/CUDA.jl#3112), and a later pool to inherit the grant
// (NVIDIA/cuda-python#2807).
bool Allocator::pooled(const Home& home) const {
  return home.kind == MemoryKind::device && home.peers.empty() && gpus_.traits(home.gpu).pools;
}

cudaMemPool_t Allocator::pool_for(const Home& home) {
  PerGpu& gpu = per_gpu_[home.gpu];
  if (gpu.pool == nullptr) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, home.gpu};
    MEMSPACE_CUDA(gpus_, cudaMemPoolCreate, &gpu.pool, &properties);
    std::uint64_t threshold = pool_keeps_bytes;
    MEMSPACE_CUDA(gpus_, cudaMemPoolSetAttribute, gpu.pool, cudaMemPoolAttrReleaseThreshold,
                  &threshold);
  }
  return gpu.pool;
}

cudaStream_t Allocator::service_stream(Gpu gpu) {
  cudaStream_t& stream = per_gpu_[gpu].service;
  gpus_.select(gpu);
  if (stream == nullptr) {
    MEMSPACE_CUDA(gpus_, cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
  }
  return stream;
}

const Allocator::Block& Allocator::block_at(const std::byte* address) const {
  if (const auto after = blocks_.upper_bound(address); after != blocks_.begin()) {
    const Block& block = std::prev(after)->second;
    if (address < static_cast<const std::byte*>(block.base) + block.bytes) return block;
  }
  throw DriverError{"the CUDA driver was given an address outside its blocks"};
}

std::byte* Allocator::for_kernels(const std::byte* address, Gpu gpu) const {
  const Block& block = block_at(address);
  void* base = block.base;
  if (block.home->kind == MemoryKind::registered) {
    gpus_.select(gpu);
    MEMSPACE_CUDA(gpus_, cudaHostGetDevicePointer, &base, block.base, 0);
  }
  return static_cast<std::byte*>(base) + (address - static_cast<const std::byte*>(block.base));
}

}  // namespace memspace::cuda
