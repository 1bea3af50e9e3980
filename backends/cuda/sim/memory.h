// The simulated runtime's allocations: where they are, who may reach them, and when.
#pragma once

#include <boost/container/small_vector.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>

#include "backends/cuda/host_memory.h"
#include "backends/cuda/sim/clock.h"
#include "backends/cuda/sim/hardware.h"
#include "topology/support/dice.h"

namespace memspace::cuda::sim {

// Fills bytes whose contents are undefined with noise.
void scramble(std::byte* bytes, std::size_t size, Dice& dice);

// A copy, fill, launch or free on a stream.
struct Work {
  int gpu = 0;
  Moment moment;
  Clock after;
  std::uint64_t allocations = 0;  // that had been made when it was issued
};

struct Block {
  enum class Kind : std::uint8_t { device, pooled, managed, pinned, registered };

  Kind kind = Kind::device;
  int gpu = 0;
  std::uint64_t size = 0;
  std::uint64_t usable = size;  // less after Memory::limit
  Moment usable_after;

  // As kernels know it. For device and registered memory, the host faults on this address.
  std::uint64_t address = 0;
  std::byte* bytes = nullptr;
  HostMemory owned;
  std::uint64_t number = 0;
  bool freeing = false;                            // cudaFreeAsync has been called
  boost::container::small_vector<Moment, 3> uses;  // the last of each stream

  bool on_gpu() const { return kind == Kind::device || kind == Kind::pooled; }
};

class Memory {
 public:
  Memory(const Hardware& hardware, Dice& dice) : hardware_{hardware}, dice_{dice} {}
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  Block& allocate(Block::Kind kind, int gpu, std::uint64_t size);
  void register_range(std::byte* bytes, std::uint64_t size);
  // The block that starts at the pointer, as the host knows it. Flags any other.
  Block& starting_at(const void* pointer, Block::Kind kind);
  // `after` is what the free is ordered after.
  void free(Block& block, const Clock& after);

  // As a free, and then an allocation of the block's first bytes, but the contents stay.
  void limit(const void* pointer, std::uint64_t bytes, const Clock& after);

  // The block in which a pointer of the host lies, usable or not; null if there is none.
  Block* around(const void* pointer);
  // The block that holds a range named by the host; null for pageable memory.
  Block* holding(const void* pointer, std::uint64_t size);
  // The block that holds an address in a kernel.
  Block& mapped_at(std::uint64_t address);
  // Notes that the work is using the block now.
  void use(Block& block, const Work& work);
  // The bytes behind a range that the work copies or fills now.
  std::byte* bytes_for(const void* pointer, std::uint64_t size, const Work& work);

  // Has an effect only on hardware without concurrent access.
  void bar_host_from_managed(bool barred);

  std::uint64_t allocations() const { return allocations_; }
  std::size_t live_blocks() const { return blocks_.size(); }
  std::uint64_t free_bytes(int gpu) const { return hardware_.memory_bytes - used_[gpu]; }

 private:
  std::uint64_t unmapped_address(std::uint64_t size);
  Block& insert(Block block);
  Block* find(std::uint64_t address);
  Block* registered_within(std::uint64_t begin, std::uint64_t end);

  // No process maps addresses this high unless it asks to.
  static constexpr std::uint64_t first_unmapped = std::uint64_t{1} << 50;

  const Hardware& hardware_;
  Dice& dice_;
  std::map<std::uint64_t, Block> blocks_;       // by address
  std::map<std::uint64_t, Block*> registered_;  // by the host's address
  std::array<std::uint64_t, Hardware::most_gpus> used_{};
  std::uint64_t allocations_ = 0;
  std::uint64_t next_unmapped_ = first_unmapped;
  std::uint64_t freed_address_ = 0, freed_size_ = 0;
  bool barred_ = false;
};

}  // namespace memspace::cuda::sim
