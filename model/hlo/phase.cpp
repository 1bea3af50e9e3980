#include "model/hlo/phase.h"

namespace memspace::hlo {

std::size_t Phase::start(const Move& move) {
  const auto is_free = [](const auto& devices) { return devices.empty(); };
  const auto slot = static_cast<std::size_t>(std::ranges::find_if(busy_, is_free) - busy_.begin());
  if (slot == busy_.size()) busy_.emplace_back();
  const Topology& topology = placement_->topology();
  for (const auto& [device, pause_seconds, from, to, bytes] : move) {
    const std::string queue = fmt::format("q{}_{}", slot, device);
    if (queues_.emplace(slot, device).second) {
      program_ += fmt::format("{} = queue {}\n", queue, placement_->device(device).name);
    }
    busy_[slot].insert(device);
    if (pause_seconds > 0) program_ += fmt::format("busy {} {}s\n", queue, pause_seconds);
    if (bytes == 0) continue;
    program_ +=
        fmt::format("a = alloc u8[{}] {}\nb = put a {} mode=copy queue={}\nfree a\nfree b\n", bytes,
                    topology.space(from).name, topology.space(to).name, queue);
  }
  return slot;
}

void Phase::wait_for(std::size_t slot) {
  for (const std::int64_t device : busy_[slot])
    program_ += fmt::format("sync q{}_{}\n", slot, device);
  busy_[slot].clear();
}

}  // namespace memspace::hlo
