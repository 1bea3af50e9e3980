// Level 2 of the vocabulary, against values worked out by hand, on the model and on our runtimes.
#include <gmock/gmock.h>
#include <memspace/error.h>

#include "backends/registry.h"
#include "model/judge/runner.h"
#include "model/text/text.h"
#include "model/values.h"
#include "topology/support/every.h"

namespace memspace {
namespace {

class LevelTwo : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    try {
      backend_ = backend_factory(GetParam())(Topology::load("one-gpu"));
    } catch (const Unavailable& error) {
      GTEST_SKIP() << error.what();
    }
  }

  // Lines end with `;`.
  Verdict verdict_of(std::string text) {
    std::ranges::replace(text, ';', '\n');
    return Runner{*backend_}.run(parse_program(text, "test", backend_->topology()));
  }
  void expect_pass(const std::string& text) {
    const Verdict verdict = verdict_of(text);
    for (const Failure& failure : verdict.failures)
      ADD_FAILURE() << failure.message << ": " << text;
    EXPECT_FALSE(verdict.mistake) << verdict.mistake->why << ": " << text;
  }

 private:
  std::unique_ptr<Backend> backend_;
};

TEST_P(LevelTwo, ConversionsKeepWrapAndRound) {
  struct Case {
    std::string from, given, to, expected;
  };
  for (const auto& [from, given, to, expected] : std::vector<Case>{
           {"s32", "300,-1,127", "u8", "44 255 127"},
           {"s4", "-8,-1,7", "s64", "-8 -1 7"},
           {"f32", "2.75,-2.75,-0.5", "s8", "2 -2 0"},
           {"s32", "2049,2051,65504", "f16", "2048 2052 65504"},
           {"u64", "18446744073709551615,16777217,16777219", "f32", "0x5f800000 16777216 16777220"},
           {"f64", "-inf,-0,0.1", "f32", "-inf 0x80000000 0x3dcccccd"},
           {"f16", "0x0001,0.5,-0", "pred", "true true false"},
           {"f32", "448,0.001953125,-1", "f8e4m3fn", "0x7e 0x01 0xb8"},
           {"pred", "0,2,255", "c64", "0 1 1"},
           {"c128", "1+2i,-3i,4", "c64", "1+2i -3i 4"}}) {
    expect_pass("h = host " + from + "[3] data=" + given +
                "; x = put h hbm0; y = put x hbm0 convert=" + to + "; expect values y " + expected);
  }
}

// The judge compares each value on which libraries must agree.
TEST_P(LevelTwo, EveryTypeConvertsToEveryOther) {
  for (const Type from : every<Type>(type_count)) {
    std::string text =
        "h = host " + std::string{to_string(from)} + "[300] data=noise; x = put h hbm0";
    for (const Type to : every<Type>(type_count))
      text += "; y = put x hbm0 convert=" + std::string{to_string(to)} + "; read y";
    expect_pass(text);
  }
}

TEST_P(LevelTwo, TrueBytesSurvivePacking) {
  expect_pass(
      "h = host pred[3] data=2,0,254; x = put h hbm0; y = put x hbm0 layout={0:E(1)};"
      "expect values y true false true");
}

TEST_P(LevelTwo, EncodedHostArraysAreWrittenAndRead) {
  expect_pass(
      "h = host c64[2,2] big_endian=yes byte_strides=-19,9 data=1+2i,3,4,5i; fill h 7 size=1,1 "
      "start=1,0;"
      "x = put h hbm0 mode=may-alias; expect values x 1+2i 3 7 5i");
}

TEST_P(LevelTwo, PositionsAndMasksPickElements) {
  const std::string start =
      "h = host s32[2,3] data=iota; x = put h hbm0; i = host s8[2] data=-1,0;"
      "m = host pred[2,3] data=0,1,1,1,0,0;";
  expect_pass(start + "y = slice x at=i axis=1; expect values y 2 0 5 3");
  expect_pass(start + "y = slice x at=m layout={0}; expect values y 1 2 3");
  expect_pass(start + "fill x 9 at=m; expect values x 0 9 9 9 4 5");
  expect_pass(start + "copy x x at=i; expect values x 3 4 5 0 1 2");
  expect_pass(start +
              "q = queue gpu0; j = put i hbm0; busy q 1ms; fill j 1 queue=q;"
              "y = slice x at=j queue=q; sync; expect values y 3 4 5 3 4 5");
}

TEST_P(LevelTwo, ADeclaredOrderFollowsWhatReadsPositions) {
  expect_pass(
      "h = host s32[1] data=0; i = put h hbm0; x = put h hbm0; z = put h managed; q = queue gpu0; "
      "r = queue gpu0;"
      "busy q 1ms; fill x 7 at=i queue=q; copy z i queue=r; sync r; expect values x 7");
}

