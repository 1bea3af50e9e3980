#include "backends/cuda/sim/traffic.h"

#include <algorithm>
#include <array>
#include <set>

namespace memspace::cuda::sim {
namespace {

constexpr unsigned warp_lanes = 32;
constexpr unsigned bank_count = 32;
constexpr unsigned bank_bytes = 4;

}  // namespace

void TrafficMeter::note(Access access, unsigned thread, std::uint64_t address, unsigned size) {
  const unsigned number = made_by_thread_[{access, thread}]++;
  requests_[{access, thread / warp_lanes, number}].push_back({thread % warp_lanes, size, address});
}

void TrafficMeter::settle() {
  for (const auto& [key, request] : requests_) {
    const Access access = std::get<Access>(key);
    if (access == Access::load || access == Access::store) {
      count_global(request);
    } else {
      count_shared(request);
    }
  }
  requests_.clear();
  made_by_thread_.clear();
}

void TrafficMeter::count_global(const Request& request) {
  std::set<std::uint64_t> sectors;
  for (const Lane& lane : request) {
    sectors.insert(lane.address / Traffic::sector_bytes);  // aligned, so within one
    total_.bytes += lane.size;
  }
  total_.sectors += sectors.size();
}

// A warp's 8-byte accesses are served by halves, and its 16-byte ones by quarters. Each part takes
// as many passes as its fullest bank holds different words.
void TrafficMeter::count_shared(const Request& request) {
  std::map<unsigned, std::set<std::uint64_t>> words_by_part;
  for (const Lane& lane : request) {
    const unsigned words = std::max(1U, lane.size / bank_bytes);
    for (unsigned word = 0; word < words; ++word) {
      words_by_part[lane.lane * words / warp_lanes].insert(lane.address / bank_bytes + word);
    }
  }
  for (const auto& [part, words] : words_by_part) {
    std::array<unsigned, bank_count> depth{};
    for (const std::uint64_t word : words) ++depth[word % bank_count];
    total_.bank_conflicts += *std::ranges::max_element(depth) - 1;
  }
  ++total_.shared_requests;
}

}  // namespace memspace::cuda::sim
