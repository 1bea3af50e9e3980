#include "backends/cuda/allocator.h"

#include <memspace/driver.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

namespace memspace::cuda {
namespace {

constexpr std::uint64_t largest_block = std::uint64_t{1} << 62;
// Scrubbing all of a large chunk would take as long as the copy that it serves.
constexpr std::uint64_t most_scrubbed_staging = 64 << 10;

}  // namespace

Allocator::~Allocator() {
  for (auto& [address, block] : blocks_) stock_.cache.give_back(std::move(block.raw));
}

std::byte* Allocator::allocate(const Home& home, std::uint64_t bytes, std::uint64_t alignment) {
  if (bytes > largest_block || alignment > largest_block) return nullptr;
  bytes += alignment - std::min(alignment, promised_alignment(home.kind));
  RawBlock raw = stock_.source.describe(home, bytes);
  if (!stock_.cache.obtain(raw)) return nullptr;
  const auto base = reinterpret_cast<std::uintptr_t>(raw.base);
  std::byte* address = static_cast<std::byte*>(raw.base) + (round_up(base, alignment) - base);
  make_ready(blocks_.emplace(address, Block{&home, bytes, std::move(raw)}).first->second);
  return address;
}

// What an earlier run of the same program left in a block would hide a write that goes missing. So
// it gets a byte that changes from block to block, and is neither 0 nor all ones.
void Allocator::make_ready(const Block& block) {
  const RawBlock& raw = block.raw;
  const int noise = static_cast<int>(0x81 + scrubs_++ * 37 % 0x7e);
  std::uint64_t bytes = block.bytes <= BlockCache::largest_kept ? block.bytes : 0;
  if (block.home == &staging_) bytes = std::min(bytes, most_scrubbed_staging);
  if (block.home->host_reaches()) {
    std::memset(raw.base, noise, bytes);
    return;
  }
  cudaStream_t stream = stock_.source.service_stream(raw.gpu);
  if (bytes > 0) MEMSPACE_CUDA(stock_.gpus, cudaMemsetAsync, raw.base, noise, bytes, stream);
  // This orders every other stream after the allocation too, and waits for none of them.
  MEMSPACE_CUDA(stock_.gpus, cudaStreamSynchronize, stream);
}

void Allocator::release(std::byte* block) {
  stock_.cache.give_back(std::move(blocks_.at(block).raw));
  blocks_.erase(block);
}

const Allocator::Block& Allocator::block_at(const std::byte* address) const {
  if (const auto after = blocks_.upper_bound(address); after != blocks_.begin()) {
    const Block& block = std::prev(after)->second;
    if (address < static_cast<const std::byte*>(block.raw.base) + block.bytes) return block;
  }
  throw DriverError{"the CUDA driver was given an address outside its blocks"};
}

std::byte* Allocator::for_kernels(const std::byte* address, Gpu gpu) const {
  const RawBlock& raw = block_at(address).raw;
  void* base = raw.base;
  if (raw.kind == MemoryKind::registered) {
    stock_.gpus.select(gpu);
    MEMSPACE_CUDA(stock_.gpus, cudaHostGetDevicePointer, &base, raw.base, 0);
  }
  return static_cast<std::byte*>(base) + (address - static_cast<const std::byte*>(raw.base));
}

}  // namespace memspace::cuda
