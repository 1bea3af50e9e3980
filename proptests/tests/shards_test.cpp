// Sharded arrays, against values worked out by hand, on the model and on our runtimes.
#include <gmock/gmock.h>
#include <memspace/driver.h>
#include <memspace/error.h>

#include <cstdlib>
#include <map>

#include "backends/registry.h"
#include "model/judge/runner.h"
#include "model/text/text.h"

namespace memspace {
namespace {

// Lines end with `;`. The array h is there from the start.
Verdict verdict_with_shards(Backend& backend, std::string text) {
  std::ranges::replace(text, ';', '\n');
  return Runner{backend}.run(
      parse_program("h = host s32[3,4] data=iota\n" + text, "test", backend.topology()));
}

void expect_right(Backend& backend, const std::string& text) {
  const Verdict verdict = verdict_with_shards(backend, text);
  for (const Failure& failure : verdict.failures) ADD_FAILURE() << failure.message << ": " << text;
  EXPECT_FALSE(verdict.mistake) << verdict.mistake->why << ": " << text;
}

class Shards : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    try {
      backend = backend_factory(GetParam())(Topology::load("dgx-h100"));
    } catch (const Unavailable& error) {
      GTEST_SKIP() << error.what();
    }
  }

  std::unique_ptr<Backend> backend;
};

TEST_P(Shards, TheLastTilesAreShortOrEmpty) {
  expect_right(*backend,
               "x = put h device sharding={devices=[2,3]<=[6]}; s = shard x gpu4;"
               "expect values s 10 11; expect usage hbm0 16; expect usage hbm4 8;"
               "expect usage hbm5 0");
}

TEST_P(Shards, WindowsCrossSeamsAndAreClampedOnce) {
  const std::string start = "x = put h device sharding={devices=[2,2]3,1,2,0};";
  expect_right(*backend, start + "y = slice x start=5,1 size=2,2; expect values y 5 6 9 10");
  expect_right(*backend, start +
                             "p = slice x hbm7 size=2,2; y = update x p start=1,9 mode=donate;"
                             "expect values y 0 1 2 3 4 5 0 1 8 9 4 5");
  expect_right(*backend, start +
                             "compiled; y = compute x widen=s64 sharding={replicated}; end;"
                             "s = shard y gpu6; v = view s size=1,4; expect values v 1 2 3 4");
}

TEST_P(Shards, AModeHoldsShardByShard) {
  const std::string start = "x = put h device sharding={replicated};";
  expect_right(*backend, start + "y = put x device; expect distinct x y");
  expect_right(*backend, start +
                             "y = put x device mode=alias sharding={devices=[1,2]5,2};"
                             "s = shard y gpu2; fill s 7; t = shard x gpu2;"
                             "expect values t 0 1 7 7 4 5 7 7 8 9 7 7");
  expect_right(*backend, start +
                             "s = shard x gpu0; y = put x device mode=donate; fill s 7;"
                             "expect values y 0 1 2 3 4 5 6 7 8 9 10 11");
}

TEST_P(Shards, ReplicasInOneSpaceAreChargedOnce) {
  expect_right(*backend,
               "x = put h pinned_host sharding={devices=[1,1,2]0,1 last_tile_dim_replicate};"
               "expect space x pinned0; expect usage pinned0 48");
}

TEST_P(Shards, AnInvalidRequestIsRefusedAndChangesNothing) {
  for (const std::string request :
       {"s = shard x gpu2", "y = put x device mode=alias sharding={devices=[1,2]1,0}",
        "y = assemble s32[3,4] device b a sharding={devices=[1,2]0,1}",
        "y = assemble s32[3,6] device a b sharding={devices=[1,2]0,1}",
        "y = assemble f32[3,4] device a b sharding={devices=[1,2]0,1}",
        "y = assemble s32[3,4] device a sharding={devices=[1,2]0,1}", "y = slice x size=4,4",
        "y = compute x gpu0", "y = put x device fail=1"}) {
    expect_right(
        *backend,
        "x = put h device sharding={devices=[1,2]0,1}; a = shard x gpu0; b = shard x gpu1;" +
            request + "; expect refused; expect values b 2 3 6 7 10 11; expect usage hbm0 24");
  }
}

TEST_P(Shards, OtherOpsNeedAShard) {
  for (const std::string request : {"fill x 1", "raw x", "v = view x size=1,1", "d = export x",
                                    "y = slice x size=1,1 relayout=no"}) {
    EXPECT_TRUE(
        verdict_with_shards(*backend, "x = put h device sharding={replicated};" + request).mistake)
        << request;
  }
}

INSTANTIATE_TEST_SUITE_P(On, Shards, testing::Values("model", "cpu", "cuda-sim"));

using BytesBetween = std::map<std::pair<std::string, std::string>, std::uint64_t>;

class CountingDriver final : public Driver {
 public:
  CountingDriver(Topology topology, BytesBetween& moved)
      : topology_{std::move(topology)}, moved_{moved} {}

  int vocabulary_level() const override { return 2; }
  std::byte* allocate(const Allocation& request) override {
    return static_cast<std::byte*>(std::aligned_alloc(256, (request.bytes + 255) / 256 * 256));
  }
  void release(std::byte* block, const Allocation& /*request*/) override { std::free(block); }
  void transfer(Stream stream, const Transfer& transfer) override {
    moved_[{topology_.space(transfer.from).name, topology_.space(transfer.to).name}] +=
        transfer.bytes;
    Driver::transfer(stream, transfer);
  }

 private:
  Topology topology_;
  BytesBetween& moved_;
};

TEST(ShardsInTheRuntime, EachTileTravelsOnceToEachSpaceFromItsNearestReplica) {
  const Topology topology = Topology::load("dgx-h100");
  BytesBetween moved;
  const auto backend = make_runtime(topology, std::make_unique<CountingDriver>(topology, moved));
  // The GPUs 0 to 3 share the first socket's pinned memory, and 4 to 7 the second's.
  expect_right(*backend,
               "x = alloc s32[8] device sharding={devices=[2,2]4,0,5,1 last_tile_dim_replicate};"
               "y = put x pinned_host sharding={replicated}");
  EXPECT_EQ(moved, (BytesBetween{{{"hbm0", "pinned0"}, 16},
                                 {{"hbm1", "pinned0"}, 16},
                                 {{"hbm4", "pinned1"}, 16},
                                 {{"hbm5", "pinned1"}, 16}}));
}

}  // namespace
}  // namespace memspace
