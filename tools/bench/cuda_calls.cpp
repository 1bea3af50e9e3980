// Counts the CUDA calls in each case of `memspace check`. The driver is as it is on a GPU, and the
// simulated runtime stands in for NVIDIA's.
#include <fmt/core.h>

#include "backends/cuda/driver.h"
#include "backends/cuda/sim/machine.h"
#include "backends/cuda/stock.h"
#include "proptests/campaign/harness.h"

int main() {
  using namespace memspace;
  constexpr std::uint64_t cases = 2000;
  cuda::Api api = cuda::sim::simulated_api();
  api.simulated = false;
  cuda::sim::Machine machine{{.gpus = 1, .memory_bytes = 1 << 30}, 1};
  const cuda::sim::Machine::Entered entered{machine};
  const cuda::sim::Costs& costs = machine.costs.emplace();
  cuda::Shelf shelf;
  const auto make = [&](const Topology& topology) {
    return make_runtime(topology, cuda::make_driver(api, topology, &shelf));
  };
  const Campaign campaign{.subjects = {{"cuda", make}}, .seed = 1};
  campaigning::Progress progress;
  campaigning::Harness harness{campaign, progress};
  for (std::uint64_t number = 0; number < cases; ++number) {
    const auto failures = harness.run(harness.generate(number), {}).failures;
    if (failures.empty()) continue;
    fmt::print(stderr, "case {} failed: {}\n", number, failures.front().message);
    return 1;
  }

  fmt::print("The mean of {} cases on the simulated CUDA runtime, with one GPU\n", cases);
  const auto row = [](std::uint64_t count, const char* what) {
    fmt::print("{:8.2f}  {}\n", static_cast<double>(count) / cases, what);
  };
  row(costs.calls, "calls");
  row(costs.work, "copies, fills, kernels and host functions");
  row(costs.waits, "waits for a stream or an event");
  row(costs.handles, "streams, events and pools made or destroyed");
  row(costs.fences, "calls that may synchronise the device");
  row(costs.fences_in_flight, "of those, with work in flight");
}
