// What the driver uses again, and that this hides no fault.
#include <gmock/gmock.h>

#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "backends/cuda/stock.h"
#include "backends/cuda/tests/hardware_rig.h"
#include "model/judge/runner.h"
#include "model/text/text.h"

namespace memspace::cuda {
namespace {

constexpr std::uint64_t one_mebibyte = 1 << 20;
constexpr SpaceId spaces_of_cuda[]{HardwareRig::registered, HardwareRig::pinned, HardwareRig::hbm,
                                   HardwareRig::managed};

// Without pools, device memory is kept by the driver too.
struct Reuser : HardwareRig {
  explicit Reuser(const sim::Hardware& hardware = {.pools = false}) : HardwareRig{hardware} {}

  Nest fill_of(std::byte* target, std::int64_t bytes) const {
    return {.target = target,
            .action = Nest::Action::fill,
            .target_bits = 8,
            .value_bits = 8,
            .result_bits = 8,
            .rank = 1,
            .loops = {{bytes, 0, 1}}};
  }
  void fill(std::byte* target, SpaceId space, std::int64_t bytes) {
    driver->run(stream, fill_of(target, bytes), space, space);
  }
  std::byte* allocate_and_release(const Allocation& request) {
    std::byte* block = driver->allocate(request);
    driver->release(block, request);
    return block;
  }
  std::string objection() {
    machine.drain();
    return machine.violation() ? machine.violation()->what : "";
  }

