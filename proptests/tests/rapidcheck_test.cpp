// The generators that users write properties of their own over.
#include <gmock/gmock.h>
#include <memspace/error.h>
#include <memspace/rapidcheck.h>

#include <algorithm>
#include <set>

#include "model/judge/runner.h"
#include "model/reference/model_backend.h"
#include "model/text/text.h"
#include "proptests/faults/faults.h"

namespace memspace {
namespace {

// What RapidCheck would report: the first value that fails, shrunk.
template <typename T, typename Fails>
T counterexample(const rc::Gen<T>& gen, const Fails& fails, std::uint64_t seed = 1) {
  for (std::uint64_t number = 0; number < 5000; ++number) {
    const rc::Shrinkable<T> drawn = gen(rc::Random{{seed, number, 0, 0}}, rc::kNominalSize);
    if (fails(drawn.value())) return rc::shrinkable::findLocalMin(drawn, fails).first;
  }
  throw std::logic_error{"the property never failed"};
}

Program read_again(const TestCase& test_case) {
  return parse_program(test_case.text(), "-", *topology_of_program(test_case.text(), "-"));
}

TEST(TestCases, PassOnTheModelAndAreCheckedThere) {
  int checked = 0;
  EXPECT_TRUE(rc::check([&] {
    const TestCase test_case = *test_cases(Capabilities::all(), 24);
    const CaseResult result = test_case.run(*make_model_backend(test_case.topology()));
    RC_ASSERT(result.report == "");
    RC_ASSERT(rc::toString(test_case) == test_case.text());
    RC_ASSERT(read_again(test_case).steps.size() == test_case.ops().size());
    RC_ASSERT(read_again(test_case).schedule == test_case.schedule());
    checked += result.checked ? 1 : 0;
  }));
  EXPECT_GT(checked, 50);
}

TEST(TestCases, ShrinkToAFewOpsOnASmallTopology) {
  const BackendFactory make = with_faults(make_model_backend, {"same-space-copy-aliases"});
  const auto run = [&](const TestCase& c) { return c.run(*make(c.topology())); };
  for (const std::uint64_t seed : {1, 2, 3}) {
    const TestCase least = counterexample(
        test_cases(Capabilities::all(), 24),
        [&](const TestCase& c) {
          return std::ranges::count(run(c).broken_rules, "copy.fresh") > 0;
        },
        seed);
    EXPECT_LE(least.ops().size(), 3) << least.text();
    EXPECT_EQ(least.topology().devices().size(), 1) << least.text();
    EXPECT_LE(least.topology().spaces().size(), 2) << least.text();
    EXPECT_THAT(run(least).report, testing::StartsWith("copy.fresh put mode=copy"));
  }
}

TEST(TestCases, ShrinkWithoutRacesOrWhatIsUndefined) {
  const Topology topology = Topology::load("two-gpus-one-pool");
  const auto backend = make_model_backend(topology);
  Capabilities capabilities = backend->capabilities();
  // The shrinker likes to replace an array by a new one.
  capabilities.set(Feature::basic, Support::undefined, OpKind::alloc);
  const auto has_queued_work = [&](const TestCase& candidate) {
    const std::vector<Op> ops = candidate.ops();
    EXPECT_FALSE(Runner{*backend}.run(read_again(candidate)).mistake) << candidate.text();
    EXPECT_EQ(std::ranges::count(ops, OpKind::alloc, &Op::kind), 0) << candidate.text();
    EXPECT_EQ(candidate.topology().yaml(), topology.yaml());
    std::set<Name> queues;
    for (const Op& op : ops) {
      if (op.queue && op.kind() == OpKind::fill) queues.insert(*op.queue);
    }
    return queues.size() > 1;
  };
  for (const std::uint64_t seed : {1, 2, 3}) {
    const auto gen = test_cases(topology, capabilities, 24);
    EXPECT_LE(counterexample(gen, has_queued_work, seed).ops().size(), 10);
  }
}

TEST(TestCases, RefuseABackendOverAnotherTopology) {
  const auto gen = test_cases(Topology::load("two-contexts"), Capabilities::all());
  const auto backend = make_model_backend(Topology::load("one-gpu"));
  EXPECT_THROW(gen(rc::Random{}, 0).value().run(*backend), InputError);
}

TEST(Topologies, ShrinkToTheLeastThatFails) {
  const Topology least =
      counterexample(topologies(), [](const Topology& t) { return t.devices().size() >= 2; });
  EXPECT_EQ(least.devices().size(), 2);
  EXPECT_LE(least.spaces().size(), 2);
  EXPECT_EQ(rc::toString(least), least.yaml());
}

}  // namespace
}  // namespace memspace
