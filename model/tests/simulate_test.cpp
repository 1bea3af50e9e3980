// The simulation of time and memory, and the expansion of `repeat`, `if` and `param`.
#include "model/simulate/simulate.h"

#include <gmock/gmock.h>

#include "model/text/text.h"
#include "model/text/variables.h"
#include "topology/routes.h"
#include "topology/tests/refusal.h"

namespace memspace::simulate {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::uint64_t gigabyte = 1'000'000'000;

// Its spaces are ram, pinned, hbm0 and hbm1, in that order.
Timeline timeline_of(const std::string& program) {
  static const Topology machine = Topology::parse(R"(
devices: [{name: cpu, kind: cpu}, {name: gpu0..1, kind: gpu, default: hbm$i}]
spaces:
  - {name: ram, kind: unpinned_host, capacity: 10 GB, devices: [cpu]}
  - {name: pinned, kind: pinned_host, backed_by: ram, devices: [cpu, gpu*]}
  - {name: hbm0..1, kind: device, capacity: 2 GB, devices: [gpu$i]}
links: [{between: [hbm*, ram], bandwidth: 1 GB/s}]
no_peer: [hbm0, hbm1]
)",
                                                  "t.yaml");
  const std::string start = "param G = 1000000000\np = queue gpu0\nq = queue gpu0\n";
  return run(read_schedule(start + program, "t.prog", machine));
}

TEST(Simulation, AQueueRunsInOrderAndQueuesOverlap) {
  EXPECT_EQ(timeline_of("busy p 1s\nbusy p 2s").seconds, 3);
  EXPECT_EQ(timeline_of("busy p 1s\nbusy q 2s").seconds, 2);
  EXPECT_EQ(timeline_of("busy p 1s\nsync p\nbusy q 2s").seconds, 3);
}

TEST(Simulation, AWaitFollowsOnlyWhatTheEventRecorded) {
  EXPECT_THAT(timeline_of("busy p 1s\ne = record p\nbusy p 8s\nwait q e\nbusy q 2s").lane_ends,
              ElementsAre(0, 9, 3));
}

TEST(Simulation, TransfersShareALinkWhileBothRun) {
  EXPECT_THAT(timeline_of("a = alloc u8[G] ram\nb = alloc u8[G/2] ram\n"
                          "x = put a hbm0 queue=p\ny = put b hbm0 queue=q")
                  .lane_ends,
              ElementsAre(0, 1.5, 1));
}

TEST(Simulation, AStagedCopyIsPipelinedAndItsChunksAreCounted) {
  const Timeline timeline = timeline_of("a = alloc u8[G] hbm0\nb = put a hbm1");
  EXPECT_DOUBLE_EQ(timeline.seconds, 1 + topo::staging_chunk / 1e9);
  EXPECT_EQ(timeline.peak_memory_bytes[0], 2 * topo::staging_chunk);
}

TEST(Simulation, AQueuedResultIsChargedFromItsStartToItsLastQueuedUse) {
  const std::string start = "a = alloc u8[G] ram\nx = put a hbm0 queue=p\nbusy p 5s x\nfree x\n";
  EXPECT_EQ(timeline_of(start + "y = put a hbm0 queue=p").peak_bytes[2], gigabyte);
  EXPECT_EQ(timeline_of(start + "busy q 5s\ny = put a hbm0 queue=q").peak_bytes[2], 2 * gigabyte);
  EXPECT_EQ(timeline_of(start + "busy q 7s\ny = put a hbm0 queue=q").peak_bytes[2], gigabyte);
}

TEST(Simulation, AnAliasTakesNoTimeAndNoMemory) {
  const Timeline timeline = timeline_of("a = alloc u8[G] ram\nb = put a pinned mode=may-alias");
  EXPECT_EQ(timeline.seconds, 0);
  EXPECT_EQ(timeline.peak_memory_bytes[0], gigabyte);
}

TEST(Simulation, MemoryRunsOutAboveTheCapacityThatFacesShare) {
  const std::string full = "a = alloc u8[9*G] ram\nb = alloc u8[G] pinned\n";
  EXPECT_FALSE(timeline_of(full).overflow);
  EXPECT_EQ(timeline_of(full + "c = alloc u8[1] pinned").overflow.value().needed,
            10 * gigabyte + 1);
}

TEST(Simulation, AnUnknownSpeedIsReported) {
  EXPECT_TRUE(timeline_of("a = alloc u8[8] hbm0\nb = put a hbm0").unknown_speed);
  EXPECT_FALSE(timeline_of("a = alloc u8[8] hbm0\nb = put a ram").unknown_speed);
}

TEST(Simulation, AWrongProgramIsRefusedAtItsLine) {
  const auto error = [](const std::string& rest) {
    return input_error_of(
        [&] { timeline_of("a = alloc u8[8] ram\nx = put a hbm0 queue=p\n" + rest); });
  };
  EXPECT_THAT(error("y = put x ram queue=q"),
              StartsWith("t.prog:6: the op races with the one on line 5"));
  EXPECT_THAT(error("free a\nfree a"), AllOf(StartsWith("t.prog:7:"), HasSubstr("freed")));
}

TEST(Simulation, ATasksTransfersMayRunAtOnceAcrossAPod) {
  constexpr std::uint64_t bytes = 1'000'000;
  Schedule schedule{Topology::load("dgx-h100-pod:nodes=4,group=2")};
  const auto gpus = std::span{schedule.topology.devices()}.subspan(4);
  Task& task = schedule.tasks.emplace_back(Task{.at_once = true});
  schedule.lanes[0].tasks.push_back(TaskId{0});
  for (const Device& from : gpus) {
    for (const Device& to : gpus)
      task.transfers.push_back(
          {&schedule.topology.graph().router->fastest(from.default_space, to.default_space, bytes),
           bytes});
  }
  // Each network card carries a part for each of the 24 GPUs of other nodes.
  EXPECT_NEAR(run(schedule).seconds, 24.0 * bytes / 50e9, 4e-6);
}