  Shelf shelf;
  std::unique_ptr<Driver> driver = make_driver(api, topology, &shelf);
  Stream stream = driver->create_stream(gpu);
};

TEST(CudaReuse, TheNextDriverMakesNothingAndNeverSynchronisesTheDevice) {
  for (const bool pools : {true, false}) {
    HardwareRig rig{{.pools = pools}};
    std::optional<Shelf> shelf{std::in_place};
    const Program program = parse_program(R"(
h = host u32[20,24] data=iota
q = queue gpu
busy q 1ms until=sync
a = put h hbm queue=q
b = put a pinned queue=q
c = put b managed queue=q
d = put c registered queue=q
e = record q
free b
r = put d ram queue=q
sync q
read r
)",
                                          "test", rig.topology);
    for (const bool is_first : {true, false}) {
      rig.costs = {};
      const auto backend = make_runtime(rig.topology, make_driver(rig.api, rig.topology, &*shelf));
      EXPECT_THAT(Runner{*backend}.run(program).failures, testing::IsEmpty());
      EXPECT_EQ(rig.costs.handles > 0, is_first);
      EXPECT_EQ(rig.costs.fences > 0, is_first);
      EXPECT_EQ(rig.costs.full_spins, 0);
    }
    shelf.reset();
    EXPECT_EQ(rig.machine.leaks(), "");
  }
}

TEST(CudaReuse, ADriverUsesOnlyTheGpusOfItsOwnTopology) {
  HardwareRig rig{{.gpus = 3}};
  Shelf shelf;
  for (const int wanted : {1, 3, 2}) EXPECT_EQ(shelf.borrow(rig.api, wanted)->gpus.count(), wanted);
}

TEST(CudaReuse, TwoDriversAtOnceShareNothingAndAFailedOneLeavesNothing) {
  HardwareRig rig;
  Shelf shelf;
  auto first = shelf.borrow(rig.api, 1), second = shelf.borrow(rig.api, 1);
  EXPECT_NE(first, second);
  first->gpus.note(cudaErrorUnknown, "a call");
  first.reset();
  EXPECT_FALSE(shelf.borrow(rig.api, 1)->gpus.has_failed());
}

TEST(CudaReuse, ABlockComesBackWithoutItsOldContents) {
  for (const SpaceId space : spaces_of_cuda) {
    Reuser rig;
    const Allocation request{space, 100'000};
    std::byte* block = rig.driver->allocate(request);
    std::vector<std::byte> bytes(request.bytes);
    rig.driver->upload(space, block, bytes.data(), bytes.size());
    rig.driver->release(block, request);
    ASSERT_EQ(rig.driver->allocate(request), block);
    rig.driver->download(space, block, bytes.data(), bytes.size());
    EXPECT_EQ(std::ranges::count(bytes, std::byte{0}), 0);
  }
}

TEST(CudaReuse, ASmallerBlockKeepsItsExactBounds) {
  for (const SpaceId space : spaces_of_cuda) {
    Reuser rig;
    std::byte* block = rig.allocate_and_release({space, 200});
    ASSERT_EQ(rig.driver->allocate({space, 100}), block);
    rig.fill(block, space, 100);
    EXPECT_EQ(rig.objection(), "");
    rig.fill(block, space, 101);
    EXPECT_THAT(rig.objection(), testing::ContainsRegex("past the end|leaves its allocation"));
  }
}

TEST(CudaReuse, WorkThatOutlivesItsBlockIsFlaggedWheneverItRuns) {
  enum class Runs : std::uint8_t { before_the_release, while_it_is_spare, in_its_next_life };
  for (const SpaceId space : spaces_of_cuda) {
    for (const auto& [when, words] : {std::pair{Runs::before_the_release, "without being ordered"},
                                      {Runs::while_it_is_spare, "memory that is freed"},
                                      {Runs::in_its_next_life, "allocated again"}}) {
      Reuser rig;
      const Allocation request{space, 100};
      std::byte* block = rig.driver->allocate(request);
      rig.fill(block, space, 100);
      if (when == Runs::before_the_release) rig.machine.drain();
      rig.driver->release(block, request);
      if (when == Runs::in_its_next_life) rig.driver->allocate(request);
      EXPECT_THAT(rig.objection(), testing::HasSubstr(words));
    }
  }
}

TEST(CudaReuse, ADestroyedEventIsRefusedThoughItsHandleLivesOn) {
  Reuser rig;
  const Event stale = rig.driver->record(rig.stream);
  rig.driver->destroy_event(stale);
  const Event fresh = rig.driver->record(rig.stream);
  EXPECT_EQ(rig.machine.events.size(), 1);
  EXPECT_THROW(rig.driver->finish(stale), DriverError);
  rig.driver->finish(fresh);
  rig.driver->destroy_event(stale);
  EXPECT_THROW(rig.driver->finish(fresh), DriverError);
}

TEST(CudaReuse, NeitherSpareBlocksNorRoundingCostARequestItsRoom) {
  Reuser rig{{.memory_bytes = 48 * one_mebibyte, .pools = false}};
  rig.allocate_and_release({HardwareRig::hbm, 16 * one_mebibyte});
  EXPECT_NE(rig.allocate_and_release({HardwareRig::hbm, 40 * one_mebibyte}), nullptr);
  rig.allocate_and_release({HardwareRig::hbm, 8 * one_mebibyte});
  for (int block = 0; block < 2; ++block) {
    std::byte* large =
        rig.driver->allocate({HardwareRig::hbm, (block == 0 ? 32 : 15) * one_mebibyte});
    EXPECT_NE(large, nullptr);
  }
  Reuser tight{{.memory_bytes = 3 * one_mebibyte, .pools = false}};
  EXPECT_NE(tight.driver->allocate({HardwareRig::hbm, 3 * one_mebibyte}), nullptr);
}

TEST(CudaReuse, SpareMemoryIsBoundedAndShrinksBetweenPrograms) {
  HardwareRig rig{{.pools = false}};
  Stock stock{rig.api, 1};
  const auto held = [&] {
    return rig.machine.hardware.memory_bytes - rig.machine.memory.free_bytes(0);
  };
  std::vector<RawBlock> blocks(BlockCache::most_spare / BlockCache::largest_kept + 1);
  for (RawBlock& block : blocks) {
    block = stock.source.describe({MemoryKind::device}, BlockCache::largest_kept);
    ASSERT_TRUE(stock.cache.obtain(block));
  }
  for (RawBlock& block : blocks) stock.cache.give_back(std::move(block));
  EXPECT_EQ(held(), BlockCache::most_spare);
  stock.cache.trim();
  EXPECT_EQ(held(), BlockCache::usual_spare);
}

TEST(CudaReuse, CanBeTurnedOffForASanitizer) {
  setenv("MEMSPACE_CUDA_REUSE", "0", 1);
  Reuser rig;
  unsetenv("MEMSPACE_CUDA_REUSE");
  const Allocation request{HardwareRig::hbm, 100};
  std::byte* block = rig.driver->allocate(request);
  EXPECT_EQ(rig.machine.memory.free_bytes(0), rig.machine.hardware.memory_bytes - 100);
  rig.driver->release(block, request);
  EXPECT_EQ(rig.machine.memory.free_bytes(0), rig.machine.hardware.memory_bytes);
}

}  // namespace
}  // namespace memspace::cuda
