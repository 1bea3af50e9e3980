// What a copy costs besides its links: rates of reads and writes, switches, overheads and paging.
#include <gmock/gmock.h>

#include "topology/routes.h"
#include "topology/tests/flows.h"
#include "topology/tests/refusal.h"

namespace memspace::topo {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr SpaceId ram{0}, pinned{1}, hbm0{2}, hbm1{3};

// Each argument is more keys for that entry.
Topology machine_with(const std::string& of_ram, const std::string& of_hbm = "",
                      const std::string& of_bus = "") {
  return Topology::parse(
      "devices: [{name: gpu, kind: gpu}]\nspaces:\n"
      "- {name: ram, kind: unpinned_host, " +
          of_ram +
          "}\n"
          "- {name: pinned, kind: pinned_host, backed_by: ram, devices: gpu}\n"
          "- {name: hbm0..1, kind: device, devices: gpu, " +
          of_hbm +
          "}\n"
          "switches: [{name: bus, " +
          of_bus +
          "}]\n"
          "links: [{between: [[ram, hbm*], bus], bandwidth: 100 B/s}]",
      "t.yaml");
}

// When copies of 120 bytes between these pairs end.
std::vector<double> ends_of(const Topology& topology,
                            const std::vector<std::pair<SpaceId, SpaceId>>& pairs) {
  Flows flows;
  for (const auto& [from, to] : pairs)
    flows.emplace_back(&topology.graph().router->fastest(from, to, 120), 120);
  return finishing_times(topology, flows);
}

TEST(Costs, ReadsAndWritesShareASpacesTime) {
  const Topology topology = machine_with("read_bandwidth: 60 B/s, write_bandwidth: 30 B/s");
  EXPECT_THAT(ends_of(topology, {{pinned, hbm0}}), ElementsAre(2));
  EXPECT_THAT(ends_of(topology, {{hbm0, pinned}}), ElementsAre(4));
  EXPECT_THAT(ends_of(topology, {{pinned, hbm0}, {hbm1, pinned}}), ElementsAre(6, 6));
  EXPECT_EQ(topology.route(ram, ram, 120).seconds, 6);
}

TEST(Costs, ASwitchLimitsAllThatPassesThrough) {
  const Topology topology = machine_with("", "", "bandwidth: 120 B/s");
  EXPECT_THAT(ends_of(topology, {{hbm0, hbm1}}), ElementsAre(DoubleEq(1.2)));
  EXPECT_THAT(ends_of(topology, {{hbm0, hbm1}, {hbm1, hbm0}}), ElementsAre(2, 2));
}

TEST(Costs, EachPageableCopyIsCappedAndLeavesTheRestToOthers) {
  const Topology topology =
      machine_with("bandwidth: 1 kB/s, pageable_upload: 20 B/s, pageable_download: 10 B/s");
  EXPECT_EQ(topology.route(hbm0, ram, 120).seconds, 12);
  EXPECT_THAT(ends_of(topology, {{ram, hbm0}, {ram, hbm0}, {pinned, hbm0}}), ElementsAre(6, 6, 2));
}

TEST(Costs, ALegPaysTheGreaterOverheadsOfItsEnds) {
  const Topology topology =
      machine_with("copy_overhead: 5 s", "copy_overhead: 2 s, row_overhead: 1 s");
  EXPECT_EQ(topology.route(ram, hbm0, 100).seconds, 6);
  EXPECT_EQ(topology.route(pinned, hbm0, 100).seconds, 3);
  EXPECT_EQ(topology.graph().router->fastest(hbm0, hbm1, 100).lead_time(100, 11), 12);
}

TEST(Costs, AreWrittenAndReadBack) {
  const std::string keys =
      "read_bandwidth: 2 GB/s, write_bandwidth: 1 GB/s, pageable_upload: 4 GB/s, "
      "pageable_download: 3 GB/s, copy_overhead: 2 us, row_overhead: 5 ns";
  const std::string yaml = machine_with(keys, "", "bandwidth: 7 GB/s").yaml();
  EXPECT_THAT(yaml, testing::AllOf(HasSubstr(keys), HasSubstr("bus, bandwidth: 7 GB/s")));
  EXPECT_EQ(Topology::parse(yaml, "again").yaml(), yaml);
}

TEST(Costs, ThatMakeNoSenseAreRefusedAtTheirLine) {
  EXPECT_THAT(input_error_of([] { machine_with("read_bandwidth: 1 GB/s"); }),
              HasSubstr("t.yaml:3: space 'ram' has a rate for one direction only"));
  EXPECT_THAT(input_error_of([] { machine_with("", "pageable_upload: 1 GB/s"); }),
              HasSubstr("t.yaml:5: space 'hbm0' is not pageable"));
}

}  // namespace
}  // namespace memspace::topo
