// Blame by experiment, on a backend that is only a script of what fails.
#include "proptests/campaign/blame.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "model/op_types.h"
#include "model/text/text.h"

namespace memspace::campaigning {
namespace {

// The last read is wrong if the program resizes and then allocates, which reuses the old storage.
// The judge blames the allocation.
CaseFailure settle_stale_read(const std::string& read) {
  const Program program = parse_program(
      "x = alloc u8[1] ram\n"
      "fill x 0\n"
      "other = put x ram mode=copy\n"
      "d = export x\n"
      "y = import d mode=alias\n"
      "resize x size=2\n"
      "z = alloc u8[1] ram\n" +
          read,
      "stale read", Topology::load("one-gpu"));
  const Experiment run = [](const Program& tried) {
    const auto name_of = [](const Step& step) { return spec_of(step.op.kind()).name; };
    const auto resize = std::ranges::find(tried.steps, std::string_view{"resize"}, name_of);
    const auto reuse =
        std::ranges::find(resize, tried.steps.end(), std::string_view{"alloc"}, name_of);
    RunResult result{.fates = std::vector(tried.steps.size(), Fate{.kind = Fate::Kind::done})};
    if (reuse == tried.steps.end()) return result;
    CaseFailure& failure = result.failures.emplace_back();
    failure.cause.rule = Rule::data_values;
    failure.step = static_cast<StepIndex>(reuse - tried.steps.begin());
    failure.seen_at = static_cast<StepIndex>(tried.steps.size() - 1);
    failure.claim.kind = "values";
    return result;
  };
  return settled(program, run(program).failures.at(0), run);
}

TEST(Blame, NamesTheResizeThatLeftAnotherHolderWithFreedStorage) {
  const CaseFailure failure = settle_stale_read("read y\n");
  EXPECT_EQ(failure.step, 5U);
  EXPECT_EQ(failure.cause.rule, Rule::life_held);
}

TEST(Blame, SparesAResizeWhoseOldStorageIsNotUsedAgain) {
  const CaseFailure failure = settle_stale_read("read other\n");
  EXPECT_EQ(failure.step, 6U);
  EXPECT_EQ(failure.cause.rule, Rule::data_values);
}

}  // namespace
}  // namespace memspace::campaigning
