// The topology format: what it means, what it refuses, and its limits.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "topology/support/words.h"
#include "topology/tests/refusal.h"
#include "topology/yaml/links.h"

namespace memspace::topo {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

const std::string bare_host =
    "devices: [{name: cpu, kind: cpu}]\n"
    "spaces:\n"
    "  - {name: ram, kind: unpinned_host, devices: [cpu]}\n";

std::string refusal_of(const std::string& yaml) {
  return input_error_of([&] { Topology::parse(yaml, "t.yaml"); });
}

// The links that one entry makes between the switches s0 to s5.
std::vector<std::string> links_from(const std::string& entry) {
  const Topology topology = Topology::parse(
      bare_host + "switches: [{name: s0..5}]\nlinks:\n  - {" + entry + "}\n", "t.yaml");
  const Description& all = topology.graph().description;
  std::vector<std::string> links;
  for (const Link& link : topology.graph().links) {
    links.push_back(all.name_of(link.from).substr(1) + (link.one_way ? ">" : "-") +
                    all.name_of(link.to).substr(1));
  }
  return links;
}

TEST(TopologyFile, LinksNeedNotBeListed) {
  EXPECT_THAT(links_from("between: [s0..2, s5]"), ElementsAre("0-5", "1-5", "2-5"));
  EXPECT_THAT(links_from("between: [s$i, s$(4+i/2)], count: 3"), ElementsAre("0-4", "1-4", "2-5"));
  EXPECT_THAT(links_from("from: s1, to: s0"), ElementsAre("1>0"));
  EXPECT_THAT(links_from("all_to_all: [s0..2]"), ElementsAre("0-1", "0-2", "1-2"));
  EXPECT_THAT(links_from("ring: [s0..3]"), ElementsAre("0-1", "1-2", "2-3", "3-0"));
  EXPECT_THAT(links_from("torus: [s*], shape: [2, 3]"),
              ElementsAre("0-3", "1-4", "2-5", "0-1", "1-2", "2-0", "3-4", "4-5", "5-3"));
}

TEST(TopologyFile, ASharedSpaceIsAddressedByEachOfItsDevices) {
  const Topology topology = Topology::load("two-gpus-one-pool");
  const Space& pool = topology.space(topology.find_space("pool").value());
  EXPECT_THAT(topology.graph().description.names_of(pool.devices), ElementsAre("gpu0", "gpu1"));
  EXPECT_EQ(pool.capacity, std::uint64_t{256} << 30);
}

TEST(TopologyFile, AFaceSharesTheCapacityOfItsMemory) {
  const Topology topology = Topology::load("gh200");
  const SpaceId pinned = topology.find_space("pinned0").value();
  EXPECT_EQ(topology.memory_of(pinned), topology.find_space("ram0"));
  EXPECT_EQ(topology.space(pinned).capacity, 480'000'000'000);
}

TEST(TopologyFile, ParamsReachCountsRangesAndQuantities) {
  const Topology topology = Topology::parse(
      "params: {n: 2, last: $(n-1), Size: 8 GB}\ndevices: [{name: gpu0..$last, kind: gpu}]\n"
      "spaces: [{name: m$i_x, count: $n, kind: device, capacity: $size, devices: gpu$i}]",
      "t.yaml");
  EXPECT_EQ(topology.spaces().back().name, "m1_x");
  const Topology other =
      with_parameters(with_parameters(topology, {{"N", "5"}}), {{"size", "1kB"}});
  EXPECT_EQ(other.devices().back().name, "gpu4");
  EXPECT_EQ(other.spaces().back().capacity, 1000);
}

TEST(TopologyFile, ParamsFollowItsName) {
  EXPECT_EQ(Topology::load("dgx-h100-pod:nodes=2,nic=25GB/s").devices().size(), 18);
  EXPECT_THAT(input_error_of([] { Topology::load("dgx-h100-pod:node=2"); }),
              testing::HasSubstr("did you mean 'nodes'?"));
  EXPECT_THAT(input_error_of([] { Topology::load("dgx-h100-pod:nodes=2,nic"); }),
              testing::HasSubstr("'nic' sets no param"));
}

TEST(TopologyFile, OrdinaryVariantsMeanTheSame) {
  const std::string plain =
      Topology::parse(
          bare_host + "  - {name: hbm, kind: device, capacity: 80 GB, devices: [cpu]}\n", "t.yaml")
          .yaml();
  for (const char* variant : {
           "  - {name: hbm, kind: device, capacity: 80GB, devices: cpu}\r\n",
           "\u00a0 - {name:\u00a0hbm, kind: device, capacity: 80\u00a0GB, devices: cpu}",
           "  - {Name: hbm, KIND: Device, capacity: 80 gb, devices: [CPU]}",
           "  - {name: \"hbm\", kind: 'device', capacity: 8e4 MB, devices: [c*]}  # note\n...\n",
           "  - name: hbm\n    <<: &a {kind: device, capacity: 0.08 TB}\n    devices:\n    - cpu\n",
       }) {
    EXPECT_EQ(Topology::parse(bare_host + variant, "t.yaml").yaml(), plain) << variant;
  }
}

TEST(TopologyFile, AMistakeGetsItsLineAndItsCause) {
  const std::vector<std::pair<const char*, const char*>> mistakes{
      {"  - {name: a, kind: device, capacty: 1 GB}", "did you mean 'capacity'?"},
      {"  - {name: a, kind: device, capacity: 80 Gb}", "bits or bytes"},
      {"  - {name: a, kind: device, capacity: 80}", "has no unit"},
      {"  - {name: a, kind: device, capacity: 1,5 GB}", "comma"},
      {"  - {name: a, kind: device, capacity: \"1,5 GB\"}", "comma"},
      {"  - {name: a, kind: device, bandwidth: 100 Gbps}", "in bits"},
      {"  - {name: a, kind: device, kind: managed}", "'kind' is repeated"},
      {"  - {name: RAM, kind: device}", "already used on line 3"},
      {"  - {name: a, kind: device, devices: [cpx]}", "did you mean 'cpu'?"},
      {"  - {name: a, kind: device}", "no device addresses"},
      {"  - {name: a, kind: device, backed_by: a, devices: cpu}", "circle"},
      {"  - {name: a, kind: device, alignment: 3 B, devices: cpu}", "power of two"},
      {"stripe: nome", "did you mean 'none'?"},
      {"params: [a]", "not a map"},
      {"params: {i: 1}", "cannot name a param"},
      {"params: {nodes: 1, n: $node}", "did you mean 'nodes'?"},
      {"params: {a: x, b: $(a+1)}", "give it a whole number"},
      {"\t- {name: a, kind: device}", "tab"},
      {"  - &a {name: a, kind: *a}", "its own anchor"},
      {"links: [{between: [cpu, ram]}]", "is a device"},
      {"links: [{torus: [ram], shape: [2]}]", "does not fit"},
      {"```", "Markdown fence"},
      {"version: 2", "version '2'"},
  };
  for (const auto& [line, cause] : mistakes) {
    EXPECT_THAT(refusal_of(bare_host + line), AllOf(StartsWith("t.yaml:4: "), HasSubstr(cause)));
  }
  EXPECT_THAT(refusal_of("# nothing\n"), HasSubstr("is empty"));
}

// `text_of(limit)` is read, and `text_of(limit + 1)` refused.
template <typename Text>
void expect_yaml_limit(std::size_t limit, const char* cause, Text text_of) {
  EXPECT_EQ(refusal_of(text_of(limit)), "accepted");
  EXPECT_THAT(refusal_of(text_of(limit + 1)), HasSubstr(cause));
}

TEST(TopologyLimit, Size) {
  expect_yaml_limit(max_yaml_bytes, "limit of 4 MiB", [](std::size_t bytes) {
    return bare_host + std::string(bytes - bare_host.size(), '#');
  });
}

TEST(TopologyLimit, Nesting) {
  expect_yaml_limit(max_yaml_depth, "nested over 32", [](std::size_t depth) {
    return bare_host + "x-own: " + repeated("[", depth - 1) + repeated("]", depth - 1);
  });
  EXPECT_THAT(refusal_of(repeated("[", 100'000)), HasSubstr("nested over 32"));
  EXPECT_THAT(refusal_of(std::string(max_yaml_bytes, '{')), HasSubstr("over 1000000 values"));
}

TEST(TopologyLimit, ValuesWithAliasesExpanded) {
  expect_yaml_limit(max_yaml_values, "aliases expanded", [](std::size_t values) {
    const std::size_t left = values - 1021;  // the host, two keys, the anchor and the second list
    return bare_host + "x-a: &a [" + repeated("0,", 999) + "]\nx-b: [" +
           repeated("*a,", left / 1000) + repeated("0,", left % 1000) + "]";
  });
}

TEST(TopologyLimit, CountAndRange) {
  expect_yaml_limit(max_count, "from 1 to 65536", [](std::size_t count) {
    return bare_host + fmt::format("switches: [{{name: s$i, count: {}}}]", count);
  });
  expect_yaml_limit(max_count, "over 65536 names", [](std::size_t count) {
    return bare_host + fmt::format("switches: [{{name: s1..{}}}]", count);
  });
}

TEST(TopologyLimit, Names) {
  expect_yaml_limit(max_names, "over 200000 devices", [](std::size_t names) {
    return bare_host + "switches: [{name: a1..60000}, {name: b1..60000}, {name: c1..60000}, " +
           fmt::format("{{name: d1..{}}}]", names - 180'002);
  });
}

TEST(TopologyLimit, LengthOfANameAndOfAValue) {
  expect_yaml_limit(max_name_length, "1 to 128 characters", [](std::size_t length) {
    return bare_host + "switches: [{name: " + repeated("s", length) + "}]";
  });
  expect_yaml_limit(max_value_length, "over 1024 characters", [](std::size_t length) {
    return bare_host + "  - {name: a, kind: unpinned_host, capacity: " + repeated("0", length) +
           "}";
  });
}

TEST(TopologyLimit, Links) {
  expect_yaml_limit(max_links, "over 1000000 links", [](std::size_t links) {
    return bare_host + "switches: [{name: a1..1000}, {name: b1..1000}]\n" +
           "links: [{between: [a*, b*]}" + repeated(", {between: [ram, a1]}", links - 1'000'000) +
           "]";
  });
}

TEST(TopologyLimit, MentionsOfNames) {
  expect_yaml_limit(max_mentions, "over 4000000 names", [](std::size_t mentions) {
    return "devices: [{name: d1..4000, kind: cpu}]\nspaces: [{name: ram, kind: unpinned_host, " +
           ("devices: [" + repeated("d*,", mentions / 4000)) + repeated("d1,", mentions % 4000) +
           "]}]";
  });
}

}  // namespace
}  // namespace memspace::topo
