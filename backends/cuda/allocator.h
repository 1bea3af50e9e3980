// The blocks that one driver has in use, by address.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "backends/cuda/mapping.h"
#include "backends/cuda/stock.h"

namespace memspace::cuda {

class Allocator {
 public:
  explicit Allocator(Stock& stock) : stock_{stock} {}
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator();

  // Usable at once on every stream. Null if there is no room. The home must outlive the block.
  std::byte* allocate(const Home& home, std::uint64_t bytes, std::uint64_t alignment);
  // Pinned memory for bytes on their way.
  std::byte* allocate_staging(std::uint64_t bytes, std::uint64_t alignment) {
    return allocate(staging_, bytes, alignment);
  }
  // The host must have seen all work on the block finish.
  void release(std::byte* block);

  // Each takes any address within a block.
  const Home& home_of(const std::byte* address) const { return *block_at(address).home; }
  std::byte* for_kernels(const std::byte* address, Gpu gpu) const;

 private:
  struct Block {
    const Home* home = nullptr;
    std::uint64_t bytes = 0;  // that were asked for
    RawBlock raw;
  };

  const Block& block_at(const std::byte* address) const;
  void make_ready(const Block& block);

  Stock& stock_;
  std::map<const std::byte*, Block> blocks_;
  const Home staging_{MemoryKind::pinned};
  unsigned scrubs_ = 0;
};

}  // namespace memspace::cuda
