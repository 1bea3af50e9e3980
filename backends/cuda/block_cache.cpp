#include "backends/cuda/block_cache.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <iterator>
#include <string_view>
#include <utility>

namespace memspace::cuda {

// To compute-sanitizer, a block that is kept is still live, and as large as CUDA made it.
bool BlockCache::reuse_is_allowed() {
  const char* setting = std::getenv("MEMSPACE_CUDA_REUSE");
  return setting == nullptr || std::string_view{setting} != "0";
}

// A pool keeps its own blocks, and so does malloc.
bool BlockCache::keeps(const RawBlock& block) const {
  return reuses_ && !block.pooled && block.kind != MemoryKind::pageable &&
         block.bytes <= largest_kept;
}

bool BlockCache::obtain(RawBlock& block) {
  if (!keeps(block)) return obtain_exactly(block);
  const std::uint64_t wanted = block.bytes;
  block.bytes = std::bit_ceil(std::max(wanted, page_bytes()));
  if (!take_spare(block) && !source_.obtain(block)) {
    block.bytes = wanted;
    trim(0);
    return source_.obtain(block);
  }
  MEMSPACE_CUDA_RELEASE(gpus_, limit_block, block.base, wanted);
  return true;
}

// Spare blocks never cost a request its room.
bool BlockCache::obtain_exactly(RawBlock& block) {
  if (source_.obtain(block)) return true;
  if (spare_.empty()) return false;
  trim(0);
  return source_.obtain(block);
}

// The newest, which work that outlives its block is the likeliest to spoil.
bool BlockCache::take_spare(RawBlock& block) {
  const auto found = std::find_if(spare_.rbegin(), spare_.rend(), [&](const RawBlock& spare) {
    return spare.kind == block.kind && spare.gpu == block.gpu && spare.bytes == block.bytes;
  });
  if (found == spare_.rend()) return false;
  block = std::move(*found);
  spare_.erase(std::next(found).base());
  spare_bytes_ -= block.bytes;
  return true;
}

void BlockCache::give_back(RawBlock block) {
  if (!keeps(block)) return source_.give_back(block);
  MEMSPACE_CUDA_RELEASE(gpus_, limit_block, block.base, 0);
  spare_bytes_ += block.bytes;
  spare_.push_back(std::move(block));
  trim(most_spare);
}

void BlockCache::trim(std::uint64_t bytes) {
  for (; spare_bytes_ > bytes; spare_.pop_front()) {
    source_.give_back(spare_.front());
    spare_bytes_ -= spare_.front().bytes;
  }
}

}  // namespace memspace::cuda
