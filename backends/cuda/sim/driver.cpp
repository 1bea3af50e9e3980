// The CUDA driver on a simulated runtime.
#include <fmt/core.h>
#include <memspace/error.h>

#include <optional>
#include <string>
#include <utility>

#include "backends/cuda/backends.h"
#include "backends/cuda/driver.h"
#include "backends/cuda/mapping.h"
#include "backends/cuda/sim/machine.h"

namespace memspace::cuda {
namespace sim {
namespace {

// Enters a machine around each call of the real driver, and holds the driver to what lies between
// calls: it may assume no current device, and must leave no error behind and no leak at the end.
// Each program gets a new machine, and so a new driver.
class SimulatedDriver final : public Driver {
 public:
  SimulatedDriver(const Api& api, const Topology& topology) : api_{api}, topology_{topology} {
    driver();
  }
  ~SimulatedDriver() override { stop(); }

  std::byte* allocate(const Allocation& request) override {
    return checked(&Driver::allocate, request);
  }
  void release(std::byte* block, const Allocation& request) override {
    entered(&Driver::release, block, request);
  }
  void upload(SpaceId space, std::byte* to, const std::byte* from, std::uint64_t bytes) override {
    checked(&Driver::upload, space, to, from, bytes);
  }
  void download(SpaceId space, const std::byte* from, std::byte* to, std::uint64_t bytes) override {
    checked(&Driver::download, space, from, to, bytes);
  }
  void transfer(Stream stream, const Transfer& transfer) override {
    checked(&Driver::transfer, stream, transfer);
  }
  void run(Stream stream, const Nest& nest, SpaceId from, SpaceId to) override {
    checked(&Driver::run, stream, nest, from, to);
  }
  void busy(Stream stream, double seconds) override { checked(&Driver::busy, stream, seconds); }
  bool has_gates() const override { return driver().has_gates(); }
  Gate close_gate(Stream stream, double seconds) override {
    return checked(&Driver::close_gate, stream, seconds);
  }
  void open_gate(Gate gate) override { entered(&Driver::open_gate, gate); }
  Stream create_stream(DeviceId device) override { return checked(&Driver::create_stream, device); }
  void destroy_stream(Stream stream) override { entered(&Driver::destroy_stream, stream); }
  Event record(Stream stream) override { return checked(&Driver::record, stream); }
  void destroy_event(Event event) override { entered(&Driver::destroy_event, event); }
  void wait(Stream stream, Event event) override { checked(&Driver::wait, stream, event); }
  bool poll(Event event) override { return checked(&Driver::poll, event); }
  void finish(Event event) override { checked(&Driver::finish, event); }

  std::optional<DeviceId> worker(const Topology& topology, DeviceId preferred, SpaceId from,
                                 SpaceId to) const override {
    return driver().worker(topology, preferred, from, to);
  }
  bool can_share(SpaceId from, SpaceId to) const override {
    return spaces_can_share(topology_, from, to);
  }
  std::uint64_t headroom(SpaceId space) const override { return driver().headroom(space); }
  int vocabulary_level() const override { return driver().vocabulary_level(); }
  void withdraw(Capabilities& capabilities) const override { driver().withdraw(capabilities); }

  // Of the ordinary machine, whichever the last program had.
  Remarks remarks() const override {
    Machine machine{Hardware::of(0, gpus_wanted(topology_)), 0};
    const Machine::Entered entered{machine};
    Remarks remarks = make_driver(api_, topology_)->remarks();
    remarks.lines.insert(remarks.lines.begin(),
                         "a simulated CUDA runtime, not a GPU; cases vary its GPUs, peers and "
                         "attributes, and so the mapping below");
    return remarks;
  }

  void reset(std::uint64_t schedule) override {
    schedule_ = schedule;
    const bool was_sound = driver_ && !std::exchange(failed_, false);
    stop();
    if (was_sound && machine_->violation()) {
      throw DriverError{"simulated CUDA runtime: after the last op, " +
                        machine_->violation()->what};
    }
    if (was_sound && !machine_->leaks().empty()) {
      throw DriverError{"simulated CUDA runtime: the program leaked " + machine_->leaks()};
    }
  }

 private:
  // Made when it is first needed, since a program has a reset on either side.
  Driver& driver() const {
    if (driver_) return *driver_;
    machine_.emplace(Hardware::of(schedule_, gpus_wanted(topology_)), schedule_);
    const Machine::Entered entered{*machine_};
    try {
      driver_ = make_driver(api_, topology_);
    } catch (const Unavailable& error) {
      throw DriverError{error.what()};
    }
    driver_->reset(schedule_);
    return *driver_;
  }

  void stop() {
    const Machine::Entered entered{*machine_};
    driver_.reset();
  }

  template <typename Result, typename... Parameters, typename... Arguments>
  Result entered(Result (Driver::*method)(Parameters...), const Arguments&... arguments) {
    Driver& real = driver();
    const Machine::Entered entered{*machine_};
    machine_->scramble_current_gpu();
    return (real.*method)(arguments...);
  }

  // Calls that give something back are not checked, as they may not throw. A fault is left for the
  // driver's own checks to find, however late the machine tells it.
  template <typename Result, typename... Parameters, typename... Arguments>
  Result checked(Result (Driver::*method)(Parameters...), const Arguments&... arguments) {
    try {
      driver();
      if (machine_->last_error != cudaSuccess && !machine_->violation()) {
        throw DriverError{fmt::format("CUDA error {} was left for cudaGetLastError",
                                      static_cast<int>(machine_->last_error))};
      }
      return entered(method, arguments...);
    } catch (const DriverError& error) {
      failed_ = true;
      machine_->scheduler.abandon();  // the memory of pending work is about to go
      throw DriverError{std::string{"simulated CUDA runtime: "} + error.what()};
    }
  }

  const Api& api_;
  Topology topology_;
  std::uint64_t schedule_ = 0;
  mutable std::optional<Machine> machine_;
  mutable std::unique_ptr<Driver> driver_;
  bool failed_ = false;
};

}  // namespace
}  // namespace sim

std::unique_ptr<Driver> make_simulated_driver_on(const Api& api, const Topology& topology) {
  return std::make_unique<sim::SimulatedDriver>(api, topology);
}

std::unique_ptr<Driver> make_simulated_driver(const Topology& topology) {
  return make_simulated_driver_on(sim::simulated_api(), topology);
}

}  // namespace memspace::cuda
