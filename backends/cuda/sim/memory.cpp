#include "backends/cuda/sim/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

#include "backends/cuda/sim/violation.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#endif

namespace memspace::cuda::sim {
namespace {

constexpr std::uint64_t device_alignment = 256;
constexpr std::uint64_t pinned_alignment = alignof(std::max_align_t);
// A larger block is left uncommitted beyond this.
constexpr std::uint64_t most_noise_bytes = 64 << 10;

std::uint64_t number_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

// Where the host knows the block to start.
std::uint64_t start_of(const Block& block) {
  return block.on_gpu() ? block.address : number_of(block.bytes);
}

void require_unused(const Block& block, const Clock& after) {
  if (!after.follows(block.usable_after) ||
      !std::ranges::all_of(block.uses, [&](Moment use) { return after.follows(use); })) {
    flag("frees memory without being ordered after the work that uses it");
  }
}

void require_usable(const Block& block, std::uint64_t offset, std::uint64_t size) {
  if (block.usable == 0) flag("uses memory that is freed", cudaErrorIllegalAddress);
  if (offset >= block.usable || size > block.usable - offset)
    flag("uses a range that leaves its allocation", cudaErrorIllegalAddress);
}

// AddressSanitizer holds the host to the same bounds.
void set_usable(Block& block, std::uint64_t bytes) {
  if (std::exchange(block.usable, bytes) == bytes) return;
#ifdef ASAN_POISON_MEMORY_REGION
  ASAN_UNPOISON_MEMORY_REGION(block.bytes, bytes);
  ASAN_POISON_MEMORY_REGION(block.bytes + bytes, block.size - bytes);
#endif
}

}  // namespace

Memory::~Memory() {
  bar_host_from_managed(false);
  for (auto& [address, block] : blocks_) set_usable(block, block.size);
}

void scramble(std::byte* bytes, std::size_t size, Dice& dice) {
  std::uint64_t noise = dice.next();
  const std::uint64_t step = dice.next() | 1;
  for (; size >= sizeof noise; bytes += sizeof noise, size -= sizeof noise, noise += step) {
    std::memcpy(bytes, &noise, sizeof noise);
  }
  if (size > 0) std::memcpy(bytes, &noise, size);
}

Block& Memory::allocate(Block::Kind kind, int gpu, std::uint64_t size) {
  if (size == 0) flag("allocates no bytes");
  Block block{.kind = kind, .gpu = gpu, .size = size};
  require(size <= (block.on_gpu() ? free_bytes(gpu) : hardware_.memory_bytes),
          cudaErrorMemoryAllocation);
  std::uint64_t skipped = 0;
  if (kind == Block::Kind::pinned) {
    skipped = pinned_alignment;  // so that it is aligned to no more than is promised
    block.owned = take_host_memory(size + skipped, 2 * pinned_alignment);
  } else if (kind == Block::Kind::managed && !hardware_.concurrent_managed) {
    block.owned = take_host_memory(round_up(size, page_bytes()), page_bytes());
  } else {
    block.owned = take_host_memory(size, block.on_gpu() ? 1 : device_alignment);
  }
  require(block.owned != nullptr, cudaErrorMemoryAllocation);
  block.bytes = block.owned.get() + skipped;
  scramble(block.bytes, std::min(size, most_noise_bytes), dice_);
  block.address = block.on_gpu() ? unmapped_address(size) : number_of(block.bytes);
  if (block.on_gpu()) used_[gpu] += size;
  return insert(std::move(block));
}

void Memory::register_range(std::byte* bytes, std::uint64_t size) {
  if (size == 0) flag("registers no bytes");
  require(hardware_.registers_host_memory, cudaErrorNotSupported);
  const std::uint64_t begin = number_of(bytes);
  require(bytes != nullptr && begin < first_unmapped && find(begin) == nullptr);
  const std::uint64_t grain = hardware_.registrations_share_pages ? 1 : page_bytes();
  require(registered_within(begin / grain * grain, round_up(begin + size, grain)) == nullptr,
          cudaErrorHostMemoryAlreadyRegistered);
  const std::uint64_t within_page = begin % page_bytes();
  const std::uint64_t alias = round_up(unmapped_address(size + 2 * page_bytes()), page_bytes());
  registered_[begin] = &insert({.kind = Block::Kind::registered,
                                .size = size,
                                .address = alias + within_page,
                                .bytes = bytes});
}

// Addresses are odd multiples of the alignment as often as not, with a gap after each block.
std::uint64_t Memory::unmapped_address(std::uint64_t size) {
  if (hardware_.reuses_addresses && size <= freed_size_) {
    freed_size_ = 0;
    return freed_address_;
  }
  return std::exchange(next_unmapped_, next_unmapped_ + round_up(size + 1, device_alignment));
}

Block& Memory::insert(Block block) {
  block.number = ++allocations_;
  const std::uint64_t address = block.address;
  return blocks_.emplace(address, std::move(block)).first->second;
}

Block* Memory::find(std::uint64_t address) {
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return nullptr;
  Block& block = std::prev(after)->second;
  return address - block.address < block.size ? &block : nullptr;
}

Block* Memory::registered_within(std::uint64_t begin, std::uint64_t end) {
  const auto after = registered_.lower_bound(end);
  if (after == registered_.begin()) return nullptr;
  const auto& [start, block] = *std::prev(after);
  return start + block->size > begin ? block : nullptr;
}

Block& Memory::starting_at(const void* pointer, Block::Kind kind) {
  Block* block = around(pointer);
  if (block == nullptr) block = holding(pointer, 1);  // flags what is already freed
  if (block == nullptr || block->kind != kind || block->freeing ||
      number_of(pointer) != start_of(*block)) {
    flag("frees what is not the start of a live allocation of that kind", cudaErrorInvalidValue);
  }
  return *block;
}

void Memory::limit(const void* pointer, std::uint64_t bytes, const Clock& after) {
  Block* block = around(pointer);
  if (block == nullptr || number_of(pointer) != start_of(*block) || bytes > block->size)
    flag("names what is not a live allocation of that size");
  if (bytes == 0 && block->usable == 0) flag("frees memory twice");
  require_unused(*block, after);
  block->number = ++allocations_;
  set_usable(*block, bytes);
}

void Memory::free(Block& block, const Clock& after) {
  require_unused(block, after);
  set_usable(block, block.size);
  if (block.kind == Block::Kind::registered) {
    registered_.erase(number_of(block.bytes));
  } else {
    scramble(block.bytes, std::min(block.size, most_noise_bytes), dice_);
  }
  if (block.on_gpu()) {
    used_[block.gpu] -= block.size;
    freed_address_ = block.address;
    freed_size_ = block.size;
  }
  blocks_.erase(std::uint64_t{block.address});
}

Block* Memory::around(const void* pointer) {
  const std::uint64_t address = number_of(pointer);
  Block* block = find(address);
  return block != nullptr ? block : registered_within(address, address + 1);
}

Block* Memory::holding(const void* pointer, std::uint64_t size) {
  const std::uint64_t begin = number_of(pointer);
  if (Block* block = find(begin)) {
    require_usable(*block, begin - block->address, size);
    return block;
  }
  if (pointer == nullptr || begin >= first_unmapped) {
    flag("uses memory that is freed, or was never allocated", cudaErrorIllegalAddress);
  }
  Block* block = registered_within(begin, begin + size);
  require(block == nullptr || (number_of(block->bytes) <= begin &&
                               begin + size <= number_of(block->bytes) + block->size));
  if (block != nullptr) require_usable(*block, begin - number_of(block->bytes), size);
  return block;
}

Block& Memory::mapped_at(std::uint64_t address) {
  if (Block* block = find(address)) {
    require_usable(*block, address - block->address, 1);
    return *block;
  }
  flag(address >= first_unmapped ? "uses memory that is freed, or was never allocated"
                                 : "uses a host address that is not mapped for the GPU",
       cudaErrorIllegalAddress);
}

void Memory::use(Block& block, const Work& work) {
  if (block.number > work.allocations) {
    flag("uses memory that is freed, and by now allocated again", cudaErrorIllegalAddress);
  }
  if (!work.after.follows(block.usable_after)) {
    flag("uses pool memory without being ordered after its allocation");
  }
  const auto last = std::ranges::find(block.uses, work.moment.stream, &Moment::stream);
  if (last != block.uses.end()) block.uses.erase(last);
  block.uses.push_back(work.moment);
}

std::byte* Memory::bytes_for(const void* pointer, std::uint64_t size, const Work& work) {
  Block* block = holding(pointer, size);
  if (block == nullptr) flag("uses memory that is freed", cudaErrorIllegalAddress);
  use(*block, work);
  const std::uint64_t address = number_of(pointer);
  return block->bytes +
         (address - (address >= first_unmapped ? block->address : number_of(block->bytes)));
}

void Memory::bar_host_from_managed(bool barred) {
  if (hardware_.concurrent_managed || std::exchange(barred_, barred) == barred) return;
  for (const auto& [address, block] : blocks_) {
    if (block.kind != Block::Kind::managed) continue;
    mprotect(block.bytes, round_up(block.size, page_bytes()),
             barred ? PROT_NONE : PROT_READ | PROT_WRITE);
  }
}

}  // namespace memspace::cuda::sim
