// The cases of `check --backend cpu` take every path of the cpu backend's copies, and show an
// off-by-one in each.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "backends/cpu/copy/fault_hook.h"
#include "backends/cpu/copy/kernels.h"
#include "backends/registry.h"
#include "proptests/campaign/harness.h"

namespace memspace {
namespace {

std::string name_of(const cpu::Path& path) {
  std::string name =
      *path.kernels == 0 ? path.name : fmt::format("{}: {}", path.kernels, path.name);
  if (path.width != 0) name += fmt::format(", {:2} B", path.width);
  if (path.channels != 0) name += fmt::format(", {} channels", path.channels);
  return name;
}

std::set<std::string> every_path() {
  // The two sides of a threshold share a line.
  // clang-format off
  std::set<std::string> names{
      "a small transfer", "a large transfer",
      "too small for a method", "one element at a time",
      "in one part", "in parts", "in parts, on threads",
      "runs", "runs, streamed",
      "collected lines", "collected lines, spilled",
      "several segments", "several panels of columns", "a later panel of rows",
      "panels of two lines"};
  // clang-format on
  for (const cpu::Kernels& set : cpu::available_kernels()) {
    const auto add = [&](const char* name, std::int64_t width = 0, std::int64_t channels = 0) {
      names.insert(name_of({set.name, name, width, channels}));
    };
    for (const char* name : {"stream", "stream, under two lines", "whole lines, streamed",
                             "assembled, in whole lines", "assembled, between shared lines",
                             "assembled, ragged", "assembled, ragged after a shared line"}) {
      add(name);
    }
    for (std::int64_t unit = 1; unit <= set.vector_bytes; unit *= 2) add("elements", unit);
    for (const std::int64_t width : {1, 2, 4, 8, 16}) {
      add("tiles", width);
      add("tiles, streamed", width);
      if (set.vector_bytes > 16) add("narrow tiles", width);
      if (width == 16) continue;
      add("interleave by elements", width);
      add("deinterleave by elements", width);
      for (const std::int64_t channels : {2, 3, 4}) {
        add("interleave", width, channels);
        add("deinterleave", width, channels);
      }
    }
  }
  return names;
}

class PathProbe {
 public:
  static inline PathProbe* installed = nullptr;

  PathProbe() { installed = this; }
  ~PathProbe() { installed = nullptr; }

  bool enter(const cpu::Path& path) {
    const std::lock_guard lock{mutex_};
    std::string& name = names_[{path.kernels, path.name, path.width, path.channels}];
    if (name.empty()) name = name_of(path);
    if (planted.empty()) taken.insert(name);
    return name == planted;
  }

  std::string planted;
  std::set<std::string> taken;  // while nothing is planted

 private:
  std::mutex mutex_;
  std::map<std::tuple<const void*, const void*, std::int64_t, std::int64_t>, std::string> names_;
};

Campaign cpu_campaign() {
  const char* seed = std::getenv("MEMSPACE_SEED");
  return {.subjects = {{"cpu", backend_factory("cpu")}},
          .seed = seed != nullptr ? std::stoull(seed) : 1};
}

struct PathRecord {
  std::uint64_t cases = 0;
  std::optional<std::uint64_t> found_in;
};

// A case that does not take a path cannot show its fault, so only the others are run with it.
TEST(FastPaths, EachIsReachedAndAnOffByOneInItIsFound) {
  constexpr std::uint64_t most_cases = 300'000;
  const Campaign campaign = cpu_campaign();
  campaigning::Progress progress;
  campaigning::Harness harness{campaign, progress};
  PathProbe probe;
  std::map<std::string, PathRecord> records;
  for (const std::string& name : every_path()) records[name];

  std::uint64_t number = 0;
  for (std::size_t missing = records.size(); missing > 0 && number < most_cases; ++number) {
    const Program program = harness.generate(number);
    probe.planted.clear();
    probe.taken.clear();
    ASSERT_TRUE(harness.run(program, {}).failures.empty()) << "case " << number;
    for (const std::string& name : probe.taken) {
      ASSERT_TRUE(records.contains(name)) << "add '" << name << "' to every_path()";
      PathRecord& record = records[name];
      ++record.cases;
      if (record.found_in) continue;
      probe.planted = name;
      if (harness.run(program, {}).failures.empty()) continue;
      record.found_in = number;
      --missing;
    }
  }

  fmt::print("{:48}{:>10}{:>28}\n", "path", "cases", "off-by-one found in case");
  for (const auto& [name, record] : records) {
    fmt::print("{:48}{:10}{:>28}\n", name, record.cases,
               record.found_in ? std::to_string(*record.found_in) : "none");
    EXPECT_TRUE(record.found_in) << name;
  }
  fmt::print("{} paths, {} cases of seed {}\n", records.size(), number, campaign.seed);
}

TEST(FastPaths, ACampaignFailsWithAnOffByOneAndPassesWithout) {
  PathProbe probe;  // which the campaign's workers inherit
  probe.planted = "runs, streamed";
  Campaign campaign = cpu_campaign();
  campaign.cases = 10'000;
  campaign.stop_at_first_failure = true;
  const Report report = run_campaign(campaign);
  ASSERT_FALSE(report.findings.empty());
  EXPECT_EQ(report.findings[0].reproduced, report.findings[0].replays);
  probe.planted.clear();
  campaign.cases = report.findings[0].first_case.value() + 1;
  EXPECT_TRUE(run_campaign(campaign).findings.empty());
}

}  // namespace

std::int64_t cpu::planted_shortfall(const Path& path) {
  return PathProbe::installed != nullptr && PathProbe::installed->enter(path) ? 1 : 0;
}

}  // namespace memspace
