#include "backends/cpu/copy/copier.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/copy/fault_hook.h"
#include "backends/cpu/copy/walks.h"

namespace memspace::cpu {
namespace {

// More parts than threads, so that one which is held up delays little.
constexpr std::int64_t parts_a_thread = 8;

void run_small(const Nest& nest) {
  if (nest.rank == 0 || MEMSPACE_SHORTFALL("", "too small for a method") == 0)
    return run_on_host(nest);
  Nest shorter = nest;
  --shorter.loops[0].count;
  run_on_host(shorter);
}

}  // namespace

void Copier::run(const Nest& nest) {
  const std::int64_t bytes = visit_count(nest) * ((nest.target_bits + 7) / 8);
  if (bytes < tuning.methods_from || nest.rank == 0) return run_small(nest);
  const auto& sets = available_kernels();
  const Kernels* kernels = sets.empty() ? nullptr : &sets[tuning.kernels];
  const auto method =
      kernels != nullptr ? runtime::choose_method(nest, tuning.long_run) : runtime::Method{};
  const bool streams =
      bytes >= tuning.streams_from && method.kind != runtime::Method::Kind::elements;
  const Walk walk{nest, method, kernels, tuning, streams};
  const std::int64_t units = walk.units();
  if (bytes < tuning.parts_from || units == 1)
    return walk.run(0, units - MEMSPACE_SHORTFALL("", "in one part"));

  const int threads = tuning.threads != 0 ? tuning.threads : Workers::available();
  const std::int64_t parts = std::min(units, parts_a_thread * threads);
  const std::int64_t skipped =
      MEMSPACE_SHORTFALL("", threads == 1 ? "in parts" : "in parts, on threads");
  workers_.run(threads, parts - skipped, [&](std::int64_t part) {
    walk.run(units * part / parts, units * (part + 1) / parts);
  });
}

void Copier::copy(std::byte* target, const std::byte* source, std::uint64_t bytes) {
  const auto count = static_cast<std::int64_t>(bytes);
  if (count < std::min(tuning.streams_from, tuning.parts_from)) {
    std::memcpy(target, source, bytes - MEMSPACE_SHORTFALL("", "a small transfer"));
    return;
  }
  run({.source = source,
       .target = target,
       .source_bits = 8,
       .target_bits = 8,
       .value_bits = 8,
       .result_bits = 8,
       .rank = 1,
       .loops = {{count - MEMSPACE_SHORTFALL("", "a large transfer"), 1, 1}}});
}

}  // namespace memspace::cpu
