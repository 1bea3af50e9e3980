// The laws of the generator and of the shrinker.
#include "proptests/generate/generate.h"

#include <gmock/gmock.h>
#include <memspace/error.h>

#include <algorithm>
#include <map>
#include <set>

#include "model/judge/runner.h"
#include "model/reference/model_backend.h"
#include "model/reference/traits.h"
#include "model/text/text.h"
#include "proptests/faults/faults.h"
#include "proptests/generate/chains.h"
#include "proptests/shrink/edits.h"
#include "proptests/shrink/shrink.h"
#include "topology/random.h"

namespace memspace {
namespace {

using PlanVisitor = std::function<void(const Op&, const reference::Plan&, Support)>;

// Follows each generated program as a backend would that shares all it may.
void for_each_plan(const Capabilities& capabilities, std::optional<std::int64_t> max_elements,
                   int cases, const PlanVisitor& visit) {
  const Topology topology = Topology::load("two-contexts");
  Generator generator{topology, capabilities, max_elements};
  reference::Machine machine{topology, capabilities};
  reference::Contents contents;
  for (int number = 0; number < cases; ++number) {
    machine.clear();
    contents.clear();
    StepIndex index = 0;
    for (const Step& step : generator.generate(1, number).steps) {
      const reference::Plan plan = machine.plan(step.op, &contents);
      visit(step.op, plan, machine.support(step.op, plan));
      if (!plan.objection && step.op.fail == 0 &&
          !reference::has(plan.features, Feature::refuse_capacity)) {
        reference::Choice choice = most_sharing(plan);
        choice.address = 0;
        contents.execute(step.op, plan, machine.commit(step.op, plan, choice, index));
      }
      ++index;
    }
    EXPECT_THAT(machine.ledger().live(), testing::IsEmpty()) << "case " << number;
  }
}

TEST(Generator, GivesACaseWhateverCameBeforeIt) {
  const Topology topology = random_topology(1);
  Generator used{topology, Capabilities::all()};
  for (int number = 0; number < 50; ++number) {
    const std::string text = to_text(used.generate(7, number));
    EXPECT_EQ(text, to_text(Generator{topology, Capabilities::all()}.generate(7, number)));
    EXPECT_NE(text, to_text(used.generate(8, number)));
  }
}

// A seed that a user has noted goes on giving their backend the same programs, beside the chains.
TEST(Generator, GivesABackendOfLevelOneTheOrdinaryCasesThatItAlwaysHas) {
  Generator generator{Topology::load("two-contexts"), Capabilities::all(1)};
  std::uint64_t hash = 0;
  for (int number = 0; number < 3000; ++number) {
    if (generating::place_among_chain_cases(number)) continue;
    for (const unsigned char c : to_text(generator.generate(1, number), "-")) hash = hash * 131 + c;
  }
  EXPECT_EQ(hash, 5063382727254868129U);
}

TEST(Generator, WritesProgramsThatReadBackFromTheirText) {
  const Topology topology = random_topology(2);
  Generator generator{topology, Capabilities::all(latest_level())};
  for (int number = 0; number < 3000; ++number) {
    const std::string text = to_text(generator.generate(1, number), "-");
    ASSERT_EQ(to_text(parse_program(text, "the case", topology), "-"), text);
  }
}

TEST(Generator, NeverRacesAndReachesEveryOpTraitAndRefusal) {
  Features features;
  std::set<OpKind> kinds;
  for_each_plan(Capabilities::all(latest_level()), {}, 4000,
                [&](const Op& op, const auto& plan, Support) {
                  using Kind = reference::Objection::Kind;
                  kinds.insert(op.kind());
                  features |= plan.features;
                  if (!plan.objection) return;
                  reference::add(features, plan.objection->refusal);
                  EXPECT_THAT(plan.objection->kind, testing::AnyOf(Kind::invalid, Kind::unbound))
                      << plan.objection->why;
                });
  EXPECT_EQ(kinds.size(), op_kind_count);
  for (std::size_t i = 0; i <= index_of(Feature::refuse_position); ++i) {
    if (i >= index_of(Feature::consume) && i <= index_of(Feature::counts_bytes)) continue;
    EXPECT_TRUE(features[i]) << to_string(static_cast<Feature>(i));
  }
}

TEST(Generator, NeverAsksForWhatABackendCallsUndefined) {
  Capabilities capabilities = Capabilities::core(Type::f32);
  capabilities.set(Feature::strided, Support::undefined).set(Type::s4, Support::undefined);
  std::map<Support, int> counts;
  for_each_plan(capabilities, {}, 1000, [&](const Op&, const auto& plan, Support support) {
    if (!plan.objection) ++counts[support];
  });
  EXPECT_EQ(counts[Support::undefined], 0);
  EXPECT_GT(counts[Support::undeclared], 0);
  EXPECT_GT(counts[Support::declared], counts[Support::undeclared]);
}

TEST(Generator, MakesNothingHugeUnderALimitOnElements) {
  for_each_plan(Capabilities::all(), 16, 1000, [](const Op&, const auto& plan, Support) {
    if (plan.objection || reference::has(plan.features, Feature::refuse_capacity)) return;
    EXPECT_FALSE(reference::has(plan.features, Feature::huge));
  });
}

struct Limited {
  Limit limit;
  std::uint64_t greatest;
};

// How many ops move data within the limit, at it, and beyond it.
std::array<int, 3> transfers_around(const Capabilities& capabilities, Limited limited) {
  std::array<int, 3> counts{};
  for_each_plan(capabilities, {}, 600, [&](const Op&, const auto& plan, Support support) {
    if (plan.objection || plan.action != reference::Action::transfer || !plan.source()) return;
    const std::uint64_t seen = reference::measure(plan.source().array->shape, limited.limit);
    if (seen > limited.greatest && capabilities.has_limits()) {
      EXPECT_EQ(support, Support::undeclared);
    }
    ++counts[seen < limited.greatest ? 0 : seen == limited.greatest ? 1 : 2];
  });
  return counts;
}

TEST(Generator, WastesFewCasesOnASmallLimitAndReachesBothSidesOfIt) {
  for (const Limited limited :
       {Limited{Limit::rank, 1}, Limited{Limit::elements, 4}, Limited{Limit::bytes, 16},
        Limited{Limit::extent, 2}, Limited{Limit::stride, 2}}) {
    SCOPED_TRACE(to_string(limited.limit));
    const auto free = transfers_around(Capabilities::all(), limited);
    const auto [within, at, beyond] =
        transfers_around(Capabilities::all().set_limit(limited.limit, limited.greatest), limited);
    EXPECT_GT(within + at, (free[0] + free[1] + free[2]) * 3 / 4);
    EXPECT_GT(at, within / 20);
    EXPECT_GT(beyond, 0);
    EXPECT_LT(beyond, (within + at) / 15);
  }
}

TEST(Generator, HoldsNoOtherOpToTheLimitOfOne) {
  std::map<OpKind, int> of_high_rank;
  const Capabilities capabilities = Capabilities::all().set_limit(Limit::rank, 1, OpKind::fill);
  for_each_plan(capabilities, {}, 300, [&](const Op& op, const auto& plan, Support support) {
    if (plan.objection || !plan.target() || plan.target().array->shape.rank() < 2) return;
    if (support == Support::declared) ++of_high_rank[op.kind()];
  });
  EXPECT_EQ(of_high_rank[OpKind::fill], 0);
  EXPECT_GT(of_high_rank[OpKind::copy], 50);
}

TEST(Shrinker, KeepsTheCauseAndAsksOnceAboutEachProgramThatDoesNotRace) {
  const Topology topology = Topology::load("two-gpus-one-pool");
  const auto backend = with_faults(make_model_backend, {"copy-drops-source-offset"})(topology);
  Generator generator{topology, backend->capabilities(), 24};
  Runner runner{*backend};
  int shrunk = 0;
  for (int number = 0; number < 2000 && shrunk < 5; ++number) {
    const Program program = generator.generate(1, number);
    const Verdict verdict = runner.diagnose(program);
    if (verdict.failures.empty() || !shrinking::survey(program).sound) continue;
    const Failure& failure = verdict.failures.front();
    const auto fails = [&](const Program& candidate) {
      return std::ranges::count(runner.diagnose(candidate).failures, failure.cause,
                                &Failure::cause) > 0;
    };
    std::set<std::string> asked;
    ShrinkRequest request{
        .out_of_time = [] { return true; }, .blamed = failure.step, .seen_at = failure.seen_at};
    EXPECT_EQ(to_text(shrink(program, request)), to_text(program));

    request.out_of_time = [] { return false; };
    request.still_fails = [&](const Program& candidate) {
      const std::string text = to_text(candidate, "-");
      EXPECT_TRUE(asked.insert(text).second) << text;
      EXPECT_TRUE(shrinking::survey(candidate).sound) << text;
      try {
        return fails(parse_program(text, "a candidate", topology));
      } catch (const InputError&) {
        return false;
      }
    };
    const Program least = shrink(program, request);
    EXPECT_TRUE(fails(least));
    EXPECT_LE(least.steps.size(), 8) << to_text(least, "-");
    ++shrunk;
  }
  EXPECT_EQ(shrunk, 5);
}

}  // namespace
}  // namespace memspace
