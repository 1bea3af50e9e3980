// Threads run one after another on the caller's stack. Only when one reaches a barrier do the
// others of its block get fibers, so a kernel without barriers needs none.
#include "backends/cuda/sim/grid.h"

#include <fmt/core.h>

#include <array>
#include <deque>
#include <vector>

#include "backends/cuda/sim/device.h"
#include "backends/cuda/sim/fiber.h"
#include "backends/cuda/sim/races.h"

namespace memspace::cuda::sim {

thread_local constinit Position position{};

namespace {

// The numbers below `count`, from any of them, upwards or downwards.
class Rotation {
 public:
  Rotation(unsigned count, Dice& dice)
      : count_{count}, first_{dice.below(count)}, downwards_{dice.one_in(2)} {}
  unsigned operator[](unsigned i) const {
    const unsigned turned = i < count_ - first_ ? first_ + i : i - (count_ - first_);
    return downwards_ ? count_ - 1 - turned : turned;
  }

 private:
  unsigned count_, first_;
  bool downwards_;
};

// Kept from launch to launch, to be allocated once.
struct GridScratch {
  std::deque<Fiber> fibers;
  std::vector<std::byte> shared;
  SharedRaces shared_races;
  GlobalRaces global_races;
};

class Grid;
thread_local Grid* running_grid = nullptr;
thread_local std::uint64_t looks_at_clock = 0;

class Grid {
 public:
  Grid(const Launch& launch, GlobalMemory& memory, Dice& dice, Traffic* traffic,
       GridScratch& scratch)
      : launch_{launch}, memory_{memory}, dice_{dice}, scratch_{scratch}, order_{1, dice} {
    if (traffic != nullptr) meter_.emplace(*traffic);
    scratch_.shared.resize(launch.shared_bytes);
    scratch_.shared_races.clear(launch.shared_bytes);
    scratch_.global_races.clear();
  }

  std::optional<Violation> run() {
    position = {0, launch_.threads, 0, launch_.blocks};
    const Rotation blocks{launch_.blocks, dice_};
    for (unsigned i = 0; i < launch_.blocks && !violation_; ++i) run_block(blocks[i]);
    if (violation_) return violation_;
    const std::optional<Race> race = scratch_.global_races.find();
    if (!race) return {};
    return Violation{cudaErrorUnknown,
                     fmt::format("thread {} of block {} and thread {} of block {} race on a byte",
                                 race->first.thread, race->first.block, race->second.thread,
                                 race->second.block)};
  }

  std::byte* reach(Access access, std::uint64_t address, unsigned size) {
    if ((address & (size - 1)) != 0) {
      return fail(cudaErrorMisalignedAddress,
                  fmt::format("makes a misaligned {}-byte access", size));
    }
    if (meter_) meter_->note(access, position.thread, address, size);
    const Touch touch{address, size, position.block, position.thread, phase_};
    if (access == Access::load || access == Access::store) {
      return reach_global(touch, access == Access::store);
    }
    return reach_shared(touch, access == Access::shared_store);
  }

  void barrier(int line) {
    if (on_fiber_ != nullptr) {
      if (line != barrier_line_) fail(cudaErrorUnknown, "waits at a barrier that others miss");
      on_fiber_->pause();
      return;
    }
    const unsigned leader = position.thread;
    barrier_line_ = line;
    resume_others();
    start_others();
    position.thread = leader;
    if (ended_ > 0) fail(cudaErrorUnknown, "waits at a barrier that others miss");
    next_phase();
  }

 private:
  void run_block(unsigned block) {
    position.block = block;
    scramble(scratch_.shared.data(), scratch_.shared.size(), dice_);
    order_ = Rotation{launch_.threads, dice_};
    started_ = ended_ = fibers_used_ = 0;
    while (started_ < launch_.threads) {
      position.thread = order_[started_++];
      run_thread();
    }
    barrier_line_ = 0;
    while (ended_ < launch_.threads) resume_others();
    next_phase();
  }

