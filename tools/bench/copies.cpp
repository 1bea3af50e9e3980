// Times the cpu backend's copies as a fraction of dense copies' speed, with Eigen beside them.
#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <optional>

#include "backends/cpu/copy/copier.h"
#include "backends/cpu/copy/kernels.h"
#include "backends/runtime/geometry.h"
#include "backends/runtime/planner.h"
#include "model/offsets.h"
#include "tools/bench/cases.h"
#include "tools/bench/dense.h"
#include "tools/bench/eigen.h"
#include "tools/bench/opencl_device.h"
#include "topology/support/dice.h"

namespace memspace::bench {
namespace {

constexpr int rounds = 5, peer_rounds = 2;

struct alignas(2 << 20) Memory {
  std::byte source[272 << 20], target[272 << 20];
};

template <typename Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

class Bench {
 public:
  // Every page is touched before any timing.
  explicit Bench(bool huge_pages) {
    madvise(memory_.get(), sizeof(Memory), huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    std::memset(memory_->target, 0, sizeof memory_->target);
    Dice dice{1};
    for (std::size_t at = 0; at < sizeof memory_->source; at += 8) {
      const std::uint64_t word = dice.next();
      std::memcpy(memory_->source + at, &word, 8);
    }
  }

  // From here on, the copies are the opencl backend's, and the limit is clEnqueueCopyBuffer.
  void use_opencl() { device_.emplace(memory_->source, sizeof memory_->source); }

  // The ceiling is the dense copy that is the fastest here.
  const std::string& find_ceiling() {
    double best = HUGE_VAL;
    for (int round = 0; round < peer_rounds; ++round) {
      for (const DenseCopy& way : dense_copies()) {
        const double seconds = seconds_of([&] { split(way, sizeof memory_->source); });
        if (seconds < best) std::tie(best, ceiling_) = std::tie(seconds, way);
      }
    }
    return ceiling_.name;
  }

  // Ours and the limits take turns, and the best time of each counts.
  void measure(benchmark::State& state, const Case& test) {
    const std::int64_t bytes = element_count(test.source.dims) * byte_width(test.source.type);
    double ours = HUGE_VAL, plain = HUGE_VAL, fastest = HUGE_VAL;
    for ([[maybe_unused]] auto round : state) {
      plain = std::min(plain, seconds_of([&] {
                         device_ ? device_->copy_dense(bytes) : split(by_memcpy(), bytes);
                       }));
      if (!device_)
        fastest = std::min({fastest, plain, seconds_of([&] { split(ceiling_, bytes); })});
      const double seconds = seconds_of([&] { copy(test); });
      state.SetIterationTime(seconds);
      ours = std::min(ours, seconds);
    }
    if (device_) device_->download_target(memory_->target);
    if (!arrived(test)) {
      wrong = true;
      return state.SkipWithError("the copy is wrong");
    }
    state.counters[limit() + "_GBps"] = static_cast<double>(bytes) / plain / 1e9;
    state.counters["fraction_of_" + limit()] = plain / ours;
    fractions_[test.set + ", memspace over " + limit()].push_back(plain / ours);
    if (device_) return;
    state.counters["fraction_of_ceiling"] = fastest / ours;
    fractions_[test.set + ", memspace over the ceiling"].push_back(fastest / ours);
    if (test.set != "ttc" || !with_eigen) return;
    double peer = HUGE_VAL;
    for (int round = 0; round < peer_rounds; ++round) {
      peer = std::min(peer, seconds_of([&] { shuffle(test); }));
    }
    state.counters["eigen_fraction_of_memcpy"] = plain / peer;
    fractions_[test.set + ", Eigen over memcpy"].push_back(plain / peer);
  }

  void summarise() const {
    for (const auto& [who, fractions] : fractions_) {
      double logs = 0;
      for (const double fraction : fractions) logs += std::log(fraction);
      fmt::print(stderr, "{}: {} cases on {} threads, geometric mean {:.2f}, worst {:.2f}\n", who,
                 fractions.size(), threads_, std::exp(logs / static_cast<double>(fractions.size())),
                 std::ranges::min(fractions));
    }
  }

  bool with_eigen = true;
  bool wrong = false;

 private:
  std::string limit() const { return device_ ? "clEnqueueCopyBuffer" : "memcpy"; }
  std::byte* source(const Case& test) const { return memory_->source + test.source_skew; }
  std::byte* target(const Case& test) const { return memory_->target + test.target_skew; }

  // Planning is timed too.
  void copy(const Case& test) {
    std::vector<Nest> nests;
    std::byte* from = device_ ? device_->source + test.source_skew : source(test);
    std::byte* to = device_ ? device_->target + test.target_skew : target(test);
    runtime::plan_copy({&test.source, from}, {&test.target, to}, test.source.dims, nests);
    if (device_) return device_->run(nests);
    for (const Nest& nest : nests) copier_.run(nest);
  }

  // In as many parts as ours, on the same kind of pool.
  void split(const DenseCopy& way, std::int64_t bytes) {
    const std::int64_t parts = 8 * threads_, size = (bytes / parts / 4096 + 1) * 4096;
    workers_.run(threads_, parts, [&](std::int64_t part) {
      const std::int64_t first = std::min(part * size, bytes);
      way.run(memory_->target + first, memory_->source + first, std::min(size, bytes - first));
    });
  }

  void shuffle(const Case& test) const {
    const Dims order = runtime::order_of(test.target);
    eigen_shuffle(reinterpret_cast<const float*>(source(test)),
                  reinterpret_cast<float*>(target(test)),
                  {test.source.dims.begin(), test.source.dims.end()},
                  {order.rbegin(), order.rend()}, threads_);
  }

  // A sample of the elements, found by the reference's index code.
  bool arrived(const Case& test) const {
    Dice dice{2};
    const int width = byte_width(test.source.type);
    for (int sample = 0; sample < 20000; ++sample) {
      Dims index;
      for (const std::int64_t extent : test.source.dims) {
        index.push_back(dice.one_in(8) ? extent - 1 : dice.below(extent));
      }
      if (std::memcmp(source(test) + element_offset(test.source, index) * width,
                      target(test) + element_offset(test.target, index) * width, width) != 0) {
        return false;
      }
    }
    return true;
  }

  std::unique_ptr<Memory> memory_ = std::make_unique_for_overwrite<Memory>();
  int threads_ = cpu::Workers::available();
  cpu::Copier copier_;
  cpu::Workers workers_;
  DenseCopy ceiling_;
  std::optional<OpenclDevice> device_;
  std::map<std::string, std::vector<double>> fractions_;
};

// glibc streams only above a threshold that a thread's part may not reach, which would flatter us.
// It reads the setting when a program starts.
void restart_with_streaming_memcpy(char** argv) {
  if (std::getenv("GLIBC_TUNABLES") != nullptr) return;
  setenv("GLIBC_TUNABLES", "glibc.cpu.x86_non_temporal_threshold=0x80000", 1);
  execv("/proc/self/exe", argv);
}

void print_help() {
  fmt::print(
      "Times the cpu backend's copies beside memcpy, the fastest dense copy, and Eigen.\n"
      "  memspace-bench                          all cases, on huge pages\n"
      "  memspace-bench --small-pages            on the system's ordinary pages\n"
      "  memspace-bench --no-eigen               without the peer, which takes most of the time\n"
      "  memspace-bench --opencl                 the opencl backend, beside clEnqueueCopyBuffer\n"
      "  memspace-bench --benchmark_filter=ttc/  one set\n\n");
  benchmark::PrintDefaultHelp();
}

}  // namespace
}  // namespace memspace::bench

int main(int argc, char** argv) {
  using namespace memspace::bench;
  restart_with_streaming_memcpy(argv);
  benchmark::Initialize(&argc, argv, print_help);
  const auto take_flag = [&](std::string_view flag) {
    const int before = argc;
    argc = static_cast<int>(std::remove(argv + 1, argv + argc, flag) - argv);
    return argc != before;
  };
  const bool small_pages = take_flag("--small-pages"), without_eigen = take_flag("--no-eigen");
  const bool on_opencl = take_flag("--opencl");
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  const auto& kernels = memspace::cpu::available_kernels();
  benchmark::AddCustomContext("instructions", kernels.empty() ? "scalar" : kernels.front().name);
  benchmark::AddCustomContext("GLIBC_TUNABLES", std::getenv("GLIBC_TUNABLES"));
  benchmark::AddCustomContext("pages", small_pages ? "small" : "huge, if the system allows");
  Bench bench{!small_pages};
  bench.with_eigen = !without_eigen;
  try {
    if (on_opencl) bench.use_opencl();
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 3;
  }
  if (!on_opencl) benchmark::AddCustomContext("ceiling", bench.find_ceiling());
  std::vector<Case> cases = on_opencl ? plain_cases() : std::vector<Case>{};
  for (Case& test : all_cases()) cases.push_back(std::move(test));
  for (const Case& test : cases) {
    benchmark::RegisterBenchmark((test.set + "/" + test.name).c_str(),
                                 [&bench, test](auto& state) { bench.measure(state, test); })
        ->Iterations(rounds)
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }
  if (benchmark::RunSpecifiedBenchmarks() == 0) return 2;
  bench.summarise();
  return bench.wrong ? 1 : 0;
}
