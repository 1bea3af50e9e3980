// The copy benchmark. It goes through the driver's interface, whose dense transfer on one GPU is
// cudaMemcpyAsync.
#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <functional>
#include <map>
#include <vector>

#include "backends/cuda/backends.h"
#include "backends/runtime/planner.h"
#include "model/text/text.h"
#include "tools/bench/cases.h"
#include "tools/gpu/commands.h"
#include "topology/support/dice.h"

namespace memspace::gpu {
namespace {

constexpr std::int64_t small_elements = 1 << 13;

constexpr SpaceId pageable{0}, pinned{1}, on_gpu{2};
constexpr const char* machine_yaml = R"(
version: 1
name: benchmark
devices: [{name: gpu, kind: gpu, default: hbm}, {name: cpu, kind: cpu, default: ram}]
spaces:
  - {name: ram, kind: unpinned_host, devices: [cpu]}
  - {name: pinned, kind: pinned_host, devices: [cpu, gpu]}
  - {name: hbm, kind: device, devices: [gpu]}
)";

std::vector<Nest> nests_of(const bench::Case& copy, std::byte* source, std::byte* target) {
  std::vector<Nest> nests;
  runtime::plan_copy({&copy.source, source + copy.source_skew},
                     {&copy.target, target + copy.target_skew}, copy.source.dims, nests);
  return nests;
}

std::uint64_t span_of(const bench::Case& copy) {
  return std::max(byte_size(copy.source) + copy.source_skew,
                  byte_size(copy.target) + copy.target_skew);
}

void make_small(bench::Case& copy) {
  Dims& dims = copy.source.dims;
  while (element_count(dims) > small_elements) *std::max_element(dims.begin(), dims.end()) /= 2;
  copy.target.dims = dims;
}

struct Timer {
  int rounds, repeats;

  double best_seconds(const std::function<void()>& enqueue,
                      const std::function<void()>& finish) const {
    std::chrono::duration<double> best = std::chrono::hours{1};
    for (int round = 0; round < rounds; ++round) {
      const auto start = std::chrono::steady_clock::now();
      for (int repeat = 0; repeat < repeats; ++repeat) enqueue();
      finish();
      best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
    }
    return best.count();
  }
};

class Bench {
 public:
  Bench(std::unique_ptr<Driver> driver, std::uint64_t bytes, Timer timer)
      : driver_{std::move(driver)}, timer_{timer}, noise_(bytes), expected_(bytes), actual_(bytes) {
    Dice dice{1};
    for (std::byte& byte : noise_) byte = static_cast<std::byte>(dice.next());
    stream_ = driver_->create_stream(DeviceId{0});
    source_ = allocate(on_gpu);
    target_ = allocate(on_gpu);
    driver_->upload(on_gpu, source_, noise_.data(), bytes);
  }

  // As a fraction of a dense copy's speed.
  double time_copy(const bench::Case& copy) {
    const auto bytes =
        static_cast<std::uint64_t>(element_count(copy.source.dims) * byte_width(copy.source.type));
    const double dense = time_transfer({source_, target_, bytes, on_gpu, on_gpu});
    const std::vector<Nest> nests = nests_of(copy, source_, target_);
    const std::uint64_t span = span_of(copy);
    driver_->download(on_gpu, target_, expected_.data(), span);
    const double ours = best_seconds([&] {
      for (const Nest& nest : nests) driver_->run(stream_, nest, on_gpu, on_gpu);
    });
    for (const Nest& nest : nests_of(copy, noise_.data(), expected_.data())) run_on_host(nest);
    verify(on_gpu, target_, expected_, span, copy.set + "/" + copy.name);
    return dense / ours;
  }

  // Pageable memory to the GPU and back, each as a fraction of the speed from pinned memory.
  std::pair<double, double> time_staging() {
    const std::uint64_t bytes = noise_.size();
    std::map<SpaceId, std::pair<double, double>> seconds;
    for (const SpaceId space : {pinned, pageable}) {
      std::byte *out = allocate(space), *back = allocate(space);
      driver_->upload(space, out, noise_.data(), bytes);
      driver_->upload(on_gpu, target_, expected_.data(), bytes);
      seconds[space].first = time_transfer({out, target_, bytes, space, on_gpu});
      seconds[space].second = time_transfer({target_, back, bytes, on_gpu, space});
      verify(space, back, noise_, bytes, "the round trip from the host");
    }
    return {seconds[pinned].first / seconds[pageable].first,
            seconds[pinned].second / seconds[pageable].second};
  }

