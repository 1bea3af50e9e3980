#include <fmt/core.h>
#include <memspace/error.h>
#include <memspace/rapidcheck.h>

#include "model/judge/dry_run.h"
#include "model/judge/runner.h"
#include "model/reference/traits.h"
#include "model/text/text.h"
#include "proptests/generate/generate.h"
#include "proptests/shrink/shrink.h"
#include "topology/random.h"

namespace memspace {
namespace {

// The shrinker knows nothing of a backend, so an edit may ask for what this one calls undefined, or
// race through storage that it shares between spaces.
bool is_allowed(const Program& program, const Capabilities& capabilities) {
  using Kind = reference::Objection::Kind;
  judging::DryRun model{program, capabilities};
  for (StepIndex index = 0; index < program.steps.size(); ++index) {
    const Op& op = program.steps[index].op;
    const reference::Plan plan = model.plan(op);
    if (plan.objection && plan.objection->kind == Kind::unbound) continue;
    if (plan.objection && plan.objection->kind != Kind::invalid) return false;
    if (model.machine().support(op, plan) == Support::undefined) return false;
    if (plan.objection || op.fail != 0 || reference::has(plan.features, Feature::refuse_capacity)) {
      continue;
    }
    model.commit(op, plan, index);
  }
  return true;
}

rc::Gen<TestCase> cases_over(const std::optional<Topology>& fixed, const Capabilities& capabilities,
                             std::optional<std::int64_t> max_elements) {
  const auto simpler = [=, any_topology = !fixed](const Program& program) {
    return rc::seq::filter(simpler_programs(program, any_topology),
                           [=](const Program& p) { return is_allowed(p, capabilities); });
  };
  return [=](rc::Random random, int /*size*/) {
    Generator generator{fixed ? *fixed : random_topology(random.next()), capabilities,
                        max_elements};
    return rc::shrinkable::map(
        rc::shrinkable::shrinkRecur(generator.generate(random.next(), 0), simpler),
        [](Program program) { return TestCase{std::make_shared<Program>(std::move(program))}; });
  };
}

}  // namespace

const Topology& TestCase::topology() const { return program_->topology; }
std::uint64_t TestCase::schedule() const { return program_->schedule; }
std::string TestCase::text() const { return to_text(*program_); }

std::vector<Op> TestCase::ops() const {
  std::vector<Op> ops;
  for (const Step& step : program_->steps) ops.push_back(step.op);
  return ops;
}

CaseResult TestCase::run(Backend& backend) const {
  if (backend.topology().yaml() != topology().yaml()) {
    throw InputError{
        fmt::format("the case is over '{}', but the backend has another topology, '{}'; "
                    "make it from the case's, or give its own to test_cases()",
                    topology().name(), backend.topology().name())};
  }
  Coverage coverage;
  const Verdict verdict = Runner{backend}.diagnose(*program_, {.coverage = &coverage});
  CaseResult result{.checked = !verdict.failures.empty() || coverage.checked_anything()};
  for (const Failure& failure : verdict.failures) {
    result.broken_rules.emplace_back(to_string(failure.cause.rule));
    result.report += fmt::format("{}, at op {}: {}\n", to_string(failure.cause), failure.step + 1,
                                 failure.message);
  }
  return result;
}

rc::Gen<Topology> topologies() {
  return [](rc::Random random, int /*size*/) {
    return rc::shrinkable::shrinkRecur(random_topology(random.next()), [](const Topology& whole) {
      return rc::seq::fromContainer(simpler_topologies(whole));
    });
  };
}

rc::Gen<TestCase> test_cases(const Topology& topology, const Capabilities& capabilities,
                             std::optional<std::int64_t> max_elements) {
  return cases_over(topology, capabilities, max_elements);
}

rc::Gen<TestCase> test_cases(const Capabilities& capabilities,
                             std::optional<std::int64_t> max_elements) {
  return cases_over({}, capabilities, max_elements);
}

void showValue(const TestCase& test_case, std::ostream& out) { out << test_case.text(); }
void showValue(const Topology& topology, std::ostream& out) { out << topology.yaml(); }

}  // namespace memspace
