// Campaigns on backends that misbehave in ways that no planted fault does.
#include "proptests/campaign/campaign.h"

#include <gmock/gmock.h>
#include <memspace/driver.h>
#include <memspace/error.h>
#include <unistd.h>

#include <cstdio>
#include <stdexcept>

#include "model/reference/model_backend.h"
#include "model/text/text.h"
#include "proptests/campaign/replay.h"
#include "proptests/campaign/shared.h"
#include "topology/support/own_error.h"

namespace memspace {
namespace {

using testing::HasSubstr;

using Interference = std::function<void(const Op&, Outcome&)>;

class InterferedModel : public Backend {
 public:
  InterferedModel(const Topology& topology, Interference interfere)
      : model_{make_model_backend(topology)}, interfere_{std::move(interfere)} {}
  const Topology& topology() const override { return model_->topology(); }
  const Capabilities& capabilities() const override { return model_->capabilities(); }
  void reset(std::uint64_t schedule) override { model_->reset(schedule); }
  Outcome apply(const Op& op) override {
    Outcome outcome = model_->apply(op);
    interfere_(op, outcome);
    return outcome;
  }

 private:
  std::unique_ptr<Backend> model_;
  Interference interfere_;
};

Report first_failure_with(const Interference& interfere) {
  const auto make = [&](const Topology& topology) {
    return std::make_unique<InterferedModel>(topology, interfere);
  };
  return run_campaign({.subjects = {{"interfered", make}},
                       .topology = Topology::load("one-gpu"),
                       .cases = 300,
                       .stop_at_first_failure = true,
                       .op_timeout = 0.5});
}

TEST(Campaign, ShrinksAHang) {
  const Report report = first_failure_with([](const Op& op, Outcome& /*outcome*/) {
    while (op.kind() == OpKind::usage) pause();
  });
  ASSERT_EQ(report.findings.size(), 1U);
  EXPECT_EQ(report.findings[0].cause, "error.survives usage");
  EXPECT_THAT(report.findings[0].message, HasSubstr("hung"));
  EXPECT_EQ(report.findings[0].ops, 1U);
}

TEST(Campaign, FailsOnAHangThatNeverRecurs) {
  const campaigning::Shared<bool> was_slow;
  const Report report = first_failure_with([&](const Op& /*op*/, Outcome& /*outcome*/) {
    if (!std::exchange(*was_slow, true)) pause();
  });
  ASSERT_EQ(report.findings.size(), 1U);
  EXPECT_THAT(report.findings[0].message, HasSubstr("hung"));
  EXPECT_EQ(report.findings[0].reproduced, 0);
}

TEST(Campaign, FailsOnAMismatchThatNeverRecurs) {
  const campaigning::Shared<bool> struck;
  const Report report = first_failure_with([&](const Op& op, Outcome& outcome) {
    if (op.kind() == OpKind::usage && !std::exchange(*struck, true)) ++outcome.usage.at(0);
  });
  ASSERT_EQ(report.findings.size(), 1U);
  EXPECT_EQ(report.findings[0].reproduced, 0);
  EXPECT_GT(report.findings[0].replays, 0);
}

TEST(Campaign, ReportsAnExceptionWithWhatTheBackendPrinted) {
  const Report report = first_failure_with([](const Op& op, Outcome& /*outcome*/) {
    if (op.kind() != OpKind::alloc) return;
    std::puts("last words");
    throw std::logic_error{"bad state"};
  });
  ASSERT_EQ(report.findings.size(), 1U);
  EXPECT_THAT(report.findings[0].message,
              testing::AllOf(HasSubstr("last words"), HasSubstr("bad state")));
}

TEST(Campaign, DoesNotPassABackendThatRefusesEverything) {
  EXPECT_FALSE(first_failure_with([](const Op& /*op*/, Outcome& outcome) {
                 outcome = Outcome::refusal("no");
               }).passed());
}

TEST(Campaign, KeepsABackendsMessageAsTextInEveryForm) {
  const Report report = first_failure_with([](const Op& op, Outcome& outcome) {
    if (op.kind() == OpKind::usage) outcome = Outcome::refusal("<a> \"b\"\x01\xff\nfree x");
  });
  ASSERT_EQ(report.findings.size(), 1U);
  EXPECT_THAT(report.findings[0].program, HasSubstr("\n# free x\n"));
  EXPECT_THAT(report_from_json(to_json(report), "").findings[0].message, HasSubstr("<a> \"b\""));
  EXPECT_THAT(to_junit(report),
              testing::AllOf(HasSubstr("&lt;a&gt;"), testing::Not(HasSubstr("\xff"))));
}

TEST(Campaign, SaysThatABackendWhichDiesAtOnceIsUnavailable) {
  const auto make = [](const Topology& /*topology*/) -> std::unique_ptr<Backend> { _exit(7); };
  EXPECT_THAT(
      [&] {
        run_campaign({.subjects = {{"doomed", make}}, .cases = 1});
      },
      testing::ThrowsMessage<Unavailable>(HasSubstr("exited with status 7")));
}

// Host memory, with an error in one kind of call.
class FailingDriver final : public Driver {
 public:
  enum class In : std::uint8_t { release_by_reset, reset, destructor };
  explicit FailingDriver(In when) : when_{when} {}
  ~FailingDriver() override {
    if (when_ == In::destructor) std::abort();
  }
  std::byte* allocate(const Allocation& request) override {
    used_ = true;
    const std::uint64_t alignment = std::max<std::uint64_t>(request.alignment, 16);
    return static_cast<std::byte*>(
        std::aligned_alloc(alignment, (request.bytes + alignment - 1) / alignment * alignment));
  }
  void release(std::byte* block, const Allocation& /*request*/) override {
    std::free(block);
    if (when_ == In::release_by_reset) throw DriverError{"bad block"};
  }
  void reset(std::uint64_t /*schedule*/) override {
    if (when_ == In::reset && used_) throw DriverError{"bad reset"};
  }

