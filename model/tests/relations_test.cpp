// The three relations between layouts, against their laws and against visiting every element.
#include "model/layout/relations.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <numeric>
#include <random>
#include <set>

#include "model/layout/notation.h"
#include "model/offsets.h"
#include "model/tests/reading.h"

namespace memspace {
namespace {

using layout::first_difference;
using layout::identical;
using layout::identical_but_for_space;

// Draws small shapes, and others that are one or two changes away.
class SmallShapes {
 public:
  explicit SmallShapes(std::uint64_t seed) : random_{seed} {}

  Shape any() {
    Shape shape{Type::u8};
    const std::int64_t rank = below(12) == 0 ? 0 : 1 + below(4);
    for (std::int64_t axis = 0; axis < rank; ++axis) {
      shape.dims.push_back(below(60) == 0 ? 0 : below(4) == 0 ? 1 : 1 + below(rank < 3 ? 16 : 5));
    }
    // A large alignment evens out the sizes, so that only the offsets can tell shapes apart.
    if (below(2) == 0) shape.layout.tail_alignment = 1 << 20;
    for (std::int64_t steps = below(5); steps > 0; --steps) change(shape);
    return shape;
  }

  Shape near(Shape shape) {
    for (std::int64_t steps = below(4) == 0 ? 2 : 1; steps > 0; --steps) change(shape);
    return shape;
  }

 private:
  std::int64_t below(std::size_t bound) { return static_cast<std::int64_t>(random_() % bound); }

  Dims tile(const Shape& shape) {
    Dims sizes(1 + below(3));
    for (std::int64_t& size : sizes) {
      const std::int64_t extent = shape.rank() == 0 ? 1 : shape.dims[below(shape.rank())];
      size = below(3) == 0 && extent > 0 ? extent : 1 + below(below(2) == 0 ? 2 : 6);
      if (&size != &sizes.back() && below(4) == 0) size = Layout::merged;
    }
    return sizes;
  }

  // The strides that agree with the shape on the first step of each axis.
  void make_strided(Shape& shape) {
    Dims strides(shape.rank(), below(9) - 4);
    for (std::size_t axis = 0; axis < shape.rank() && element_count(shape.dims) > 0; ++axis) {
      Dims step(shape.rank(), 0);
      step[axis] = 1;
      if (shape.dims[axis] > 1 && below(8) != 0) strides[axis] = element_offset(shape, step);
    }
    shape.layout = {.color = shape.layout.color, .strides = strides};
  }

  void change(Shape& shape) {
    Layout& layout = shape.layout;
    layout.strides.clear();
    const std::int64_t choice = below(16);
    if (choice < 6) {
      layout.tiles.insert(layout.tiles.begin() + below(layout.tiles.size() + 1), tile(shape));
    } else if (choice < 9 && !layout.tiles.empty()) {
      layout.tiles.erase(layout.tiles.begin() + below(layout.tiles.size()));
    } else if (choice < 12) {
      layout.minor_to_major.resize(shape.rank());
      std::iota(layout.minor_to_major.begin(), layout.minor_to_major.end(), 0);
      std::shuffle(layout.minor_to_major.begin(), layout.minor_to_major.end(), random_);
    } else if (choice == 12) {
      layout.tail_alignment = 1 + below(4);
    } else if (choice == 13) {
      layout.color = below(2) * 5;
    } else if (choice == 14) {
      layout.element_bits = 4 * static_cast<int>(below(3));
    } else {
      make_strided(shape);
    }
  }

