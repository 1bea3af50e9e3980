// What the judge counts as checked: only what a backend that was wrong would have shown.
#include <gmock/gmock.h>

#include "model/tests/strayer.h"

namespace memspace {
namespace {

Coverage counted_in(const std::string& trace) {
  Coverage coverage;
  const Verdict verdict = Strayer{trace, {}}.verdict({.coverage = &coverage});
  EXPECT_TRUE(verdict.failures.empty() && !verdict.mistake) << trace;
  return coverage;
}

void expect_counts(Rule rule, std::initializer_list<std::pair<const char*, std::uint64_t>> rows) {
  for (const auto& [trace, times] : rows)
    EXPECT_EQ(counted_in(trace).rules[index_of(rule)], times) << to_string(rule) << ": " << trace;
}

// clang-format off
TEST(Counts, AWriteOnceItsValuesAreRead) {
  expect_counts(Rule::copy_values, {
      {"x = put h hbm0", 0},
      {"x = put h hbm0; read x; read x", 1},
      {"x = put h hbm0; y = put x hbm1; read x; read y", 2},
      {"x = put h hbm0; fill x 9; read x", 0},
      {"x = alloc s32[4] hbm0; y = put x hbm1; read y", 0},
      {"x = put h hbm0; read x; copy h x; read x", 1}});
  expect_counts(Rule::view_elements, {
      {"x = put h hbm0; v = view x size=2; y = put v hbm1; read y", 1}});
  expect_counts(Rule::layout_equivalent, {
      {"g = host s32[1,4]{0,1}; x = alloc s32[1,4] ram; copy g x relayout=no", 1},
      {"g = host s32[1,4]; x = alloc s32[1,4] ram; copy g x relayout=no", 0}});
}

TEST(Counts, TheBoundsOfAWriteOnceMoreThanItWroteIsRead) {
  expect_counts(Rule::copy_bounds, {
      {"x = put h hbm0; fill x 9 size=3; read x", 1},
      {"x = put h hbm0; fill x 9; read x", 0},
      {"x = put h hbm0; v = view x size=2; fill v 9; read v", 0},
      {"x = put h hbm0; v = view x size=2; fill v 9; read v; read x", 1},
      {"x = alloc s32[4] hbm0; fill x 9 size=2; read x", 0}});
}

TEST(Counts, ARefusalOnceWhatItCouldHaveSpoiltIsSeen) {
  expect_counts(Rule::error_clean, {
      {"x = put h hbm0 fail=1", 0},
      {"x = put h hbm0 fail=1; usage; usage", 1},
      {"x = put h hbm0; v = view x reshape=3; read x", 1},
      {"x = put h hbm0; y = put h hbm0; v = view x reshape=3; read y", 0}});
}

TEST(Counts, AHoldOnceStorageIsReadAfterAFree) {
  expect_counts(Rule::life_held, {
      {"x = put h hbm0; v = view x size=2; read v; free x", 0},
      {"x = put h hbm0; v = view x size=2; free x; read v", 1},
      {"x = put h ram mode=alias; free h; read x", 1},
      {"x = put h ram mode=alias; y = put h ram mode=alias; free h; read x", 1},
      {"g = view h size=2; free h; read g", 0},
      {"x = put h ram mode=alias; g = view h size=2; free g; read x", 0},
      {"x = put h ram mode=alias; y = put h ram mode=alias; free y; read x; free h; read x", 2}});
}

TEST(Counts, AnOrderOnceWhatItDecidesIsRead) {
  expect_counts(Rule::order_queue, {
      {"x = put h hbm0; q = queue gpu0; fill x 7 queue=q; sync q", 0},
      {"x = put h hbm0; q = queue gpu0; fill x 7 queue=q; sync q; read x", 1},
      {"x = put h hbm0; q = queue gpu0; fill x 7 queue=q; y = put x hbm1 queue=q; sync; read y", 1}});
}

TEST(Counts, AWaitOnlyIfIgnoringItWouldHaveShown) {
  const std::string start = "x = put h hbm0; y = alloc s32[4] hbm0; q = queue gpu0; r = queue gpu0; copy x y queue=q; e = record q;";
  for (const auto& [rest, times] : {
           std::pair{"wait r e; z = put y hbm1 queue=r; sync; read z", 1U},
           {"wait r e; fill x 7 queue=r; sync; read y", 1},
           {"wait r e; fill y 7 size=1 queue=r; sync; read y", 1},
           {"wait r e; sync r; read y", 1},
           {"sync e; read y", 1},
           {"wait r e; sync; read y", 0},
           {"wait r e; z = put y hbm1 queue=r; sync; read y", 0},
           {"wait r e; z = put x hbm1 queue=r; sync; read y; read z", 0},
           {"wait r e; z = put y hbm1 queue=q; sync; read z", 0},
           {"wait r e; sync q; z = put y hbm1 queue=r; sync; read z", 0}}) {
    EXPECT_EQ(counted_in(start + rest).rules[index_of(Rule::order_event)], times) << rest;
  }
}

TEST(Counts, ASituationByItsStepsAndNotByItsValues) {
  const auto same = [](const std::string& a, const std::string& b) {
    return counted_in("x = put h hbm0;" + a).situations == counted_in("x = put h hbm0;" + b).situations;
  };
  EXPECT_TRUE(same("fill x 1; read x", "fill x 2; read x"));
  EXPECT_TRUE(same("v = view x size=2; read v", "v = view x size=3; read v"));
  for (const auto& [a, b] : {
           std::pair{"fill x 1; read x", "read x; fill x 1"},
           {"v = view x size=2; read v", "v = view x reshape=2,2; read v"},
           {"v = view x size=2; read v", "v = view x size=2; read x"},
           {"y = put x hbm0 mode=copy; read y", "y = put x hbm0 mode=donate; read y"},
           {"y = put x hbm1 fail=1; read x", "y = put x hbm1; read x"},
           {"free x; y = alloc s32[4] hbm0; fill y 1", "free x; y = alloc s32[5] hbm0; fill y 1"},
           {"q = queue gpu0; busy q 1ms; fill x 1 queue=q; fill x 2 queue=q; sync",
            "q = queue gpu0; fill x 1 queue=q; fill x 2 queue=q; sync"}}) {
    EXPECT_FALSE(same(a, b)) << a;
  }
}
// clang-format on

TEST(Counts, NothingAsBehindAStallOnceEverythingWasWaitedFor) {
  const auto stalled = [](const std::string& trace) {
    return counted_in("x = put h hbm0; read x; q = queue gpu0;" + trace)
               .situations[index_of(Situation::behind_a_stall)] != Coverage{}.situations[0];
  };
  EXPECT_FALSE(stalled("fill x 1 queue=q; sync"));
  EXPECT_TRUE(stalled("busy q 1ms; fill x 1 queue=q; sync"));
  EXPECT_FALSE(stalled("busy q 1ms; sync; fill x 1 queue=q; sync"));
  EXPECT_FALSE(stalled("r = queue gpu0; busy r 1ms; fill x 1 queue=q; sync"));
}

TEST(Counts, OfTwoRunsAddUpToThoseOfBoth) {
  Coverage sum, together;
  for (const char* trace : {"x = put h hbm0; fill x 9 size=1; read x",
                            "x = put h device sharding={devices=[2]0,1}; y = put x ram; read y"}) {
    Coverage alone;
    for (Coverage* counted : {&alone, &together}) Strayer{trace, {}}.verdict({.coverage = counted});
    sum += alone;
  }
  const auto parts = [](const Coverage& c) {
    return std::tie(c.ops, c.sharded_cases, c.comparisons, c.rules, c.transfers, c.shown, c.omitted,
                    c.situations);
  };
  EXPECT_EQ(parts(sum), parts(together));
  EXPECT_EQ(sum.ops, 8U);
  EXPECT_EQ(sum.sharded_cases, 1U);
}

}  // namespace
}  // namespace memspace
