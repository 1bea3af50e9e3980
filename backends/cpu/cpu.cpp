#include "backends/cpu/cpu.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "backends/cpu/copy/copier.h"
#include "backends/cpu/pool.h"
#include "backends/runtime/scheduler.h"
#include "topology/routes.h"

namespace memspace {
namespace cpu {
namespace {

using runtime::Scheduler;

// An event is a scheduler's mark: its stream above its position.
constexpr int position_bits = 40;

Scheduler::StreamId id_of(Stream stream) { return static_cast<Scheduler::StreamId>(stream); }

Scheduler::Mark mark_of(Event event) {
  const std::uint64_t bits = index_of(event);
  return {static_cast<Scheduler::StreamId>(bits >> position_bits),
          bits & ((std::uint64_t{1} << position_bits) - 1)};
}

// All its memory is the host's, so it checks what real hardware would not allow.
class CpuDriver final : public Driver {
 public:
  explicit CpuDriver(Topology topology) : topology_{std::move(topology)} {}

  std::byte* allocate(const Allocation& request) override {
    return pool_.allocate(request.bytes, request.alignment);
  }
  void release(std::byte* block, const Allocation& request) override {
    pool_.release(block, request.bytes, request.alignment);
  }

  void upload(SpaceId, std::byte* target, const std::byte* source, std::uint64_t bytes) override {
    Pool::expect_filled(target, bytes);
    copier_.copy(target, source, bytes);
  }
  void download(SpaceId, const std::byte* source, std::byte* target, std::uint64_t bytes) override {
    copier_.copy(target, source, bytes);
  }

  void transfer(Stream stream, const Transfer& transfer) override {
    check_leg(transfer.from, transfer.to);
    Pool::expect_filled(transfer.target, transfer.bytes);
    push(stream,
         [this, transfer] { copier_.copy(transfer.target, transfer.source, transfer.bytes); });
  }

  void run(Stream stream, const Nest& nest, SpaceId from, SpaceId to) override {
    if (nest.action == Nest::Action::copy) check_leg(from, to);
    check_access(devices_[index_of(stream)], from);
    check_access(devices_[index_of(stream)], to);
    const std::int64_t reach = target_extent(nest).end;
    const bool mostly_written = visit_count(nest) * nest.target_bits / 8 >= reach / 2;
    if (mostly_written) Pool::expect_filled(nest.target, reach);
    push(stream, [this, nest] { copier_.run(nest); });
  }

  void busy(Stream stream, double) override { scheduler_.stall(id_of(stream)); }
  // In virtual time, every stall lasts until something needs what follows it.
  bool has_gates() const override { return true; }

  Stream create_stream(DeviceId device) override {
    const std::size_t id = index_of(scheduler_.create_stream());
    devices_.resize(std::max(devices_.size(), id + 1));
    devices_[id] = device;
    return Stream{id};
  }
  void destroy_stream(Stream stream) override { scheduler_.destroy_stream(id_of(stream)); }

  Event record(Stream stream) override {
    return Event{index_of(stream) << position_bits | scheduler_.mark(id_of(stream)).position};
  }
  void wait(Stream stream, Event event) override { scheduler_.wait(id_of(stream), mark_of(event)); }
  bool poll(Event event) override { return scheduler_.done(mark_of(event)); }
  void finish(Event event) override { scheduler_.finish(mark_of(event)); }

  bool can_share(SpaceId from, SpaceId to) const override {
    const auto is_cpu = [&](DeviceId device) { return topology_.device(device).kind == "cpu"; };
    return is_host(topology_.space(from).kind) &&
           std::ranges::any_of(topology_.space(to).devices, is_cpu);
  }
  int vocabulary_level() const override { return latest_level(); }
  std::uint64_t headroom(SpaceId) const override { return Pool::address_room(); }

  void reset(std::uint64_t schedule) override {
    scheduler_.abandon();
    scheduler_.reseed(schedule);
    pool_.rewind(schedule);
    copier_.tuning = Tuning::of(schedule);
  }

 private:
  void push(Stream stream, Scheduler::Task task) {
    scheduler_.push(id_of(stream), std::move(task));
    scheduler_.tick();
  }

  // Pending work goes too, since its memory is about to.
  [[noreturn]] void fail(const std::string& why) {
    scheduler_.abandon();
    throw DriverError{why};
  }

  void check_leg(SpaceId from, SpaceId to) {
    const std::uint64_t pair = index_of(from) << 32 | index_of(to);
    if (from == to || legs_.contains(pair)) return;
    if (!topology_.graph().router->has_leg(from, to)) {
      fail(fmt::format("no leg joins '{}' to '{}'; these bytes must be staged",
                       topology_.space(from).name, topology_.space(to).name));
    }
    legs_.insert(pair);
  }

  void check_access(DeviceId device, SpaceId space) {
    if (topology_.addresses(device, space) || topology_.space(space).devices.empty()) return;
    fail(fmt::format("device '{}' is given work in '{}', which it does not address",
                     topology_.device(device).name, topology_.space(space).name));
  }

  Topology topology_;
  Pool pool_;
  Copier copier_;
  Scheduler scheduler_;
  std::vector<DeviceId> devices_;           // by stream
  std::unordered_set<std::uint64_t> legs_;  // pairs of spaces that have passed check_leg
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Driver> make_cpu_driver(const Topology& topology) {
  return std::make_unique<cpu::CpuDriver>(topology);
}

}  // namespace memspace
