#include "model/hlo/peaks.h"

#include <map>

#include "model/hlo/amount.h"

namespace memspace::hlo {
namespace {

using BufferList = std::vector<const Buffer*>;

struct HighPoint {
  std::uint64_t bytes = 0;
  std::uint32_t step = 0;
};

HighPoint high_point_of(const BufferList& buffers) {
  // The sums are right though a fall is kept as a number that wraps around.
  std::vector<std::pair<std::uint32_t, std::uint64_t>> changes;
  for (const Buffer* buffer : buffers) {
    for (const Life& life : buffer->lives) {
      changes.emplace_back(life.first, buffer->bytes);
      changes.emplace_back(life.last + 1, 0 - buffer->bytes);
    }
  }
  std::ranges::sort(changes);
  HighPoint highest;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i + 1 < changes.size(); ++i) {
    bytes += changes[i].second;
    if (changes[i].first != changes[i + 1].first && bytes > highest.bytes)
      highest = {bytes, changes[i].first};
  }
  return highest;
}

// An output's storage, which holds one temporary at a time while the output is not live.
class Lodging {
 public:
  explicit Lodging(const Buffer& output) : bytes_{output.bytes} { take(output); }

  bool take(const Buffer& buffer) {
    const auto is_free = [&](const Life& life) {
      const auto next = first_by_last_.lower_bound(life.first);
      return next == first_by_last_.end() || next->second > life.last;
    };
    if (buffer.bytes > bytes_ || !std::ranges::all_of(buffer.lives, is_free)) return false;
    for (const Life& life : buffer.lives) first_by_last_.emplace(life.last, life.first);
    return true;
  }

 private:
  std::uint64_t bytes_;
  std::map<std::uint32_t, std::uint32_t> first_by_last_;  // the steps that are taken
};

// As XLA's buffer assignment goes, from the largest buffer down.
std::uint64_t allocated_for(const BufferList& largest_first) {
  // Past this many tries, the temporaries that are left, which are the smallest, go to the heap.
  std::int64_t tries_left = 50'000'000;
  std::uint64_t fixed = 0;
  std::vector<Lodging> lodgings;
  for (const Buffer* buffer : largest_first) {
    if (buffer->role != Buffer::Role::temporary) fixed += buffer->bytes;
    if (buffer->is_output) lodgings.emplace_back(*buffer);
  }
  BufferList heap;
  for (const Buffer* buffer : largest_first) {
    if (buffer->role != Buffer::Role::temporary) continue;
    auto lodging = lodgings.rbegin();
    while (lodging != lodgings.rend() && --tries_left > 0 && !lodging->take(*buffer)) ++lodging;
    if (lodging == lodgings.rend() || tries_left <= 0) heap.push_back(buffer);
  }
  return fixed + high_point_of(heap).bytes;
}

Peak peak_in(std::int64_t space, BufferList& buffers, const Liveness& liveness) {
  Amount all = 0;
  for (const Buffer* buffer : buffers) all = sum_of(all, buffer->bytes);
  if (!all) throw NoLiveness{"its buffers add up to over 2^64 bytes; make them smaller"};
  std::ranges::stable_sort(buffers, std::greater{}, &Buffer::bytes);
  const HighPoint highest = high_point_of(buffers);
  Peak peak{space, highest.bytes, liveness.steps[highest.step], {}, allocated_for(buffers)};
  for (const Buffer* buffer : buffers) {
    for (const Life& life : buffer->lives) {
      if (life.first > highest.step || life.last < highest.step) continue;
      peak.live.push_back({life.instruction, life.shape, buffer->role, buffer->bytes});
    }
  }
  return peak;
}

}  // namespace

std::vector<Peak> peaks_of(const Module& module) {
  const Liveness liveness = liveness_of(module);
  std::map<std::int64_t, BufferList> by_space;
  for (const Buffer& buffer : liveness.buffers) by_space[buffer.space].push_back(&buffer);
  std::vector<Peak> peaks;
  peaks.reserve(by_space.size());
  for (auto& [space, buffers] : by_space) peaks.push_back(peak_in(space, buffers, liveness));
  return peaks;
}

}  // namespace memspace::hlo
