#include "backends/opencl/allocator.h"

#include <memspace/driver.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>

#include "backends/opencl/host_thread.h"

namespace memspace::opencl {

Allocator::~Allocator() {
  for (const Block& block : released_) give_back(block);
  for (const auto& [address, block] : blocks_) give_back(block);
}

std::byte* Allocator::allocate(const Home& home, std::uint64_t bytes, std::uint64_t alignment) {
  if (std::max(bytes, alignment) > std::uint64_t{1} << 62) return nullptr;
  sweep();
  Block block{{home}, bytes + alignment - 1};
  if (!obtain(block)) return nullptr;
  std::byte* address =
      block.base + (-reinterpret_cast<std::uintptr_t>(block.base) & (alignment - 1));
  blocks_.emplace(address, block);
  return address;
}

bool Allocator::obtain(Block& block) {
  if (block.kind == MemoryKind::pageable) {
    block.base = static_cast<std::byte*>(std::malloc(block.bytes));
    return block.base != nullptr;
  }
  // An implementation may grant a buffer, and fail only when it is first used.
  Platform& platform = Platform::get();
  if (block.bytes > platform.largest_block || held_ + block.bytes > platform.memory / 4 * 3)
    return false;
  cl_context context = platform.context(block.site.context).handle;
  if (block.kind == MemoryKind::shared) {
    block.base = static_cast<std::byte*>(api().clSVMAlloc(
        context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, block.bytes, 0));
  } else {
    const bool pinned = block.kind == MemoryKind::pinned;
    block.buffer = api().clCreateBuffer(context, pinned ? CL_MEM_ALLOC_HOST_PTR : CL_MEM_READ_WRITE,
                                        block.bytes, nullptr, nullptr);
    if (block.buffer == nullptr) return false;
    block.base = static_cast<std::byte*>(
        pinned ? api().clEnqueueMapBuffer(platform.service(block.site), block.buffer, CL_TRUE,
                                          CL_MAP_READ | CL_MAP_WRITE, 0, block.bytes, 0, nullptr,
                                          nullptr, nullptr)
               : std::malloc(block.bytes));
    if (block.base == nullptr) api().clReleaseMemObject(block.buffer);
  }
  if (block.base != nullptr) held_ += block.bytes;
  return block.base != nullptr;
}

void Allocator::release(std::byte* block) {
  released_.push_back(blocks_.extract(block).mapped());
  sweep();
}

// OpenCL leaves it undefined to release any object but an event while a user event is not set.
void Allocator::sweep() {
  if (HostThread::any_user_event_unset()) return;
  for (const Block& block : released_) give_back(block);
  released_.clear();
}

void Allocator::give_back(const Block& block) {
  Platform& platform = Platform::get();
  if (block.kind != MemoryKind::pageable) held_ -= block.bytes;
  if (block.kind == MemoryKind::shared) {
    api().clSVMFree(platform.context(block.site.context).handle, block.base);
  } else if (block.kind == MemoryKind::pinned) {
    cl_command_queue queue = platform.service(block.site);
    api().clEnqueueUnmapMemObject(queue, block.buffer, block.base, 0, nullptr, nullptr);
    api().clFinish(queue);
  } else {
    std::free(block.base);
  }
  if (block.buffer != nullptr) api().clReleaseMemObject(block.buffer);
}

Spot Allocator::find(const std::byte* address) const {
  if (const auto after = blocks_.upper_bound(address); after != blocks_.begin()) {
    const Block& block = std::prev(after)->second;
    Spot spot = block;
    spot.offset = address - block.base;
    if (spot.offset < block.bytes) return spot;
  }
  throw DriverError{"the OpenCL driver was given an address outside its blocks"};
}

}  // namespace memspace::opencl
