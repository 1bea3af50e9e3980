// Blocks of each kind of OpenCL memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "backends/opencl/platform.h"

namespace memspace::opencl {

enum class MemoryKind : std::uint8_t { buffer, shared, pinned, pageable };

struct Home {
  MemoryKind kind = MemoryKind::pageable;
  Site site;  // that allocates it
};

// Where an address lies.
struct Spot : Home {
  cl_mem buffer = nullptr;
  std::byte* base = nullptr;  // as OpenCL knows it; for a buffer, a range that is never touched
  std::size_t offset = 0;

  bool on_host() const { return kind != MemoryKind::buffer; }
};

class Allocator {
 public:
  Allocator() = default;
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator();

  // Null if there is no room.
  std::byte* allocate(const Home& home, std::uint64_t bytes, std::uint64_t alignment);
  // The host must have seen all work on the block finish.
  void release(std::byte* block);
  Spot find(const std::byte* address) const;

 private:
  struct Block : Spot {
    std::uint64_t bytes = 0;
  };
  bool obtain(Block& block);
  void give_back(const Block& block);
  void sweep();

  std::map<const std::byte*, Block> blocks_;
  std::vector<Block> released_;  // and not yet given back
  std::uint64_t held_ = 0;       // by OpenCL
};

}  // namespace memspace::opencl
