// A fault that names its culprits has a program of its own in triggers/, with a mark on the line in
// which the backend goes wrong.
#include <gmock/gmock.h>

#include <algorithm>

#include "backends/registry.h"
#include "model/text/text.h"
#include "proptests/campaign/worker.h"
#include "proptests/faults/faults.h"
#include "topology/support/files.h"

namespace memspace {
namespace {

std::vector<std::string> faults_with_triggers() {
  std::vector<std::string> names;
  for (const Fault& fault : fault_catalogue()) {
    if (!fault.culprits.empty()) names.push_back(fault.name);
  }
  return names;
}

class FaultTrigger : public testing::TestWithParam<std::string> {
 protected:
  // In a process of its own, which a fault may hang.
  campaigning::RunResult run_with(const std::vector<std::string>& planted) const {
    const Campaign campaign{{{"cpu", with_faults(backend_factory("cpu"), planted)}}};
    const campaigning::Shared<campaigning::Progress> progress;
    const campaigning::Shared<campaigning::Signals> signals;
    const bool hangs = !planted.empty() && fault_.needs == Fault::Needs::process;
    return campaigning::Worker{campaign, *progress, *signals}.run(program_, {hangs ? 0.5 : 20});
  }

  const Fault& fault_ = find_fault(GetParam());
  const std::string path_ = "proptests/tests/triggers/" + GetParam() + ".prog";
  const std::string text_ = read_text(path_, max_program_bytes);
  const Program program_ = parse_program(text_, path_, topology_of_program(text_, path_).value());
};

TEST_P(FaultTrigger, FailsWithTheFaultAndOnlyThen) {
  const campaigning::RunResult clean = run_with({});
  EXPECT_FALSE(clean.mistake) << clean.mistake->why;
  EXPECT_THAT(clean.failures, testing::IsEmpty());
  EXPECT_THAT(run_with({GetParam()}).failures, testing::Not(testing::IsEmpty()));
}

TEST_P(FaultTrigger, MarksOneOfTheCulprits) {
  const std::size_t mark = text_.find("# culprit");
  ASSERT_NE(mark, std::string::npos);
  const auto line = std::ranges::count(text_.substr(0, mark), '\n') + 1;
  const auto step = std::ranges::find(program_.steps, line, &Step::line);
  ASSERT_NE(step, program_.steps.end());
  EXPECT_THAT(fault_.culprits, testing::Contains(std::string{to_string(step->op.kind())}));
}

INSTANTIATE_TEST_SUITE_P(Of, FaultTrigger, testing::ValuesIn(faults_with_triggers()));

}  // namespace
}  // namespace memspace
