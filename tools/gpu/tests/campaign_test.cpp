// The CUDA driver under the cases of `memspace check`, in the harness that its workers use.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <map>
#include <optional>
#include <utility>

#include "backends/cuda/driver.h"
#include "backends/cuda/sim/machine.h"
#include "proptests/campaign/harness.h"
#include "tools/gpu/tests/spy.h"

namespace memspace::gpu {
namespace {

using campaigning::Harness;

constexpr std::uint64_t usual_cases = 20'000, most_cases = 60'000;

struct PathRecord {
  std::uint64_t cases = 0;
  std::optional<std::uint64_t> found_in;
};

// A fault changes no case that misses its path, so only the others are run again with it.
TEST(CudaCampaign, ReachesEveryPathAndFindsAnOffByOneInEach) {
  const Campaign campaign{.subjects = {{"cuda-sim", [](const Topology& topology) {
                                          return make_runtime(topology,
                                                              make_spied_driver(topology));
                                        }}}};
  campaigning::Progress progress;
  Harness harness{campaign, progress};
  std::map<std::string_view, PathRecord> records;
  std::uint64_t number = 0, found = 0;
  for (; number < usual_cases || (found < all_paths().size() && number < most_cases); ++number) {
    const Program program = harness.generate(number);
    spy() = {};
    const auto alarms = harness.run(program, {}).failures;
    ASSERT_TRUE(alarms.empty()) << "case " << number << ": " << alarms.front().message;
    for (const std::string_view path : std::exchange(spy().taken, {})) {
      PathRecord& record = records[path];
      ++record.cases;
      if (record.found_in) continue;
      spy().off_by_one = path;
      if (harness.run(program, {}).failures.empty()) continue;
      record.found_in = number;
      ++found;
    }
  }

  fmt::print("Of {} cases: how many take the path, and the first to find its fault\n", number);
  for (const std::string& path : all_paths()) {
    const PathRecord& record = records[path];
    fmt::print("{:6} {:>6}  {}\n", record.cases,
               record.found_in ? std::to_string(*record.found_in) : "none", path);
    EXPECT_TRUE(record.found_in) << path;
  }
}

// cuda-sim gives each program a new machine and driver. On a GPU they last: streams, pools and
// pinned chunks go from one program to the next, and peer access from one topology to the next.
TEST(CudaCampaign, PassesOnOneLastingMachineAsOnAGpu) {
  cuda::Api api = cuda::sim::simulated_api();
  api.simulated = false;
  for (const int gpus : {1, 2, 8}) {
    cuda::sim::Machine machine{{.gpus = gpus, .memory_bytes = 1 << 30}, 1};
    const cuda::sim::Machine::Entered entered{machine};
    {
      const Campaign campaign{.subjects = {{"cuda",
                                            [&](const Topology& topology) {
                                              return make_runtime(topology,
                                                                  cuda::make_driver(api, topology));
                                            }}},
                              .seed = static_cast<std::uint64_t>(gpus)};
      campaigning::Progress progress;
      Harness harness{campaign, progress};
      for (std::uint64_t number = 0; number < 500; ++number) {
        const auto alarms = harness.run(harness.generate(number), {}).failures;
        ASSERT_TRUE(alarms.empty()) << "case " << number << ": " << alarms.front().message;
      }
    }
    EXPECT_FALSE(machine.violation()) << machine.violation()->what;
    EXPECT_EQ(machine.leaks(), "");
  }
}

}  // namespace
}  // namespace memspace::gpu
