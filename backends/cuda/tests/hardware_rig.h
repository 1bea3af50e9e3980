// The driver as it is on a real runtime, with one lasting simulated machine in its place.
#pragma once

#include <memspace/driver.h>

#include "backends/cuda/driver.h"
#include "backends/cuda/sim/machine.h"

namespace memspace::cuda {

struct HardwareRig {
  static constexpr SpaceId ram{0}, registered{1}, pinned{2}, hbm{3}, managed{4};
  static constexpr DeviceId gpu{1};

  explicit HardwareRig(const sim::Hardware& hardware = {}) : machine{hardware, 0} {
    api.simulated = false;
  }

  void finish(Driver& driver, Stream stream) {
    const Event event = driver.record(stream);
    driver.finish(event);
    driver.destroy_event(event);
  }

  const Topology topology = Topology::parse(R"(
version: 1
devices: [{name: cpu, kind: cpu, default: ram}, {name: gpu, kind: gpu, default: hbm}]
spaces:
  - {name: ram, kind: unpinned_host, devices: [cpu]}
  - {name: registered, kind: unpinned_host, devices: [cpu, gpu]}
  - {name: pinned, kind: pinned_host, devices: [cpu, gpu]}
  - {name: hbm, kind: device, devices: [gpu]}
  - {name: managed, kind: device, devices: [cpu, gpu]}
switches: [{name: bus}]
links:
  - {between: [ram, bus]}
  - {between: [registered, bus]}
  - {between: [pinned, bus]}
  - {between: [hbm, bus]}
  - {between: [managed, bus]}
)",
                                            "test");
  Api api = sim::simulated_api();
  sim::Machine machine;
  sim::Machine::Entered entered{machine};
  sim::Costs& costs = machine.costs.emplace();
};

}  // namespace memspace::cuda
