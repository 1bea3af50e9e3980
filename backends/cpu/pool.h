// Host memory that makes lifetime bugs show: a fresh block holds noise, and a released one is
// poisoned and is the next to be given out.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "topology/support/dice.h"

namespace memspace::cpu {

class Pool {
 public:
  // A larger block gets no noise, and its pages are committed as they are touched.
  static constexpr std::uint64_t lazy_above = 16 << 20;

  // Null if the system has no room.
  std::byte* allocate(std::uint64_t bytes, std::uint64_t alignment);
  void release(std::byte* block, std::uint64_t bytes, std::uint64_t alignment);
  // With no block left, starts afresh: the same requests then meet the same neighbours and noise.
  void rewind(std::uint64_t seed);

  // Gives huge pages to a large range of a block that is about to be written throughout. Strided
  // copies are much faster on them.
  static void expect_filled(std::byte* start, std::uint64_t bytes);

  // What this process can surely get, if it commits little of it.
  static std::uint64_t address_room();

 private:
  static constexpr std::uint64_t page = 4096;
  static constexpr int largest_class = 18;  // larger blocks are mapped one by one
  static constexpr std::uint64_t slab_bytes = 1 << 20;
  struct alignas(page) Slab {
    std::byte bytes[slab_bytes];
  };

  std::byte* take(int size_class, std::uint64_t alignment);
  void add_noise(std::byte* block, std::uint64_t bytes);

  std::vector<std::unique_ptr<Slab>> slabs_;
  std::uint64_t used_ = 0;  // of the last slab
  std::array<std::vector<std::byte*>, largest_class + 1> released_;
  Dice noise_{0};
};

}  // namespace memspace::cpu