TEST_P(LevelTwo, LazyViewsAreReadWrittenAndExportedAsTheirValues) {
  const std::string start = "h = host c64[2] data=1+2i,3-4i; x = put h hbm0; c = view x lazy=conj;";
  expect_pass(start + "n = view c lazy=neg; expect values n -1+2i -3-4i");
  expect_pass(start +
              "i = view c part=imag; expect values i -2 4; fill i 5; expect values x 1-5i 3-5i");
  expect_pass(
      start +
      "d = export c; y = import d mode=alias; expect values y 1-2i 3+4i; expect distinct x y");
}

TEST_P(LevelTwo, AMoveOrAResizeLeavesOtherHoldersTheirValues) {
  const std::string start = "h = host s32[2,2] data=1,2,3,4; x = put h hbm0; d = export x;";
  expect_pass(start +
              "move x pinned; expect space x pinned; expect values x 1 2 3 4; fill x 9;"
              "y = import d; expect values y 1 2 3 4");
  expect_pass(
      start +
      "resize x size=3; expect values x 1 2 3; expect usage hbm0 28; free d; expect usage hbm0 12");
}

TEST_P(LevelTwo, AnInvalidRequestIsRefusedAndChangesNothing) {
  for (const std::string request :
       {"i = host s32[2] data=0,4; fill x 9 at=i", "i = host s32[2] data=0,-5; y = slice x at=i",
        "i = host f32[1] data=0; fill x 9 at=i", "i = host s32[1] data=0; fill x 9 at=i axis=1",
        "m = host pred[3] data=1,1,1; fill x 9 at=m", "i = host s32[1] data=0; copy h x at=i",
        "y = put x hbm0 convert=f32 mode=alias", "y = put x hbm0 convert=f8e8m0fnu",
        "v = view x lazy=conj", "v = view x part=imag",
        "n = view x lazy=neg; v = view n bitcast=u8", "r = view x readonly=yes; resize r size=2",
        "v = view x size=2 step=2; resize v size=3", "resize x size=4294967296,4294967296",
        "move x pinned fail=1", "b = host s32[4] big_endian=yes; d = export b"}) {
    expect_pass("h = host s32[4] data=1,2,3,4; x = put h hbm0;" + request +
                "; expect refused; expect values x 1 2 3 4; expect usage hbm0 16");
  }
}

TEST_P(LevelTwo, WhatHasNoOneRightAnswerIsTheProgramsMistake) {
  for (const std::string request :
       {"i = host s32[4] data=0,0,1,2; copy h x at=i", "i = host s32[1]; fill x 9 at=i",
        "fill x 9 axis=1", "compiled; read x; end", "move h hbm0", "b = host s32[2] byte_strides=3",
        "i = host s32[1] data=0; q = queue gpu0; fill i 4 queue=q; fill x 9 at=i",
        "e = host s32[0] readonly=yes; y = put e ram mode=may-alias; fill y 1",
        "r = view x readonly=yes; fill r 9 size=0",
        "r = view x readonly=yes; v = view r start=1 size=1; copy v r to=1 size=1",
        "r = view x readonly=yes; m = host pred[4] data=0,0,0,0; fill r 9 at=m",
        "q = queue gpu0; y = put x hbm0 queue=q; resize x size=2"}) {
    EXPECT_TRUE(verdict_of("h = host s32[4] data=1,2,3,4; x = put h hbm0;" + request).mistake)
        << request;
  }
}

INSTANTIATE_TEST_SUITE_P(On, LevelTwo, testing::Values("model", "cpu", "cuda-sim"));

TEST(Conversion, GivesNothingWhereLibrariesDiffer) {
  const auto settled = [](Type from, const char* value, Type to) {
    return converted(parse_value(from, value), from, to, {true, true}).has_value();
  };
  EXPECT_TRUE(settled(Type::f32, "255.5", Type::u8));
  EXPECT_FALSE(settled(Type::f32, "256", Type::u8));
  EXPECT_FALSE(settled(Type::f32, "nan", Type::f64));
  EXPECT_FALSE(settled(Type::f32, "1e-40", Type::f64));
  EXPECT_FALSE(settled(Type::f32, "1e6", Type::f16));
  EXPECT_FALSE(settled(Type::c64, "1+1i", Type::f32));
  // Just above a tie of f16, and exactly on it as an f32.
  EXPECT_FALSE(settled(Type::f64, "2049.00000001", Type::f16));
}

}  // namespace
}  // namespace memspace
