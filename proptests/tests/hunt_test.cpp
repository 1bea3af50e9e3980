// Campaigns against the planted faults. Budgets are in cases, so that a slow machine changes
// nothing.
#include "proptests/faults/hunt.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "backends/registry.h"

namespace memspace {
namespace {

Campaign campaign_with(const std::vector<std::string>& planted, std::uint64_t cases) {
  Campaign campaign{{{"cpu", with_faults(backend_factory("cpu"), planted)}}};
  campaign.cases = cases;
  campaign.shrink_seconds = 120;
  campaign.op_timeout = 20;
  return campaign;
}

std::set<std::string_view> rules_broken(const Report& report) {
  std::set<std::string_view> rules;
  for (const Finding* finding : report.failures()) rules.insert(to_string(finding->rule));
  return rules;
}

const std::vector<std::string> first_five{
    "same-space-copy-aliases", "view-takes-first-device-of-space", "foreign-context-direct-copy",
    "transfer-assumes-one-device-per-space", "layout-compare-includes-space"};

TEST(Hunt, FindsAndShrinksEveryFaultOfTheCatalogue) {
  for (const Fault& fault : fault_catalogue()) {
    Campaign campaign = campaign_with({}, 20'000);
    if (fault.needs == Fault::Needs::process) campaign.op_timeout = 1;
    const Hunt found = hunt(fault, campaign);
    SCOPED_TRACE(fault.name);
    EXPECT_TRUE(found.succeeded());
    if (!found.finding) continue;
    EXPECT_LE(found.finding->ops, found.uses_queues ? 16 : 12) << found.finding->program;
  }
}

TEST(Hunt, ShowsFiveFaultsAtOnceUnderTheirOwnRulesOnTwoScreens) {
  const Report report = run_campaign(campaign_with(first_five, 3000));
  EXPECT_THAT(rules_broken(report),
              testing::UnorderedElementsAre("copy.fresh", "space.shared", "copy.context",
                                            "space.placed", "layout.offload"));
  EXPECT_LE(std::ranges::count(to_text(report, false), '\n'), 80);
  EXPECT_EQ(report.bugs().size(), 5) << to_text(report, false);
}

TEST(Hunt, ShowsTheCausesOfOneFaultAsOneFinding) {
  for (const char* fault : {"transfer-assumes-one-device-per-space", "strided-upload-read-dense",
                            "layout-compare-includes-space", "import-drops-byte-offset",
                            "read-only-source-written", "negative-stride-import-aborts",
                            "import-is-always-read-only", "layout-compare-ignores-strides",
                            "free-ignores-pending-work", "deleter-twice-on-failed-import"}) {
    const Report report = run_campaign(campaign_with({fault}, 1000));
    EXPECT_GT(report.failures().size(), 1) << fault;
    EXPECT_EQ(report.bugs().size(), 1) << to_text(report, false);
  }
}

TEST(Hunt, KeepsTwoFaultsUnderOneRuleAndOpApart) {
  const Report report =
      run_campaign(campaign_with({"same-space-copy-aliases", "forced-upload-aliases-host"}, 1000));
  EXPECT_THAT(rules_broken(report), testing::ElementsAre("copy.fresh"));
  EXPECT_EQ(report.bugs().size(), 2) << to_text(report, false);
}

// Either fault can show in a copy of a huge array, but only the second needs one.
TEST(Hunt, BlamesASizeOnlyForAFaultThatNeedsIt) {
  const auto rules = [](const std::vector<std::string>& planted) {
    return rules_broken(run_campaign(campaign_with(planted, 4000)));
  };
  EXPECT_THAT(rules({"foreign-context-direct-copy"}), testing::ElementsAre("copy.context"));
  EXPECT_THAT(rules({"foreign-context-direct-copy", "strided-offset-wraps-32-bits"}),
              testing::ElementsAre("copy.context", "limits.size"));
}

}  // namespace
}  // namespace memspace
