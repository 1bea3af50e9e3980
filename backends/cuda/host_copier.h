// Runs the nests of host functions with the cpu backend's loops, a large one on several threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>

#include "backends/cpu/copy/copier.h"

namespace memspace::cuda {

// CUDA may run the host functions of two streams at once. Here they take turns.
class HostCopier {
 public:
  HostCopier() { copier_.tuning.threads = std::min(cpu::Workers::available(), most_threads); }

  void use_threads_from(std::uint64_t bytes) {
    const std::lock_guard lock{mutex_};
    copier_.tuning.parts_from = static_cast<std::int64_t>(bytes);
  }
  void run(const Nest& nest) {
    const std::lock_guard lock{mutex_};
    copier_.run(nest);
  }

 private:
  // With more, a thread's share of a chunk is hardly worth waking it for.
  static constexpr int most_threads = 8;

  std::mutex mutex_;
  cpu::Copier copier_;
};

}  // namespace memspace::cuda