 private:
  // The driver frees its blocks when it goes.
  std::byte* allocate(SpaceId space) {
    std::byte* block = driver_->allocate({space, noise_.size(), 4096});
    if (block == nullptr) throw Unavailable{"too little memory is free for the benchmark"};
    return block;
  }

  double time_transfer(const Transfer& transfer) {
    return best_seconds([&] { driver_->transfer(stream_, transfer); });
  }

  double best_seconds(const std::function<void()>& enqueue) {
    return timer_.best_seconds(enqueue, [&] {
      const Event done = driver_->record(stream_);
      driver_->finish(done);
      driver_->destroy_event(done);
    });
  }

  void verify(SpaceId space, const std::byte* block, const Bytes& expected, std::uint64_t bytes,
              const std::string& what) {
    driver_->download(space, block, actual_.data(), bytes);
    if (std::memcmp(actual_.data(), expected.data(), bytes) != 0) {
      throw DriverError{what + " wrote the wrong bytes"};
    }
  }

  std::unique_ptr<Driver> driver_;
  Timer timer_;
  Bytes noise_, expected_, actual_;
  Stream stream_{};
  std::byte *source_ = nullptr, *target_ = nullptr;
};

using DriverFactory = std::unique_ptr<Driver> (*)(const Topology&);

// From GPU to GPU through the host, as a fraction of the speed of an upload from pinned memory.
// The runtime cuts such a copy into chunks, so this goes through ops.
double time_route(DriverFactory make, std::uint64_t bytes, Timer timer) {
  const Topology topology = Topology::load("two-gpus-no-peer");
  const Program program = parse_program(fmt::format(R"(
p = alloc u8[{0}] pinned
a = alloc u8[{0}] hbm0
b = alloc u8[{0}] hbm1
q = queue gpu1
copy p b queue=q
copy a b queue=q
sync q
)",
                                                    bytes),
                                        "benchmark", topology);
  constexpr std::size_t upload = 4, staged = 5, sync = 6;
  const auto backend = make_runtime(topology, make(topology));
  backend->reset(0);
  const auto apply = [&](std::size_t step) {
    const Outcome outcome = backend->apply(program.steps[step].op);
    if (!outcome.ok()) throw DriverError{outcome.message};
  };
  for (std::size_t step = 0; step < upload; ++step) apply(step);
  const auto seconds = [&](std::size_t step) {
    return timer.best_seconds([&] { apply(step); }, [&] { apply(sync); });
  };
  return seconds(upload) / seconds(staged);
}

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace

bool run_copies(Copies how) {
  const bool timed = how == Copies::timed;
  const Timer timer = timed ? Timer{.rounds = 3, .repeats = 20} : Timer{1, 1};
  const DriverFactory make =
      how == Copies::simulated ? cuda::make_simulated_driver : cuda::make_gpu_driver;
  std::vector<bench::Case> cases = bench::all_cases();
  std::uint64_t bytes = 0;
  for (bench::Case& copy : cases) {
    if (!timed) make_small(copy);
    bytes = std::max(bytes, span_of(copy));
  }

  const double route = time_route(make, bytes, timer);
  Bench bench{make(Topology::parse(machine_yaml, "benchmark")), bytes, timer};
  std::map<std::string, std::vector<double>> fractions;
  for (const bench::Case& copy : cases) {
    const double fraction = fractions[copy.set].emplace_back(bench.time_copy(copy));
    if (timed) fmt::print("{}/{} {:.2f}\n", copy.set, copy.name, fraction);
  }
  const auto [up, down] = bench.time_staging();
  const std::string times = fmt::format(
      "of cudaMemcpyAsync: ttc {:.2f}, ragged {:.2f} (medians); of pinned: staged {:.2f}, "
      "pageable up {:.2f}, down {:.2f}",
      median_of(fractions["ttc"]), median_of(fractions["ragged"]), route, up, down);
  const std::string verdict = fmt::format(
      "{} small copies are right on {}", cases.size(),
      how == Copies::simulated ? "the simulated runtime, which gives no times" : "the GPU");
  fmt::print("{}\n", timed ? times : verdict);
  return true;
}

}  // namespace memspace::gpu
