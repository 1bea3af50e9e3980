// What the judge says of a failure: its cause, the op to blame, the words and the claim.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "model/tests/strayer.h"

namespace memspace {
namespace {

// Each failure as "CAUSE, BLAMED>SEEN, KIND OF CLAIM: MESSAGE". The host array h is step 0.
std::string told(const std::string& trace, Strayer::Options options = {}) {
  std::vector<std::string> lines;
  for (const Failure& one : Strayer{trace, std::move(options)}.verdict().failures) {
    lines.push_back(fmt::format("{}, {}>{}, {}: {}", to_string(one.cause), one.step, one.seen_at,
                                one.claim.kind, one.message));
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

struct Telling {
  const char *trace, *words;
};

void expect_each(std::initializer_list<Telling> tellings, const Strayer::Options& options = {}) {
  for (const auto& [trace, words] : tellings) EXPECT_EQ(told(trace, options), words) << trace;
}

Strayer::Options on_a_small_gpu() {
  return {
      .topology = Topology::parse(
          "name: small\n"
          "devices: [{name: cpu, kind: cpu, default: ram}, {name: gpu, kind: gpu, default: mem}]\n"
          "spaces:\n"
          "  - {name: ram, kind: unpinned_host, devices: [cpu]}\n"
          "  - {name: mem, kind: device, capacity: 1024 B, alignment: 16 B, devices: [gpu]}\n",
          "small")};
}

// The result of the step `moved` starts so many bytes after that of the step `fixed`.
Strayer::Options placing(std::size_t moved, std::size_t fixed, std::int64_t distance) {
  return {.edit = [=, address = std::uint64_t{}](const Op& op, Outcome& outcome) mutable {
    if (op.result == static_cast<Name>(fixed)) address = *outcome.description->address;
    if (op.result == static_cast<Name>(moved)) outcome.description->address = address + distance;
  }};
}

// clang-format off
TEST(Verdict, OfWrongValues) {
  expect_each({
      {"x = put h hbm0; y = put x hbm1 => y = compute x gpu0", "space.placed put mode=copy from=buffer cross-space, 2>2, space: expected the result in 'hbm1', got it in 'hbm0'"},
      {"x = put h hbm0; fill x 9 size=2 start=1 => fill x 8 size=2 start=1; y = put x hbm0; read y", "data.values fill, 2>4, values: y[1]: expected 9, got 8 (2 of 4 elements differ)"},
      {"x = alloc s32[2,3] hbm0; fill x 1; fill x 2 size=1,1 start=1,2 => nothing; read x", "data.values fill, 3>4, values: x[1,2]: expected 2, got 1 (1 of 6 elements differ)"},
      {"x = put h hbm0; fill x 9 size=1 => fill x 9 size=2; read x", "copy.bounds fill, 2>3, values: x[1]: expected 2, got 9 (1 of 4 elements differ)"},
      {"x = put h hbm0; y = put h hbm0; fill x 9 => fill y 9; read x; read y", "data.values fill, 3>4, values: x[0]: expected 9, got 1 (4 of 4 elements differ)\ncopy.fresh put mode=copy from=host cross-space, 2>5, values: y[0]: expected 1, got 9 (4 of 4 elements differ)"},
      {"x = put h hbm0; v = view x size=2; read x => read v", "data.values read from=buffer, 3>3, size: expected 16 bytes of x, got 8"},
      {"x = put h hbm0; y = put h hbm1; fill x 7 => nothing; fill y 8 => nothing; read x; read y", "data.values fill, 3>5, values: x[0]: expected 7, got 1 (4 of 4 elements differ)\ndata.values fill, 4>6, values: y[0]: expected 8, got 1 (4 of 4 elements differ)"},
  });
}

TEST(Verdict, OfAWrongDescription) {
  expect_each({
      {"d = export h; x = import d mode=alias => x = import d mode=copy", "alias.required import mode=alias from=descriptor same-space, 2>2, shares: expected the result at byte 0 of d, got it in storage of its own"},
      {"x = put h ram mode=alias => misplace", "alias.required put mode=alias from=host same-space, 1>1, shares: expected the result at byte 0 of h, got it at byte 4"},
      {"x = alloc s32[4] hbm0 => x = alloc s32[5] hbm0", "layout.honest alloc, 1>1, shape: expected s32[4], got s32[5]"},
      {"x = alloc s32[2,2] hbm0; describe x => transpose", "layout.honest alloc, 1>2, strides: x was s32[2,2], and is now said to be s32[2,2]{0,1}"},
      {"x = put h hbm0; v = view x size=2 step=2 => v = view x size=2", "view.elements view from=buffer, 2>2, strides: expected s32[2] strides=2, got s32[2] strides=1"},
      {"x = put h ram mode=alias; resize x size=2 => renege; describe x", "error.clean resize from=buffer same-space, 2>3, shape: expected s32[4], got s32[2]"},
  });
}

TEST(Verdict, OfAWrongRelease) {
  expect_each({
      {"x = put h ram mode=alias; free h => release", "life.released free, 2>2, held: h was released while something still holds it"},
      {"x = put h ram mode=alias; free h; free x; sync => release", "life.released free, 3>4, released: expected h to be released once, but it was released again"},
      {"x = put h ram mode=alias; free h; free x => leak; sync; usage", "life.released free, 3>5, released: nothing holds h any more, but it was never released"},
      {"x = put h hbm0; free x => nothing; y = put h hbm1; usage", "life.released free, 2>4, : expected 0 bytes in use in 'hbm0', got 16"},
      {"x = put h hbm0 fail=1 => regret; usage", "error.clean put mode=copy from=host cross-space, 1>2, : expected 0 bytes in use in 'hbm0', got 16"},
  });
}

TEST(Verdict, OfWorkThatRanLate) {
  expect_each({
      {"x = put h hbm0; q = queue gpu0; fill x 1 queue=q => late; fill x 2 queue=q; sync; read x", "order.queue fill, 4>6, values: x[0]: expected 2, got 1 (4 of 4 elements differ)"},
      {"x = put h hbm0; q = queue gpu0; fill x 7 queue=q => late; sync q; read x", "order.queue sync, 4>5, values: x[0]: expected 7, got 1 (4 of 4 elements differ)"},
      {"x = put h hbm0; q = queue gpu0; fill x 7 queue=q => late; y = put x hbm1 queue=q; z = put x hbm1 queue=q; sync; read y", "order.queue put mode=copy from=buffer cross-space, 4>7, values: y[0]: expected 7, got 1 (4 of 4 elements differ)"},
      {"x = alloc s32[4] hbm0; q = queue gpu0; copy h x queue=q => late; fill h 9; sync; read x", "order.host copy from=host cross-space, 3>6, values: x[0]: expected 1, got 9 (4 of 4 elements differ)"},
  });
}

TEST(Verdict, OfAnExpectation) {
  const std::string start = "x = put h hbm0; m = view x reshape=2,2; p = host pred[2] data=255,0;";
  for (const auto& [line, words] : std::initializer_list<Telling>{
           {"expect values x 1 2 3 4", ""},
           {"expect values x 1 2 9 4", "element 2: expected 9, got 3"},
           {"expect values p 1 0", ""},
           {"expect values p 0 0", "element 0: expected false, got 0xff"},
           {"expect values p 1 1", "element 1: expected true, got false"},
           {"y = alloc s32[1] hbm0; expect values y 0", "no op has given every element a value; fill the array, or give it data="},
           {"expect shared x m; expect distinct x h", ""},
           {"expect shared x h", "x and h share no byte"},
           {"expect distinct x m", "x and m share storage"},
           {"expect space x hbm0; expect layout m is={1,0}", ""},
           {"expect space x hbm1", "expected 'hbm1', got 'hbm0'"},
           {"expect layout m is={0,1}", "its layout is not equivalent to s32[2,2]{0,1}"},
           {"expect usage hbm0 16; expect released h 0", ""},
           {"expect usage hbm0 8", "expected 8, got 16"},
           {"expect released h 1", "expected 1, got 0"},
           {"fill x 1; expect refused", "expected a refusal, but it was done"},
           {"free m; read m; expect refused", ""}}) {
    const Verdict verdict = Strayer{start + line, {.strays = false}}.verdict();
    EXPECT_EQ(verdict.failures.empty() ? "" : verdict.failures.back().message, words) << line;
  }
}
// clang-format on

TEST(Verdict, OfStorageThatOverlapsOrIsMisaligned) {
  const std::string plain = "x = alloc u8[2,2] hbm0; y = alloc u8[2,2] hbm0";
  EXPECT_EQ(
      told(plain, placing(2, 1, 3)),
      "copy.fresh alloc, 2>2, distinct: expected new storage, got an address at byte 3 of x's");
  EXPECT_EQ(told(plain, placing(2, 1, 4)) + told(plain, placing(2, 1, -4)), "");
  // If only padding is overlapped, the tiles were reported and not allocated.
  const std::string tiled = " = alloc u8[2,2]{1,0:T(4,4)} hbm0", dense = " = alloc u8[4] hbm0";
  EXPECT_THAT(told("x" + tiled + "; y" + dense, placing(2, 1, 4)),
              testing::StartsWith("layout.honest alloc, 1>2"));
  EXPECT_THAT(told("x" + dense + "; y" + tiled, placing(2, 1, -4)),
              testing::StartsWith("layout.honest alloc, 2>2"));
  EXPECT_EQ(told("x = alloc u8[1] mem => misplace", on_a_small_gpu()),
            "space.placed alloc, 1>1, aligned: expected a multiple of 16 bytes, the alignment of "
            "'mem', got 4 past one");
}

TEST(Verdict, OfAnOverlapIsTheSameAmongManyBuffers) {
  std::string many;
  for (int i = 0; i < 40; ++i) many += "z = alloc u8[1] hbm1;";
  for (const auto& [distance, overlaps] :
       {std::pair{-8, false}, {-7, true}, {7, true}, {8, false}}) {
    EXPECT_EQ(told(many + "x = alloc u8[8] hbm0; y = alloc u8[8] hbm0", placing(42, 41, distance))
                  .empty(),
              !overlaps)
        << distance;
  }
}

// Half of a small space is the backend's to spend, and what is freed may linger until a usage.
TEST(Verdict, ExcusesALackOfRoomOnlyBeyondTheHeadroom) {
  const auto is_excused = [](const std::string& before, int bytes) {
    return told(fmt::format("{}y = alloc u8[{}] mem => full", before, bytes), on_a_small_gpu())
        .empty();
  };
  const std::string held = "x = alloc u8[256] mem;";
  for (const auto& [before, room] : {std::pair{std::string{}, 512},
                                     {held, 256},
                                     {held + "free x;", 256},
                                     {held + "free x; usage;", 512}}) {
    EXPECT_FALSE(is_excused(before, room)) << before;
    EXPECT_TRUE(is_excused(before, room + 1)) << before;
  }
}

TEST(Verdict, BlamesTheResizeThatGaveAwayWhatAViewStillHolds) {
  const std::string start = "x = put h hbm0; v = view x size=2; w = put h hbm0;";
  const auto spoilt = [](const Op& op, Outcome& outcome) {
    if (op.as<op::Read>() && op.as<op::Read>()->source == Name{2}) outcome.bytes[0] = {};
  };
  EXPECT_THAT(told(start + "resize x size=8; fill w 1 => fill v 0; read v"),
              testing::StartsWith("life.held resize from=buffer same-space, 4>6"));
  EXPECT_THAT(told(start + "resize w size=8; read v", {.edit = spoilt}),
              testing::Not(testing::HasSubstr("resize")));
}

// What freed memory holds is luck, so it may look right in the run that traces it.
TEST(Verdict, KeepsTheBlameOnAResizeThoughOnlyAnUnrelatedArrayGoesWrongAgain) {
  const auto spoilt_once = [spoilt = false](const Op& op, Outcome& outcome) mutable {
    if (op.as<op::Read>() && !std::exchange(spoilt, true)) outcome.bytes[0] = {};
  };
  EXPECT_THAT(told("x = put h hbm0; v = view x size=2; resize x size=8; w = put h hbm0;"
                   "fill w 1 => fill w 2; read v",
                   {.edit = spoilt_once}),
              testing::StartsWith("life.held resize from=buffer same-space, 3>6"));
}

TEST(Verdict, LetsAnImportLandInTheCpusOwnSpaceOnlyFromMemoryOfTheCpu) {
  const auto lands_in = [](const char* from, const char* to) {
    Strayer::Options options;
    const SpaceId landing = *options.topology.find_space(to);
    options.capabilities.allow_sharing(*options.topology.find_space(from), landing);
    options.edit = [=](const Op& op, Outcome& outcome) {
      if (op.as<op::Import>()) *outcome.description = {outcome.description->shape, landing};
    };
    return told(fmt::format("x = put h {}; d = export x; y = import d mode=copy", from), options)
        .empty();
  };
  EXPECT_TRUE(lands_in("pinned", "ram"));
  EXPECT_FALSE(lands_in("hbm0", "ram"));
  EXPECT_FALSE(lands_in("pinned", "hbm0"));
  EXPECT_FALSE(lands_in("ram", "pinned"));
}

// As in a compiled group, the address of the copy is not known until a later op shows it.
TEST(Verdict, HoldsNoAddressAgainstAResultThatWasOnlyAssumedToShare) {
  const auto withholds = [](const Op& op, Outcome& outcome) {
    if (op.result != Name{2}) return;
    if (outcome.description) outcome.description->address.reset();
    for (auto& shard : outcome.shards) shard.description->address.reset();
  };
  std::string many;
  for (int i = 0; i < 40; ++i) many += "; z = alloc u8[1] hbm0";
  for (const char* rest :
       {"d = export y", "v = view y size=2 start=1", "z = put y hbm0 mode=alias"}) {
    const std::string copies = "x = put h hbm0; y = put x hbm0 mode=may-alias => y = put x hbm0;";
    EXPECT_EQ(told(copies + rest + many, {.edit = withholds}), "") << rest;
  }
  EXPECT_EQ(told(fmt::format("x = put h {0}; y = put x {0} mode=may-alias => y = put x {0};"
                             "s = shard y gpu1",
                             "device sharding={devices=[2]0,1}"),
                 {.edit = withholds}),
            "");
}

TEST(Verdict, SkipsWhatDependsOnAFailureAndJudgesTheRest) {
  for (const char* place : {"hbm0", "device sharding={devices=[2]0,1}"}) {
    const std::string trace = fmt::format(
        "x = put h {}; y = put h hbm1; z = put x hbm1 => refuse; read x; read y", place);
    const std::vector<Fate> fates = Strayer{trace, {}}.verdict().fates;
    EXPECT_EQ(fates[4].kind, Fate::Kind::skipped) << place;
    EXPECT_EQ(fates[5].kind, Fate::Kind::done) << place;
  }
}

TEST(Verdict, NamesTheDeviceOfEachShardThatIsWronglyDescribed) {
  for (const std::size_t shard : {0, 1}) {
    const auto misplaces = [=](const Op& op, Outcome& outcome) {
      if (op.as<op::Describe>()) outcome.shards[shard].description->space = SpaceId{};
    };
    EXPECT_EQ(told("x = put h device sharding={devices=[2]0,1}; describe x", {.edit = misplaces}),
              fmt::format("space.placed put mode=copy from=host sharded, 1>2, space: on gpu{0}: "
                          "expected the result in 'hbm{0}', got it in 'ram'",
                          shard));
  }
}

TEST(Verdict, LeavesNothingOfAProgramInTheBackend) {
  Strayer backend{"x = put h hbm0", {}};
  backend.verdict();
  EXPECT_THAT(backend.apply(usage_of_every_space()).usage, testing::Each(0));
}

TEST(Verdict, ShowsWhatEachLookSaw) {
  const char* trace =
      "x = put h hbm0; v = view x size=2 step=2; read v; describe v; usage; y = put h ram "
      "mode=may-alias; g = host u8[2] data=7,8; raw g";
  std::vector<std::string> notes;
  for (const Fate& fate : Strayer{trace, {}}.verdict({.keep_shown = true}).fates) {
    if (!fate.note.empty()) notes.push_back(fate.note);
  }
  EXPECT_THAT(notes, testing::ElementsAre("1 3 (2 of s32)", "s32[2] strides=2 in hbm0",
                                          "16 bytes in hbm0", "7 8 (2 of u8)"));
}

}  // namespace
}  // namespace memspace
