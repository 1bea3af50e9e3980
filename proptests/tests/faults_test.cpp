// The planted faults, each against the example program of its rule.
#include "proptests/faults/faults.h"

#include <gmock/gmock.h>
#include <memspace/error.h>

#include <algorithm>

#include "backends/registry.h"
#include "model/judge/runner.h"
#include "model/text/text.h"
#include "topology/support/files.h"

namespace memspace {
namespace {

Program example_of(Rule rule) {
  const std::string path = "configs/programs/" + std::string{to_string(rule)} + ".prog";
  const std::string text = read_text(path, max_program_bytes);
  return parse_program(text, path, topology_of_program(text, path).value());
}

class FaultExamples : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    try {
      backend_factory(GetParam())(Topology::load("one-gpu"));
    } catch (const Unavailable& error) {
      GTEST_SKIP() << error.what();
    }
  }

  static Verdict verdict_on(Rule rule, const std::vector<std::string>& planted) {
    const Program program = example_of(rule);
    const auto backend = with_faults(backend_factory(GetParam()), planted)(program.topology);
    return Runner{*backend}.diagnose(program);
  }

  static bool can_show(const Fault& fault) {
    return fault.needs == Fault::Needs::nothing ||
           (fault.needs == Fault::Needs::runtime && GetParam() != std::string{"model"});
  }
};

TEST_P(FaultExamples, EveryRuleHasOneThatPasses) {
  for (std::size_t i = 0; i < rule_count; ++i) {
    const Verdict verdict = verdict_on(static_cast<Rule>(i), {});
    SCOPED_TRACE(to_string(static_cast<Rule>(i)));
    for (const Failure& failure : verdict.failures) ADD_FAILURE() << failure.message;
    EXPECT_FALSE(verdict.mistake) << verdict.mistake->why;
  }
}

TEST_P(FaultExamples, EveryFaultBreaksTheExampleOfItsRuleUnderThatRule) {
  for (const Fault& fault : fault_catalogue()) {
    // One with culprits has a program of its own, in triggers_test.cpp.
    if (!can_show(fault) || !fault.culprits.empty()) continue;
    const Verdict verdict = verdict_on(fault.rule, {fault.name});
    EXPECT_EQ(verdict.failures.empty() ? "nothing" : to_string(verdict.failures[0].cause.rule),
              to_string(fault.rule))
        << fault.name;
  }
}

TEST_P(FaultExamples, AFaultShowsThroughAStackOfOthers) {
  std::vector<std::string> planted;
  for (const Fault& fault : fault_catalogue()) {
    if (fault.needs != Fault::Needs::process) planted.push_back(fault.name);
  }
  EXPECT_THAT(verdict_on(Rule::layout_clamp, planted).failures,
              testing::ElementsAre(testing::Field(
                  &Failure::cause, testing::Field(&Cause::rule, Rule::layout_clamp))));
}

INSTANTIATE_TEST_SUITE_P(On, FaultExamples, testing::Values("model", "cpu", "cuda-sim"));

TEST(FaultCatalogue, HasAFaultForEveryRuleAndSixtyEightThatWereShipped) {
  for (std::size_t i = 0; i < rule_count; ++i) {
    EXPECT_GE(std::ranges::count(fault_catalogue(), static_cast<Rule>(i), &Fault::rule), 1)
        << to_string(static_cast<Rule>(i));
  }
  EXPECT_EQ(std::ranges::count(fault_catalogue(), true, &Fault::shipped), 68);
}

TEST(FaultCatalogue, IsInTheDocs) {
  const std::string page = read_text("docs/rules.md", max_program_bytes);
  for (const Fault& fault : fault_catalogue()) {
    EXPECT_NE(page.find("`" + fault.name + "`"), std::string::npos) << fault.name;
  }
}

TEST(FaultCatalogue, SuggestsTheNearestName) {
  EXPECT_THAT(
      [] { with_faults(backend_factory("model"), {"failed-upload-leak"}); },
      testing::ThrowsMessage<InputError>(testing::HasSubstr("did you mean 'failed-upload-leaks'")));
}

}  // namespace
}  // namespace memspace