TEST(SimulationLimit, Names) {
  // With the two queues, the repeat reaches the limit.
  EXPECT_THAT(
      input_error_of([] { timeline_of("repeat 1048574\ne = record p\nend\ne = record p"); }),
      StartsWith("t.prog:7: the program binds over 1048576 names"));
}

// The lines that a text expands to, joined by semicolons, or the error.
std::string expanded(const std::string& source, const Parameters& parameters = {},
                     std::uint64_t most_repeated = 100) {
  std::vector<std::string_view> lines;
  for (std::string_view rest = source; !rest.empty();) {
    lines.push_back(rest.substr(0, rest.find(';')));
    rest.remove_prefix(std::min(rest.size(), lines.back().size() + 1));
  }
  std::string result;
  const std::string error = input_error_of([&] {
    text::expand(lines, "t", parameters, most_repeated,
                 [&](std::string_view line, int) { result += std::string{line} + ";"; });
  });
  return error == "accepted" ? result : error;
}

TEST(Expansion, IndicesAndParamsReachNamesShapesAndWords) {
  EXPECT_EQ(expanded("repeat i in 4;if i >= 2;wait q done[i-2];end;end"),
            "wait q done[0];wait q done[1];");
  EXPECT_EQ(expanded("repeat i in 3;repeat j in i;x[i][j] hbm$((j-1)%4);end;end"),
            "x[1][0] hbm3;x[2][0] hbm3;x[2][1] hbm0;");
  EXPECT_EQ(expanded("REPEAT 2 # twice;a;End;repeat 0;b;end;end = record q"),
            "a;a;end = record q;");
  const std::string sized = "param n = 2;param m = $(n*2);param t = f32;$t[n,m+1]{1,0}";
  EXPECT_EQ(expanded(sized), "f32[2,5]{1,0};");
  EXPECT_EQ(expanded(sized, parse_parameters({"n=5", "t=u8"})), "u8[5,11]{1,0};");
}

TEST(Expansion, AMistakeGetsItsLineAndItsCause) {
  EXPECT_THAT(expanded("a;repeat 2;b"), StartsWith("t:2: this block is never closed"));
  EXPECT_THAT(expanded("a;end"), StartsWith("t:2: this 'end' closes nothing"));
  EXPECT_THAT(expanded("repeat i 3;end"), StartsWith("t:1: the repeat is not understood"));
  EXPECT_THAT(expanded("repeat i in 3;x[1/(2-i)];end"),
              AllOf(StartsWith("t:2:"), HasSubstr("(at i = 2)")));
  EXPECT_THAT(expanded("param size = 1;x[sise]"), HasSubstr("did you mean 'size'?"));
  EXPECT_THAT(expanded("param size = 1", {{"sise", "2"}}), HasSubstr("did you mean 'size'?"));
  EXPECT_THAT(expanded("param n = 1e9;x[n]"), HasSubstr("give it a whole number"));
}

TEST(ExpansionLimit, RepeatedLinesCountBeforeAnyIsRead) {
  const auto read = [](std::uint64_t lines) {
    return input_error_of([&] {
      parse_program("repeat " + std::to_string(lines) + "\nend", "t", Topology::load("unified"));
    });
  };
  EXPECT_EQ(read(max_repeated_lines), "accepted");
  EXPECT_THAT(read(max_repeated_lines + 1), HasSubstr("over 1000000 lines"));
  const auto simulated = [](std::uint64_t lines) {
    return input_error_of([&] { timeline_of("repeat " + std::to_string(lines) + "\nend"); });
  };
  EXPECT_EQ(simulated(max_streamed_lines), "accepted");
  EXPECT_THAT(simulated(max_streamed_lines + 1), HasSubstr("over 4000000 lines"));
  EXPECT_THAT(expanded("$bad;repeat 9;repeat 9;a;end;end"), HasSubstr("over 100 lines"));
}

TEST(ExpansionLimit, AddedCharacters) {
  const auto twice = [](std::size_t length) {
    return expanded("repeat 2;" + repeated("a", length) + ";end");
  };
  // 32 for each of 100 lines, and the 11 of the two that are gone.
  EXPECT_THAT(twice(3211), StartsWith("aaa"));
  EXPECT_THAT(twice(3212), HasSubstr("add over 3200 characters"));
}

TEST(ExpansionLimit, DepthAndLengths) {
  const auto nested = [](std::size_t depth) {
    return expanded(repeated("if 1;", depth) + "a" + repeated(";end", depth));
  };
  EXPECT_EQ(nested(text::max_block_depth), "a;");
  EXPECT_THAT(nested(text::max_block_depth + 1), HasSubstr("nested over 16"));
  const std::string line = repeated("a", text::max_repeated_line_length);
  EXPECT_EQ(expanded("if 1;" + line + ";end"), line + ";");
  EXPECT_THAT(expanded("if 1;a" + line + ";end"), HasSubstr("over 4096 characters"));
  const std::string value = repeated("a", text::max_param_length);
  EXPECT_EQ(expanded("param v = " + value + ";$v"), value + ";");
  EXPECT_THAT(expanded("param v = a" + value), HasSubstr("over 256 characters"));
}

}  // namespace
}  // namespace memspace::simulate
