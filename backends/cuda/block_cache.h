// Keeps released blocks for the next request. Outside a pool, allocating and freeing are slow, and
// may wait for every stream, which would close the window of a race.
#pragma once

#include <cstdint>
#include <deque>

#include "backends/cuda/block_source.h"

namespace memspace::cuda {

class BlockCache {
 public:
  // Campaigns on a GPU ask for no more, but for their alignment.
  static constexpr std::uint64_t largest_kept = std::uint64_t{32} << 20;
  // The bytes of spare blocks after trim(), and at any time.
  static constexpr std::uint64_t usual_spare = std::uint64_t{128} << 20;
  static constexpr std::uint64_t most_spare = 4 * usual_spare;

  BlockCache(Gpus& gpus, BlockSource& source) : gpus_{gpus}, source_{source} {}
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;
  ~BlockCache() { trim(0); }

  // As the source's two. The block may get more bytes than it asks for, which are not to be used.
  bool obtain(RawBlock& block);
  void give_back(RawBlock block);
  // Frees the blocks that have been spare the longest.
  void trim(std::uint64_t bytes = usual_spare);

 private:
  bool keeps(const RawBlock& block) const;
  bool take_spare(RawBlock& block);
  bool obtain_exactly(RawBlock& block);
  static bool reuse_is_allowed();

  Gpus& gpus_;
  BlockSource& source_;
  const bool reuses_ = reuse_is_allowed();
  std::deque<RawBlock> spare_;  // oldest first
  std::uint64_t spare_bytes_ = 0;
};

}  // namespace memspace::cuda
