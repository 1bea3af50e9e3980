// Which devices a collective joins.
#include <gmock/gmock.h>

#include "model/hlo/traffic.h"
#include "model/tests/reading.h"

namespace memspace::hlo {
namespace {

// Such as "0,1 2,3".
std::string groups_in(const std::string& header, const std::string& instruction) {
  const std::string text = "HloModule m" + header +
                           "\nENTRY e {\nx = f32[8] parameter(0)\ny = f32[8] " + instruction +
                           "\n}";
  const Module module = read_module(text, "m.hlo");
  const Traffic traffic{module, std::nullopt};
  std::string listed;
  for (const Dims& group : *traffic.collectives.at(0).groups) {
    listed += (listed.empty() ? "" : " ") + layout::comma_separated(group);
  }
  return listed;
}

std::string groups_written(const std::string& groups) {
  return groups_in(", num_partitions=8", "all-reduce(x), channel_id=1, replica_groups=" + groups +
                                             ", use_global_device_ids=true");
}

TEST(HloGroups, EachNotationIsWrittenOut) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{}", "0,1,2,3,4,5,6,7"},
      {"{{0,2},{3,1}}", "0,2 3,1"},
      {"[2,4]<=[8]", "0,1,2,3 4,5,6,7"},
      {"[4,2]<=[2,4]T(1,0)", "0,4 1,5 2,6 3,7"},
      {"[2,4]<=[2,2,2]T(2,0,1)", "0,2,4,6 1,3,5,7"},
      {"mesh['x'=2,'y'=4] {'y'}", "0,1,2,3 4,5,6,7"},
      {"mesh[x=2,y=4] {x}", "0,4 1,5 2,6 3,7"},
      {"mesh['x'=2,'y'=4] {'y','x'}", "0,4,1,5,2,6,3,7"},
      {"mesh['a b'=8] {'a b':(2)2}", "0,2 1,3 4,6 5,7"},
      {"mesh['x'=4,'y'=2], device_ids=([2,4]T(1,0)) {'y'}", "0,4 1,5 2,6 3,7"},
      {"mesh['x'=2,'y'=2], device_ids=(3,2,0,1) {'x'}", "3,0 2,1"},
  };
  for (const auto& [written, groups] : cases) EXPECT_EQ(groups_written(written), groups) << written;
}

TEST(HloGroups, TheChannelSaysWhetherNumbersAreReplicasOrPartitions) {
  const std::string header = ", replica_count=2, num_partitions=2";
  EXPECT_EQ(groups_in(header, "all-reduce(x), replica_groups={{0,1}}"), "0,2 1,3");
  EXPECT_EQ(groups_in(header, "all-reduce(x), channel_id=1, replica_groups={{1},{0}}"), "2,3 0,1");
  EXPECT_EQ(groups_in(header, "all-to-all(x), channel_id=1, replica_groups={}"), "0,1 2,3");
  EXPECT_EQ(groups_in(header, "collective-permute(x), source_target_pairs={{1,0}}"), "2,0 3,1");
  EXPECT_EQ(groups_in("", "all-reduce(x), replica_groups={{0,5}}"), "0,5");
}

TEST(HloGroups, BadGroupsAreRefusedWithTheirLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"all", "groups of devices"},
      {"{{0,8}}", "keep it below 8"},
      {"{{0,1},{1,2}}", "1 is here twice"},
      {"[3,2]<=[8]", "do not hold the 8 devices"},
      {"[2,4]<=[2,4]T(1,1)", "no order of these axes"},
      {"[1,8]<=[99999999999]", "from 1 to 65536"},
      {"mesh['x'=8] {'y'}", "no such axis"},
      {"mesh['x'=8] {'x':(1)3}", "does not divide"},
      {"mesh['x'=8] {'x','x'}", "overlap"},
  };
  for (const auto& bad : cases) {
    EXPECT_THAT(input_error_of([&] { groups_written(bad.first); }),
                testing::AllOf(testing::StartsWith("m.hlo:4: "), testing::HasSubstr(bad.second)));
  }
}

}  // namespace
}  // namespace memspace::hlo