 private:
  In when_;
  bool used_ = false;
};

TEST(Campaign, ReportsWhatADriverDoesWrongAfterTheLastOp) {
  using enum FailingDriver::In;
  for (const auto& [when, cause, words] :
       {std::tuple{release_by_reset, "error.survives reset", "bad block"},
        std::tuple{reset, "error.survives reset", "bad reset"},
        std::tuple{destructor, "error.survives exit", "signal 6"}}) {
    const auto make = [when = when](const Topology& topology) {
      return make_runtime(topology, std::make_unique<FailingDriver>(when));
    };
    const Topology topology = Topology::load("two-cpus");
    const Report report =
        replay_program({.subjects = {{"failing", make}}, .topology = topology}, {"a.prog"},
                       [&](const auto& /*own*/) {
                         return parse_program("x = alloc u8[4] mem0", "a.prog", topology);
                       })
            .report;
    ASSERT_EQ(report.findings.size(), 1U) << words;
    EXPECT_EQ(report.findings[0].cause, cause);
    EXPECT_THAT(report.findings[0].message, HasSubstr(words));
  }
}

TEST(Campaign, KeepsAWrongValueThatCameBeforeACrashOfTheWorker) {
  const campaigning::Shared<bool> misread;
  const Report report = first_failure_with([&](const Op& op, Outcome& outcome) {
    if (*misread) std::abort();
    if (op.kind() == OpKind::usage) *misread = ++outcome.usage.at(0) > 0;
  });
  ASSERT_FALSE(report.findings.empty());
  EXPECT_THAT(report.findings.front().message, HasSubstr("bytes in use"));
  EXPECT_THAT(report.findings.back().message, HasSubstr("signal 6"));
}

TEST(Campaign, StopsOnAnErrorOfItsOwnAndBlamesNoBackend) {
  const auto make = [](const Topology& topology) -> std::unique_ptr<Backend> {
    static bool made = false;
    if (std::exchange(made, true)) throw OwnError{"line 7 of the adapter"};
    return make_model_backend(topology);
  };
  const Report report = run_campaign({.subjects = {{"sound", make}}, .cases = 100});
  EXPECT_THAT(report.findings, testing::IsEmpty());
  EXPECT_EQ(report.stopped, "line 7 of the adapter");
  EXPECT_FALSE(report.passed());
}

// Stands in for a generator that crashes: it is asked for its capabilities as a case is written.
class DyingInOwnCode final : public InterferedModel {
 public:
  using InterferedModel::InterferedModel;
  const Capabilities& capabilities() const override { std::abort(); }
};

TEST(Campaign, BlamesNoBackendForACrashWhileACaseIsWritten) {
  const auto make = [](const Topology& topology) -> std::unique_ptr<Backend> {
    static const std::string first = topology.yaml();
    if (topology.yaml() == first) return make_model_backend(topology);
    return std::make_unique<DyingInOwnCode>(topology, Interference{});
  };
  const Report report = run_campaign({.subjects = {{"sound", make}}, .cases = 100});
  EXPECT_THAT(report.findings, testing::IsEmpty());
  EXPECT_THAT(report.stopped.value_or(""), HasSubstr("an error in memspace itself, at case 32"));
}

}  // namespace
}  // namespace memspace
