#include "backends/cuda/sim/races.h"

#include <algorithm>

namespace memspace::cuda::sim {
namespace {

constexpr std::uint64_t widest_access = 16;

bool touches_race(const Touch& a, const Touch& b) {
  const bool ordered = a.block == b.block && (a.thread == b.thread || a.phase != b.phase);
  return !ordered && a.address < b.address + b.size && b.address < a.address + a.size;
}

}  // namespace

void GlobalRaces::clear() {
  loads_.clear();
  stores_.clear();
}

std::optional<Race> GlobalRaces::find() {
  if (stores_.empty()) return {};
  std::ranges::sort(stores_, {}, &Touch::address);
  const auto search = [&](auto store, const Touch& touch) -> std::optional<Race> {
    for (; store != stores_.end() && store->address < touch.address + touch.size; ++store) {
      if (touches_race(*store, touch)) return Race{*store, touch};
    }
    return {};
  };
  for (auto store = stores_.begin(); store != stores_.end(); ++store) {
    if (auto race = search(store + 1, *store)) return race;
  }
  for (const Touch& load : loads_) {
    if (load.address + load.size <= stores_.front().address) continue;
    if (load.address >= stores_.back().address + widest_access) continue;
    const auto near = std::partition_point(stores_.begin(), stores_.end(), [&](const Touch& store) {
      return store.address + widest_access <= load.address;
    });
    if (auto race = search(near, load)) return race;
  }
  return {};
}

std::optional<std::uint32_t> SharedRaces::note(const Touch& touch, bool writes) {
  const auto thread = static_cast<std::uint16_t>(touch.thread);
  for (std::uint64_t at = touch.address; at < touch.address + touch.size; ++at) {
    Byte& byte = bytes_[at];
    if (byte.written_in == touch.phase && byte.writer != thread) return byte.writer;
    if (!writes) {
      if (byte.read_in != touch.phase) byte.first_reader = thread;
      byte.read_in = touch.phase;
      continue;
    }
    // A thread runs its whole phase at once, so any other reader came before it.
    if (byte.read_in == touch.phase && byte.first_reader != thread) return byte.first_reader;
    byte.writer = thread;
    byte.written_in = touch.phase;
  }
  return {};
}

}  // namespace memspace::cuda::sim
