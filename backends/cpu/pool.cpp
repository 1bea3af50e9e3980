#include "backends/cpu/pool.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes)
#endif

namespace memspace::cpu {
namespace {

constexpr int poison_byte = 0xdd;

std::uint64_t round_up_to(std::uint64_t bytes, std::uint64_t power_of_two) {
  return (bytes + power_of_two - 1) & ~(power_of_two - 1);
}

int size_class_of(std::uint64_t bytes) {
  return static_cast<int>(std::bit_width((bytes - 1) | 15));
}

// Reserves address space, with room to align, and gives back what is over.
std::byte* map_pages(std::uint64_t bytes, std::uint64_t alignment) {
  static const auto system_page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  const std::uint64_t kept = round_up_to(bytes, system_page);
  const std::uint64_t slack = alignment > system_page ? alignment : 0;
  void* mapped = mmap(nullptr, kept + slack, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const std::uint64_t head = -reinterpret_cast<std::uintptr_t>(mapped) & (alignment - 1);
  std::byte* block = static_cast<std::byte*>(mapped) + head;
  if (head != 0) munmap(mapped, head);
  if (slack != 0) munmap(block + kept, slack - head);
  return block;
}

}  // namespace

std::byte* Pool::take(int size_class, std::uint64_t alignment) {
  auto& spare = released_[size_class];
  const auto found = std::find_if(spare.rbegin(), spare.rend(), [&](const std::byte* block) {
    return (reinterpret_cast<std::uintptr_t>(block) & (alignment - 1)) == 0;
  });
  if (found != spare.rend()) {
    std::byte* block = *found;
    spare.erase(std::next(found).base());
    return block;
  }
  const std::uint64_t room = std::uint64_t{1} << size_class;
  used_ = round_up_to(used_, alignment);
  if (slabs_.empty() || used_ + room > slab_bytes) {
    slabs_.push_back(std::make_unique_for_overwrite<Slab>());
    used_ = 0;
  }
  return slabs_.back()->bytes + std::exchange(used_, used_ + room);
}

void Pool::add_noise(std::byte* block, std::uint64_t bytes) {
  std::uint64_t word = noise_.next();
  for (std::uint64_t done = 0; done < bytes; done += sizeof word) {
    std::memcpy(block + done, &word, sizeof word);
    word += 0x9e3779b97f4a7c15;
  }
}

std::byte* Pool::allocate(std::uint64_t bytes, std::uint64_t alignment) {
  const int size_class = size_class_of(bytes);
  if (size_class <= largest_class && alignment <= page) {
    std::byte* block = take(size_class, alignment);
    const std::uint64_t room = std::uint64_t{1} << size_class;
    ASAN_UNPOISON_MEMORY_REGION(block, room);
    add_noise(block, room);
    ASAN_POISON_MEMORY_REGION(block + bytes, room - bytes);
    return block;
  }
  std::byte* block = map_pages(bytes, alignment);
  if (block == nullptr) return nullptr;
  if (bytes <= lazy_above) {
    expect_filled(block, bytes);
    add_noise(block, bytes);
  } else {
#ifdef MADV_NOHUGEPAGE
    madvise(block, bytes, MADV_NOHUGEPAGE);  // or each touch would clear megabytes
#endif
  }
  return block;
}

void Pool::release(std::byte* block, std::uint64_t bytes, std::uint64_t alignment) {
  const int size_class = size_class_of(bytes);
  if (size_class > largest_class || alignment > page) {
    munmap(block, bytes);
    return;
  }
  std::memset(block, poison_byte, bytes);
  released_[size_class].push_back(block);
}

void Pool::expect_filled([[maybe_unused]] std::byte* start, [[maybe_unused]] std::uint64_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::uint64_t huge_page = 2 << 20;
  if (bytes < 2 * huge_page) return;
  const std::uint64_t head = -reinterpret_cast<std::uintptr_t>(start) % huge_page;
  madvise(start + head, (bytes - head) / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

void Pool::rewind(std::uint64_t seed) {
  if (slabs_.size() > 1) slabs_.resize(1);
  used_ = 0;
  for (auto& spare : released_) spare.clear();
  noise_ = Dice{seed};
}

std::uint64_t Pool::address_room() {
  static const std::uint64_t room = [] {
    std::uint64_t bytes = std::uint64_t{1} << 40;
    for (; bytes > lazy_above; bytes /= 2) {
      if (std::byte* block = map_pages(bytes, 1)) {
        munmap(block, bytes);
        break;
      }
    }
    return bytes / 4;
  }();
  return room;
}

}  // namespace memspace::cpu
