// The fast copies against the plain loops, at sizes that campaigns seldom reach.
#include "backends/cpu/copy/copier.h"

#include <gtest/gtest.h>

#include <cstring>
#include <filesystem>

#include "backends/cpu/copy/kernels.h"
#include "backends/runtime/method.h"
#include "backends/runtime/planner.h"
#include "model/offsets.h"
#include "topology/support/dice.h"

namespace memspace::cpu {
namespace {

using Kind = runtime::Method::Kind;

// Noise, with an array somewhere inside.
class Surroundings {
 public:
  Surroundings(const Shape& shape, std::int64_t skew, std::uint64_t seed)
      : words_(byte_size(shape) / 8 + 64), skew_{skew} {
    Dice dice{seed};
    for (std::uint64_t *word = words_.data(), *end = word + words_.size(); word != end; ++word) {
      *word = dice.next();
    }
  }
  std::byte* array() { return start() + 192 - offset_in_line(start()) + skew_; }
  bool same_as(Surroundings& other) {
    return std::memcmp(array() - 128, other.array() - 128, 8 * words_.size() - 256) == 0;
  }
  void become(Surroundings& other) {
    std::memcpy(array() - 128, other.array() - 128, 8 * words_.size() - 256);
  }

 private:
  std::byte* start() { return reinterpret_cast<std::byte*>(words_.data()); }

  std::vector<std::uint64_t> words_;
  std::int64_t skew_;
};

std::vector<Nest> nests_of(const Shape& source, std::byte* from, const Shape& target, std::byte* to,
                           const Dims& size) {
  std::vector<Nest> nests;
  runtime::plan_copy({&source, from}, {&target, to}, size, nests);
  return nests;
}

testing::AssertionResult agrees(Copier& copier, const Shape& source, const Shape& target,
                                const Dims& size, std::int64_t source_skew, std::int64_t skew) {
  Surroundings from{source, source_skew, 1}, expected{target, skew, 2}, actual{target, skew, 2};
  actual.become(expected);
  for (const Nest& nest : nests_of(source, from.array(), target, expected.array(), size)) {
    run_on_host(nest);
  }
  for (const Nest& nest : nests_of(source, from.array(), target, actual.array(), size)) {
    copier.run(nest);
  }
  if (actual.same_as(expected)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << to_string(source) << " to " << to_string(target);
}

Shape around(Dice& dice, Type type, const Dims& size) {
  Shape shape{type, size};
  Dims& order = shape.layout.minor_to_major;
  const bool permuted = dice.one_in(2);
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    order.insert(order.begin() + (permuted ? dice.below(axis + 1) : 0), std::int64_t(axis));
    if (dice.one_in(8)) shape.dims[axis] += dice.one_in(2) ? 1 : 16;
  }
  if (size.size() == 2 && dice.one_in(8)) shape.layout.tiles = {{8, 32}, {2 + dice.below(3), 1}};
  return shape;
}

TEST(Copier, MovesAWindowAndNoOtherByteUnderAnyTuning) {
  constexpr Type types[]{Type::u8, Type::u16, Type::f32, Type::u64, Type::c128};
  Copier copier;
  for (std::uint64_t seed = 1; seed <= 3000; ++seed) {
    Dice dice{seed};
    const Type type = types[dice.below(std::size(types))];
    const bool round = dice.one_in(2);
    Dims size;
    for (std::int64_t room = 1 << 15, axes = 2 + dice.below(3); axes > 0 && room > 0; --axes) {
      const std::int64_t most =
          std::min<std::int64_t>(room, dice.one_in(4) ? 5 : 2 << dice.below(11));
      const std::int64_t extent = 1 + dice.below(most);
      size.push_back(round && extent > 4 ? (extent + 15) / 16 * 16 : extent);
      room /= size.back();
    }
    const Shape source = around(dice, type, size), target = around(dice, type, size);
    const auto skew = [&] { return round ? 0 : dice.below(line_bytes); };
    const std::int64_t source_skew = skew();
    copier.tuning = Tuning::of(seed);
    ASSERT_TRUE(agrees(copier, source, target, size, source_skew, skew())) << "seed " << seed;
  }
}

TEST(Copier, MovesLargeArraysAtTheOrdinaryThresholds) {
  Copier copier;
  for (const auto& [array, layout, skew] : {std::tuple{"f32[1456,1456]", "{0,1}", 0},
                                            {"u8[2903,2897]", "{0,1}", 5},
                                            {"u8[67,71,2047]", "{2,0,1}", 1},
                                            {"u8[32,3,299,299]", "{1,3,2,0}", 0},
                                            {"bf16[2051,2177]", "{1,0:T(8,128)(2,1)}", 0}}) {
    const Shape plain = parse_shape(array), turned = parse_shape(std::string{array} + layout);
    for (copier.tuning.kernels = 0; copier.tuning.kernels < available_kernels().size();
         ++copier.tuning.kernels) {
      EXPECT_TRUE(agrees(copier, plain, turned, plain.dims, 0, skew));
      EXPECT_TRUE(agrees(copier, turned, plain, plain.dims, skew, 0));
    }
  }
}

TEST(Copier, StartsThreadsOnlyForALargeCopy) {
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
  };
  Copier copier;
  copier.tuning.threads = 3;
  std::vector<std::byte> from(copier.tuning.parts_from), to(from.size());
  const auto before = threads();
  copier.copy(to.data(), from.data(), from.size() - 1);
  EXPECT_EQ(threads(), before);
  copier.copy(to.data(), from.data(), from.size());
  EXPECT_GE(threads(), before + 2);  // a sanitizer may add its own
}

TEST(Method, SuitsTheLayouts) {
  for (const auto& [array, layout, kind, width] :
       {std::tuple{"f32[64,64]", "{1,0}", Kind::runs, 16384},
        {"f32[8,8,512]", "{2,0,1}", Kind::runs, 2048},
        {"f32[8,8,511]", "{2,0,1}", Kind::transpose, 2044},
        {"f32[64,64]", "{0,1}", Kind::transpose, 4},
        {"u8[3,64]", "{0,1}", Kind::interleave, 1},
        {"u8[64,3]", "{0,1}", Kind::deinterleave, 1},
        {"u8[5,64]", "{0,1}", Kind::transpose, 1},
        {"bf16[16,256]", "{1,0:T(8,128)(2,1)}", Kind::interleave, 2},
        {"s4[8,8]", "{0,1:E(4)}", Kind::elements, 0}}) {
    const Shape source = parse_shape(array), target = parse_shape(std::string{array} + layout);
    std::byte origin{};
    const auto nests = nests_of(source, &origin, target, &origin, source.dims);
    const runtime::Method method = runtime::choose_method(nests.at(0), 2048);
    EXPECT_EQ(method.kind, kind) << array << layout;
    EXPECT_EQ(method.width, width) << array << layout;
  }
}

}  // namespace
}  // namespace memspace::cpu
