// Chains of steps on one storage: how they are counted, and the cases that are planned around them.
#include "proptests/generate/chains.h"

#include <gmock/gmock.h>

#include <set>

#include "model/judge/runner.h"
#include "model/reference/model_backend.h"
#include "model/text/text.h"
#include "proptests/generate/generate.h"

namespace memspace {
namespace {

using enum Situation;

TEST(Sketch, EstimatesFewNumbersAndManyWithinATenth) {
  for (const std::uint64_t count : {0, 1, 30, 1000, 3000, 500'000}) {
    Sketch sketch;
    for (std::uint64_t number = 0; number < 2 * count; ++number) sketch.add(number / 2 << 16);
    EXPECT_NEAR(sketch.distinct(), count, count / 10.);
  }
}

TEST(Sketch, AddsUpToThatOfTheUnionAndReadsBackFromItsText) {
  Sketch low, high, all;
  for (std::uint64_t number = 0; number < 9000; ++number) {
    if (number < 6000) low.add(number);
    if (number >= 3000) high.add(number);
    all.add(number);
  }
  EXPECT_NE(low, all);
  EXPECT_EQ(low += high, all);
  EXPECT_EQ(Sketch::parse(all.text()), all);
  EXPECT_EQ(Sketch::parse(all.text().substr(1)), std::nullopt);
  EXPECT_EQ(Sketch::parse("-" + all.text().substr(1)), std::nullopt);
}

// The chains of one kind in these programs together. Each has `;` between its ops.
std::uint64_t chains_in(Situation kind, const std::vector<std::string>& programs) {
  const Topology topology = Topology::load("two-gpus-one-pool");
  const auto backend = make_model_backend(topology);
  Coverage coverage;
  for (std::string text : programs) {
    std::ranges::replace(text, ';', '\n');
    const Program program = parse_program("x = alloc u8[4] hbm0\n" + text, "a test", topology);
    const Verdict verdict = Runner{*backend}.run(program, {.coverage = &coverage});
    EXPECT_TRUE(verdict.failures.empty() && !verdict.mistake) << text;
  }
  return coverage.situations[index_of(kind)].distinct();
}

TEST(Situations, AreStepsInARowOnOneStorage) {
  const std::string program = "fill x 1; y = alloc u8[2] hbm0; read x; free x";
  EXPECT_EQ(chains_in(two_steps, {program}), 3);
  EXPECT_EQ(chains_in(three_steps, {program}), 2);
  EXPECT_EQ(chains_in(four_steps, {program, "fill x 2; read x; free x"}), 1);
}

TEST(Situations, DifferInModeKindOfViewNameAndHolders) {
  EXPECT_EQ(chains_in(two_steps, {"y = put x hbm0 mode=alias", "y = put x hbm0 mode=may-alias"}),
            2);
  EXPECT_EQ(
      chains_in(two_steps, {"y = view x size=2", "y = view x size=3", "y = view x reshape=4"}), 2);
  EXPECT_EQ(chains_in(three_steps, {"y = view x size=2; read x", "y = view x size=2; read y"}), 2);
  // The last two steps are the same in both.
  EXPECT_EQ(chains_in(two_steps, {"fill x 1; read x"}), 2);
  EXPECT_EQ(chains_in(two_steps, {"fill x 1; read x", "d = export x; fill x 1; read x"}), 5);
}

TEST(Situations, GoOnThroughADonation) {
  EXPECT_EQ(chains_in(four_steps, {"y = put x hbm0 mode=donate; read y; free y"}), 1);
  EXPECT_EQ(chains_in(four_steps, {"y = put x hbm0 mode=copy; read y; free y"}), 0);
}

TEST(Situations, AreBehindAStallUntilTheCallerWaits) {
  const std::string queue = "fill x 1; q = queue gpu0; ";
  EXPECT_EQ(chains_in(behind_a_stall, {queue + "busy q 1us; fill x 2 queue=q; free x"}), 2);
  EXPECT_EQ(chains_in(behind_a_stall, {queue + "busy q 1us; fill x 2 queue=q; sync; free x"}), 1);
  EXPECT_EQ(chains_in(behind_a_stall, {queue + "fill x 2 queue=q; free x"}), 0);
}

TEST(Situations, FollowARefusalForTwoSteps) {
  EXPECT_EQ(chains_in(after_a_refusal, {"y = view x size=9; fill x 1; read x; free x"}), 2);
  EXPECT_EQ(chains_in(after_a_refusal, {"y = view x size=2; fill x 1; read x; free x"}), 0);
}

TEST(Situations, FollowTheLastFreeIntoABlockOfTheSameSizeAndSpace) {
  EXPECT_EQ(chains_in(after_the_last_free, {"free x; y = alloc u8[4] hbm0; fill y 1; read y"}), 2);
  EXPECT_EQ(chains_in(after_the_last_free,
                      {"free x; y = alloc u8[5] hbm0", "free x; y = alloc u8[4] hbm1",
                       "v = view x size=2; free x; y = alloc u8[4] hbm0"}),
            0);
}

TEST(Chains, PlanEveryTripleOfStepsBeforeAnyComesAgain) {
  for (const std::size_t kinds : {1, 2, 10, 29}) {
    std::set<std::array<std::size_t, 3>> triples;
    for (std::uint64_t chain = 0; chain < kinds * kinds * kinds; ++chain) {
      const auto triple = generating::planned_steps(3, 77 + chain, kinds);
      ASSERT_LT(std::ranges::max(triple), kinds);
      ASSERT_TRUE(triples.insert(triple).second);
    }
  }
}

TEST(Chains, AreNumberedInOrderAndSharedEvenlyAmongJobs) {
  for (const std::uint64_t jobs : {2, 3, 5, 8, 10}) {
    std::vector<double> by_job(jobs);
    std::uint64_t count = 0;
    for (std::uint64_t number = 0; number < 20'000; ++number) {
      const auto place = generating::place_among_chain_cases(number);
      if (!place) continue;
      ASSERT_EQ(*place, count++);
      ++by_job[number % jobs];
    }
    EXPECT_GT(count, 3000);
    const double even = static_cast<double>(count) / static_cast<double>(jobs);
    EXPECT_THAT(by_job, testing::Each(testing::DoubleNear(even, even / 10)));
  }
}

TEST(Chains, ReachMoreSituationsThanAsManyOpsOfOtherCases) {
  const Topology topology = Topology::load("two-gpus-one-pool");
  const auto backend = make_model_backend(topology);
  Generator generator{topology, backend->capabilities(), 24};
  Runner runner{*backend};
  const auto coverage_of = [&](bool chains) {
    Coverage coverage;
    for (std::uint64_t number = 0; coverage.ops < 60'000; ++number) {
      if (generating::place_among_chain_cases(number).has_value() != chains) continue;
      const Program program = generator.generate(1, number);
      EXPECT_TRUE(runner.run(program, {.coverage = &coverage}).failures.empty()) << number;
    }
    return coverage.situations;
  };
  const Situations planned = coverage_of(true), drawn = coverage_of(false);
  for (const Situation kind : {three_steps, four_steps, behind_a_stall, after_a_refusal}) {
    EXPECT_GT(planned[index_of(kind)].distinct(), drawn[index_of(kind)].distinct() * 3 / 2)
        << index_of(kind);
  }
}

}  // namespace
}  // namespace memspace
