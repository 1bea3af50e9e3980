// Routes and shared links: worked examples, and laws over random topologies.
#include "topology/routes.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "topology/random.h"
#include "topology/support/files.h"
#include "topology/tests/flows.h"
#include "topology/tests/refusal.h"

namespace memspace::topo {
namespace {

using testing::ElementsAre;

Route route_of(const Topology& topology, const char* from, const char* to, std::uint64_t bytes) {
  return topology.route(topology.find_space(from).value(), topology.find_space(to).value(), bytes);
}

std::vector<std::string> stops_of(const char* name, const char* from, const char* to) {
  const Topology topology = Topology::load(name);
  return topology.graph().description.names_of(route_of(topology, from, to, 1 << 30).stops);
}

Topology pair_joined_by(const std::string& links, const std::string& rest = "") {
  return Topology::parse(
      "devices: [{name: gpu, kind: gpu}]\nswitches: [{name: far}]\n"
      "spaces: [{name: m0..1, kind: device, devices: gpu}]\nlinks: [" +
          links + "]\n" + rest,
      "t.yaml");
}

TEST(Route, IsStagedOnlyWhereNoLegIsAllowed) {
  EXPECT_THAT(stops_of("two-gpus-one-pool", "hbm0", "hbm1"), ElementsAre("hbm0", "hbm1"));
  EXPECT_THAT(stops_of("two-gpus-no-peer", "hbm0", "hbm1"), ElementsAre("hbm0", "pinned", "hbm1"));
  EXPECT_THAT(stops_of("two-contexts", "hbm0", "hostmem"), ElementsAre("hbm0", "ram", "hostmem"));
}

TEST(Route, DependsOnTheSize) {
  const Topology topology = pair_joined_by(
      "{between: [m0, m1], bandwidth: 1 GB/s, latency: 1 us},"
      "{between: [m*, far], bandwidth: 100 GB/s, latency: 1 ms}");
  EXPECT_DOUBLE_EQ(route_of(topology, "m0", "m1", 1000).seconds.value(), 2e-6);
  EXPECT_DOUBLE_EQ(route_of(topology, "m0", "m1", 1'000'000'000).seconds.value(), 12e-3);
}

TEST(Route, OfUnknownSpeedHasNoTime) {
  EXPECT_FALSE(route_of(pair_joined_by("{between: [m0, m1]}"), "m0", "m1", 8).seconds);
  // Not even by going out over a link and back.
  EXPECT_FALSE(route_of(Topology::load("two-pcie-switches"), "ram0", "pinned0", 8).seconds);
}

TEST(Route, CrossesATorusByTheFewestHops) {
  const Topology torus = Topology::parse(
      "devices: [{name: tpu0..4095, kind: tpu}]\n"
      "spaces: [{name: hbm0..4095, kind: device, forwards: true, devices: [tpu$i]}]\n"
      "links: [{torus: [hbm*], shape: [16, 16, 16], bandwidth: 1 GB/s, latency: 1 s}]",
      "t.yaml");
  EXPECT_EQ(route_of(torus, "hbm0", "hbm2184", 0).seconds, 24);  // (8, 8, 8)
  EXPECT_EQ(route_of(torus, "hbm0", "hbm4095", 0).seconds, 3);
}

TEST(Route, IsAnErrorOnlyForThePairThatHasNone) {
  const Topology topology = pair_joined_by("{from: m0, to: m1, bandwidth: 1 B/s}");
  EXPECT_EQ(route_of(topology, "m0", "m1", 8).seconds, 8);
  EXPECT_THAT(input_error_of([&] { route_of(topology, "m1", "m0", 8); }),
              testing::StartsWith("space 'm1' cannot reach space 'm0'"));
  EXPECT_THROW(require_all_routes(topology), Invalid);
}

TEST(Striping, SplitsACopyOverEqualLinksAlone) {
  const std::string links =
      "{between: [m0, m1], bandwidth: 1 B/s}, {between: [m0, m1], count: 2, bandwidth: 3 B/s}";
  EXPECT_EQ(route_of(pair_joined_by(links), "m0", "m1", 12).seconds, 2);
  EXPECT_EQ(route_of(pair_joined_by(links, "stripe: none"), "m0", "m1", 12).seconds, 4);
}

TEST(Striping, CrossesDifferentForwardingSpacesOnlyIfAsked) {
  const std::string square = Topology::load("tpu-v4-host").yaml();
  const auto rate = [](const std::string& yaml) {
    return Topology::parse(yaml, "t").graph().router->fastest(SpaceId{2}, SpaceId{5}, 1 << 30).rate;
  };
  EXPECT_EQ(rate(square), 45e9);
  EXPECT_EQ(rate(square + "stripe: all"), 90e9);
}

TEST(Striping, AppliesToEachLegOfAStagedCopy) {
  const Topology topology = Topology::parse(
      "devices: [{name: gpu, kind: gpu}]\nno_peer: [m0, m1]\n"
      "spaces: [{name: m0..1, kind: device, devices: gpu}, {name: ram0..1, kind: unpinned_host}]\n"
      "links: [{between: [m*, ram*], count: 2, bandwidth: 1 B/s}]",
      "t.yaml");
  const Path& path = topology.graph().router->fastest(SpaceId{0}, SpaceId{1}, 1 << 30);
  EXPECT_EQ(path.rate, 2);  // through one of the two hosts
  EXPECT_EQ(path.uses.size(), 4);
}

TEST(Striping, WithoutItCopiesTakeTurnsAtEqualRoutes) {
  const Topology topology = Topology::parse(
      "devices: [{name: gpu, kind: gpu}]\nstripe: none\nswitches: [{name: s}]\n"
      "spaces: [{name: m0..4, kind: device, devices: gpu}]\n"
      "links: [{between: [m0..3, s], bandwidth: 9 B/s}, {between: [s, m4], count: 4, bandwidth: 1 "
      "B/s}]",
      "t.yaml");
  Flows flows;
  for (std::uint32_t i = 0; i < 4; ++i)
    flows.emplace_back(&topology.graph().router->fastest(SpaceId{i}, SpaceId{4}, 8), 8);
  EXPECT_THAT(finishing_times(topology, flows), testing::Each(8));
}

TEST(Sharing, WithLittleEffortStaysNearTheExactTimes) {
  const Topology pod = Topology::load("dgx-h100-pod:nodes=3");
  Flows flows;
  for (const Device& from : std::span{pod.devices()}.subspan(3)) {
    for (const Device& to : std::span{pod.devices()}.subspan(3)) {
      flows.emplace_back(
          &pod.graph().router->fastest(from.default_space, to.default_space, 1 << 30),
          1e6 * static_cast<double>(1 + flows.size() * 7919 % 1000));
    }
  }
  LinkSharing exact{pod.graph()};
  LinkSharing rough{pod.graph()};
  rough.set_effort({0, 0});
  const std::vector<double> expected = finishing_times(exact, flows);
  const std::vector<double> times = finishing_times(rough, flows);
  EXPECT_TRUE(rough.approximate() && !exact.approximate());
  for (std::size_t i = 0; i < times.size(); ++i)
    EXPECT_NEAR(times[i] / expected[i], 1, 2 * sharing_tolerance);
}

TEST(Sharing, DirectionsAreIndependentUnlessBothWaysCapsThem) {
  const auto times = [](const std::string& cap) {
    const Topology topology = pair_joined_by("{between: [m0, m1], bandwidth: 4 B/s" + cap + "}");
    Router& router = *topology.graph().router;
    return finishing_times(topology, {{&router.fastest(SpaceId{0}, SpaceId{1}, 1), 12},
                                      {&router.fastest(SpaceId{1}, SpaceId{0}, 1), 24}});
  };
  EXPECT_THAT(times(""), ElementsAre(3, 6));
  EXPECT_THAT(times(", both_ways: 6 B/s"), ElementsAre(4, 7));
}

TEST(ShippedTopology, ReadsBackAndBearsItsFilesName) {
  ASSERT_GE(shipped_topologies().size(), 9);
  for (const std::string& name : shipped_topologies()) {
    const Topology topology = Topology::load(name);
    EXPECT_EQ(topology.name(), name);
    EXPECT_EQ(Topology::parse(topology.yaml(), "again").yaml(), topology.yaml());
  }
}

Topology any_topology() {
  return random_topology(*rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()));
}

SpaceId any_space(const Topology& topology) {
  return static_cast<SpaceId>(
      *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, topology.spaces().size())));
}

std::uint64_t any_size() {
  return std::uint64_t{1} << *rc::gen::resize(100, rc::gen::inRange(0, 40));
}

RC_GTEST_PROP(RandomTopology, DependsOnItsSeedAlone, (std::uint64_t seed)) {
  RC_ASSERT(random_topology(seed).yaml() == random_topology(seed).yaml());
}

RC_GTEST_PROP(RandomTopology, ReadsBackWithTheSameSpacesAndRoutes, ()) {
  const Topology topology = any_topology();
  const Topology again = Topology::parse(topology.yaml(), "again");
  RC_ASSERT(again.yaml() == topology.yaml());
  const auto facts = [](const Space& s) {
    return std::tie(s.name, s.kind, s.devices, s.capacity, s.bandwidth, s.alignment, s.backed_by,
                    s.forwards, s.color);
  };
  const std::uint64_t bytes = any_size();
  const SpaceId from = any_space(topology);
  for (std::uint32_t i = 0; i < topology.spaces().size(); ++i) {
    const SpaceId to{i};
    RC_ASSERT((facts(again.space(to)) == facts(topology.space(to))));
    RC_ASSERT((again.route(from, to, bytes).stops == topology.route(from, to, bytes).stops));
    RC_ASSERT((again.route(from, to, bytes).seconds == topology.route(from, to, bytes).seconds));
  }
}

RC_GTEST_PROP(RandomTopology, ShrinksThroughValidOnesToAnEnd, ()) {
  Topology topology = any_topology();
  for (int step = 0;; ++step) {
    RC_ASSERT(step < 500);
    const std::vector<Topology> simpler = simpler_topologies(topology);
    if (simpler.empty()) break;
    const Topology& next = simpler[*rc::gen::inRange<std::size_t>(0, simpler.size())];
    RC_ASSERT(Topology::parse(next.yaml(), "simpler").yaml() != topology.yaml());
    topology = next;
  }
}

RC_GTEST_PROP(RouteLaw, EverySpaceReachesEveryOtherByLegalLegs, ()) {
  const Topology topology = any_topology();
  const Topology::Graph& graph = topology.graph();
  const auto memory = [&](NodeId node) {
    return graph.description.is_space(node) ? node_of(graph.memory[index_of(node)]) : node;
  };
  const SpaceId from = any_space(topology);
  for (std::uint32_t to = 0; to < topology.spaces().size(); ++to) {
    SpaceId stop = from;
    for (const Leg& leg : graph.router->fastest(from, SpaceId{to}, any_size()).legs) {
      RC_ASSERT((leg.from == stop));
      RC_ASSERT((stop == from || is_host(topology.space(stop).kind)));
      RC_ASSERT((leg.from == leg.to || graph.may_join(leg.from, leg.to)));
      NodeId at = memory(node_of(stop));
      for (const Hop& hop : leg.hops) {
        const Link& link = graph.links[hop.link];
        RC_ASSERT(!(hop.backwards && link.one_way));
        RC_ASSERT((memory(hop.backwards ? link.to : link.from) == at));
        at = memory(hop.backwards ? link.from : link.to);
      }
      stop = leg.to;
      RC_ASSERT((at == memory(node_of(stop))));
    }
    RC_ASSERT(index_of(stop) == to);
  }
}

// The least time over every chain of links from `at` to the space m1, by trying them all.
double least_seconds(const Topology::Graph& graph, NodeId at, std::uint32_t seen, double latency,
                     double flowing, double bytes) {
  if (at == NodeId{1}) return latency + flowing;
  double least = HUGE_VAL;
  for (const Link& link : graph.links) {
    if (link.from != at && (link.one_way || link.to != at)) continue;
    const NodeId next = link.from == at ? link.to : link.from;
    if ((seen >> index_of(next) & 1) != 0) continue;
    least = std::min(least,
                     least_seconds(graph, next, seen | 1 << index_of(next), latency + link.latency,
                                   std::max(flowing, bytes / *link.bandwidth), bytes));
  }
  return least;
}

RC_GTEST_PROP(RouteLaw, NoChainOfLinksIsFaster, ()) {
  const auto below = [](std::uint32_t end) {
    return *rc::gen::resize(100, rc::gen::inRange(0U, end));
  };
  Description all =
      pair_joined_by("{between: [m0, m1], bandwidth: 1 MB/s, latency: 1 ms}").graph().description;
  all.switches = {{"a"}, {"b"}, {"c"}, {"d"}};
  for (int i = 0; i < 12; ++i) {
    const std::uint32_t from = below(6);
    all.links->push_back({.from = NodeId{from},
                          .to = NodeId{(from + 1 + below(5)) % 6},
                          .one_way = below(4) == 0,
                          .bandwidth = 1e9 * (1 + below(100)),
                          .latency = 1e-6 * below(10)});
  }
  const Topology topology = make_topology(all);
  const std::uint64_t bytes = any_size();
  const double least =
      least_seconds(topology.graph(), NodeId{0}, 1, 0, 0, static_cast<double>(bytes));
  RC_ASSERT(*route_of(topology, "m0", "m1", bytes).seconds < least * (1 + 1e-9));
  all.striping = Striping::none;
  RC_ASSERT(std::abs(*route_of(make_topology(all), "m0", "m1", bytes).seconds / least - 1) < 1e-9);
}

RC_GTEST_PROP(SharingLaw, NothingCarriesMoreThanItCanAndNothingWaitsInVain, ()) {
  const Topology topology = any_topology();
  const Topology::Graph& graph = topology.graph();
  std::vector<std::pair<const Path*, double>> transfers;
  for (int i = 0; i < 8; ++i) {
    const Path& path = graph.router->fastest(any_space(topology), any_space(topology), 1 << 30);
    if (path.rate) transfers.emplace_back(&path, static_cast<double>(any_size()));
  }
  const std::vector<double> times = finishing_times(topology, transfers);
  double one_by_one = 0;
  for (const auto& [path, bytes] : transfers) one_by_one += bytes / *path->rate;
  for (const double now : times) {
    RC_ASSERT(now > 0 && now <= one_by_one * (1 + 1e-9));
    std::map<ResourceId, double> carried;
    for (std::size_t i = 0; i < times.size(); ++i) {
      if (times[i] > now) continue;
      for (const Use& use : transfers[i].first->uses)
        carried[use.resource] += transfers[i].second * use.times;
    }
    for (const auto& [resource, bytes] : carried)
      RC_ASSERT(bytes <= *bandwidth_of(graph, resource) * now * (1 + 1e-9));
  }
}

}  // namespace
}  // namespace memspace::topo