  static void run_thread() {
    running_grid->launch_.kernel->run(running_grid->launch_.parameters);
    ++running_grid->ended_;
  }

  // Fiber i runs the block's ith thread from the end of the order.
  void start_others() {
    for (; started_ < launch_.threads; ++started_) {
      if (scratch_.fibers.size() == fibers_used_) scratch_.fibers.emplace_back();
      enter(fibers_used_++).start(run_thread);
    }
    on_fiber_ = nullptr;
  }

  void resume_others() {
    if (fibers_used_ == 0) return;
    const Rotation turns{fibers_used_, dice_};
    for (unsigned i = 0; i < fibers_used_; ++i) {
      if (!scratch_.fibers[turns[i]].idle()) enter(turns[i]).resume();
    }
    on_fiber_ = nullptr;
  }

  Fiber& enter(unsigned fiber) {
    position.thread = order_[launch_.threads - 1 - fiber];
    on_fiber_ = &scratch_.fibers[fiber];
    return *on_fiber_;
  }

  void next_phase() {
    ++phase_;
    if (meter_) meter_->settle();
  }

  std::byte* reach_global(const Touch& touch, bool writes) {
    Region& region = last_region_[writes];
    if (touch.address - region.address >= region.size) {
      try {
        region = memory_.map(touch.address);
      } catch (const Violation& violation) {
        return fail(violation.error, violation.what);
      }
    }
    const std::uint64_t offset = touch.address - region.address;
    if (touch.size > region.size - offset) {
      return fail(cudaErrorIllegalAddress, "runs past the end of an allocation");
    }
    scratch_.global_races.note(touch, writes);
    return region.bytes + offset;
  }

  std::byte* reach_shared(const Touch& touch, bool writes) {
    if (touch.address + touch.size > scratch_.shared.size()) {
      return fail(cudaErrorIllegalAddress, "runs past the end of shared memory");
    }
    if (const auto other = scratch_.shared_races.note(touch, writes)) {
      return fail(
          cudaErrorUnknown,
          fmt::format("races with thread {} on shared memory; a barrier is missing", *other));
    }
    return scratch_.shared.data() + touch.address;
  }

  // The block runs on to its end, since nothing may be thrown across a fiber.
  std::byte* fail(cudaError_t error, const std::string& what) {
    if (!violation_) {
      violation_ = {error,
                    fmt::format("thread {} of block {} {}", position.thread, position.block, what)};
    }
    return nowhere_.data();
  }

  const Launch& launch_;
  GlobalMemory& memory_;
  Dice& dice_;
  GridScratch& scratch_;
  std::optional<TrafficMeter> meter_;
  std::optional<Violation> violation_;
  std::array<Region, 2> last_region_{};  // of loads, and of stores
  std::array<std::byte, 16> nowhere_{};
  std::uint32_t phase_ = 1;

  Rotation order_;  // of the block's threads
  unsigned started_ = 0, ended_ = 0, fibers_used_ = 0;
  int barrier_line_ = 0;
  Fiber* on_fiber_ = nullptr;
};

}  // namespace

std::optional<Violation> run_grid(const Launch& launch, GlobalMemory& memory, Dice& dice,
                                  Traffic* traffic) {
  static thread_local GridScratch scratch;
  Grid grid{launch, memory, dice, traffic, scratch};
  running_grid = &grid;
  std::optional<Violation> violation = grid.run();
  running_grid = nullptr;
  return violation;
}

std::byte* reach(Access access, std::uint64_t address, unsigned size) {
  return running_grid->reach(access, address, size);
}

void barrier(int line) { running_grid->barrier(line); }

// An hour passes between two looks, which ends any bounded spin.
std::uint64_t virtual_nanoseconds() { return ++looks_at_clock * 3'600'000'000'000; }

std::uint64_t clock_looks() { return looks_at_clock; }

}  // namespace memspace::cuda::sim