  std::mt19937_64 random_;
};

std::optional<Dims> first_difference_by_visiting(const Shape& a, const Shape& b) {
  if (element_count(a.dims) == 0) return std::nullopt;
  Dims index(a.rank(), 0);
  do {
    if (element_offset(a, index) != element_offset(b, index)) return index;
  } while (next_index(index, a.dims));
  return std::nullopt;
}

std::string with_its_strides(const Shape& shape) {
  return to_string(shape) + " strides [" + layout::comma_separated(shape.layout.strides) + "] ";
}

TEST(Equivalence, AgreesWithVisitingEveryElementOfManyPairs) {
  constexpr int pairs = 100'000;
  SmallShapes shapes{1};
  int only_equivalent = 0, told_apart_by_offsets = 0;
  for (int i = 0; i < pairs; ++i) {
    const Shape a = shapes.any(), b = shapes.near(a);
    const auto difference = first_difference_by_visiting(a, b);
    const bool same_sizes = element_bits(a) == element_bits(b) && byte_size(a) == byte_size(b);
    ASSERT_EQ(equivalent(a, b), same_sizes && !difference)
        << with_its_strides(a) << with_its_strides(b);
    ASSERT_TRUE(first_difference(a, b) == difference) << with_its_strides(a) << with_its_strides(b);
    only_equivalent +=
        same_sizes && !difference && !identical_but_for_space(a, b) && element_count(a.dims) > 1;
    told_apart_by_offsets += same_sizes && difference;
  }
  RecordProperty("only_equivalent", only_equivalent);
  RecordProperty("told_apart_by_offsets", told_apart_by_offsets);
  EXPECT_GE(only_equivalent, pairs / 5);
  EXPECT_GE(told_apart_by_offsets, pairs / 10);
}

TEST(Equivalence, AnswersForShapesTooLargeToVisit) {
  const auto pair = [](const std::string& dims, const char* a, const char* b) {
    return std::pair{parse_shape(dims + a), parse_shape(dims + b)};
  };
  for (const auto& [a, b] : {
           pair("u8[8589934592,128]", "{1,0:T(8,128)}", ""),
           pair("u8[1048576,1048576]", "{1,0:T(8,128)(2,1)}", "{1,0:T(8,128)(2,1)(1,2,1)}"),
           pair("u8[1048577,1048583]", "{1,0:T(*,1000003)L(2199023255552)}",
                "{1,0:L(2199023255552)}"),
           pair("u8[1048577,1048583]", "{1,0:T(*,128)(8,128)L(1024)}", "{1,0:T(*,1024)}"),
       }) {
    EXPECT_TRUE(equivalent(a, b)) << to_string(a);
  }
  // These differ in their last element alone.
  const auto [a, b] =
      pair("u8[1099511627777]", "{0:T(1099511627776)(1099511627777)L(4398046511104)}",
           "{0:L(4398046511104)}");
  EXPECT_FALSE(equivalent(a, b));
  EXPECT_TRUE(first_difference(a, b) == Dims{1099511627776});
}

TEST(Equivalence, IsRefusedAndNotGuessedPastItsLimitOnWork) {
  // Two transpositions of one axis commute, but none of their quotients cancel.
  const auto commute = [](std::int64_t p, std::int64_t q, std::int64_t r) {
    const auto twice = [&](std::int64_t first, std::int64_t second) {
      return Shape{Type::u8,
                   {p * q * r},
                   {.tiles = {{q * first},
                              {second, 1},
                              {Layout::merged, Layout::merged, Layout::merged, q * second},
                              {first, 1}}}};
    };
    return equivalent(twice(p, r), twice(r, p));
  };
  EXPECT_TRUE(commute(10007, 10009, 10037));
  EXPECT_THAT(input_error_of([&] { commute(100003, 100019, 100043); }),
              testing::HasSubstr("too intricate"));
}

TEST(Relations, TellNotationFromSubstance) {
  const Shape plain = parse_shape("f32[4,8]");
  EXPECT_TRUE(identical(plain, {Type::f32, {4, 8}, {.minor_to_major = {1, 0}, .color = 0}}));
  EXPECT_FALSE(identical(plain, parse_shape("f32[4,8]{1,0:S(5)}")));
  for (const char* text : {"s32[4,8]", "f32[4,8]{1,0:E(32)}", "f32[4,8]{1,0:T(2,8)L(16)}"}) {
    EXPECT_FALSE(identical_but_for_space(plain, parse_shape(text))) << text;
    EXPECT_TRUE(equivalent(plain, parse_shape(text))) << text;
  }
  for (const char* text : {"f32[8,4]", "f16[4,8]", "f32[4,8]{0,1}", "f32[4,8]{1,0:L(64)}"}) {
    EXPECT_FALSE(equivalent(plain, parse_shape(text))) << text;
  }
}

RC_GTEST_PROP(Relations, EachIsAnEquivalenceRelationAndImpliesTheNext, (std::uint64_t seed)) {
  SmallShapes shapes{seed};
  for (int i = 0; i < 100; ++i) {
    const Shape a = shapes.any(), b = shapes.near(a), c = shapes.near(b);
    for (const auto related : {identical, identical_but_for_space, equivalent}) {
      RC_ASSERT(related(a, a));
      RC_ASSERT(related(a, b) == related(b, a));
      if (related(a, b)) RC_ASSERT(related(a, c) == related(b, c));
    }
    if (identical(a, b)) RC_ASSERT(identical_but_for_space(a, b));
    if (identical_but_for_space(a, b)) RC_ASSERT(equivalent(a, b));
  }
}

RC_GTEST_PROP(Relations, OnlyIdentitySeesTheMemorySpace, (std::uint64_t seed)) {
  const Shape shape = SmallShapes{seed}.any();
  Shape moved = shape;
  moved.layout.color = shape.layout.color.value_or(0) + 1;
  RC_ASSERT(!identical(shape, moved) && identical_but_for_space(shape, moved));
}

RC_GTEST_PROP(Layouts, GiveEachElementAPlaceOfItsOwnAndSurvivePrinting, (std::uint64_t seed)) {
  const Shape shape = SmallShapes{seed}.any();
  RC_PRE(shape.layout.strides.empty() && element_count(shape.dims) > 0);
  RC_ASSERT(identical(parse_shape(to_string(shape)), shape));
  std::set<std::int64_t> taken;
  Dims index(shape.rank(), 0);
  do {
    const std::int64_t offset = element_offset(shape, index);
    const bool is_new = taken.insert(offset).second;
    RC_ASSERT(is_new && offset >= 0 && (offset + 1) * element_bits(shape) <= 8 * byte_size(shape));
  } while (next_index(index, shape.dims));
}

}  // namespace
}  // namespace memspace
