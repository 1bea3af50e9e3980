// The planner's nests against the model's offsets.
#include "backends/runtime/planner.h"

#include <gtest/gtest.h>

#include "model/offsets.h"
#include "topology/support/dice.h"

namespace memspace::runtime {
namespace {

Shape any_layout(Dice& dice, Type type, const Dims& dims) {
  Shape shape{type, dims};
  Dims& order = shape.layout.minor_to_major;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    order.insert(order.begin() + dice.below(axis + 1), static_cast<std::int64_t>(axis));
  }
  for (int levels = static_cast<int>(dice.below(3)); levels > 0; --levels) {
    Dims& tile = shape.layout.tiles.emplace_back(1 + dice.below(3));
    for (std::int64_t& extent : tile) extent = dice.one_in(6) ? Layout::merged : 1 + dice.below(4);
    if (tile.back() == Layout::merged) tile.back() = 5;
  }
  if (value_bits(type) < 8 && !dice.one_in(3)) shape.layout.element_bits = value_bits(type);
  return shape;
}

// Noise in which every element is a value of the type.
Bytes storage_for(Dice& dice, const Shape& shape) {
  Bytes bytes(byte_size(shape));
  const int bits = element_bits(shape) == 8 ? value_bits(shape.type) : 8;
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(dice.below(1U << bits));
  return bytes;
}

void copy_bit_by_bit(const Box& source, const Box& target, const Dims& size) {
  Dims index(size.size(), 0);
  const auto first_bit = [&](const Box& box) {
    Dims at = index;
    for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] += box.start[axis];
    return element_offset(*box.shape, at) * element_bits(*box.shape);
  };
  do {
    std::int64_t from = first_bit(source), to = first_bit(target);
    for (int bit = 0; bit < element_bits(*target.shape); ++bit, ++from, ++to) {
      const std::byte value = bit < value_bits(source.shape->type)
                                  ? source.origin[from / 8] >> from % 8 & std::byte{1}
                                  : std::byte{0};
      target.origin[to / 8] = (target.origin[to / 8] & ~(std::byte{1} << to % 8)) | value << to % 8;
    }
  } while (next_index(index, size));
}

std::vector<Nest> nests_between(const char* from, const char* to) {
  const Shape source = parse_shape(from), target = parse_shape(to);
  static std::byte memory[1 << 20];
  std::vector<Nest> nests;
  plan_copy({&source, memory}, {&target, memory}, source.dims, nests);
  return nests;
}

TEST(Planner, AWindowBetweenAnyTwoLayoutsMovesItsElementsAndNoOtherBit) {
  constexpr Type types[]{Type::u8, Type::s16, Type::s4, Type::u1, Type::f6e2m3fn, Type::s2};
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    Dice dice{seed};
    const Type type = types[dice.below(std::size(types))];
    Dims size, source_dims, target_dims, source_start, target_start;
    for (int axes = static_cast<int>(dice.below(4)); axes > 0; --axes) {
      size.push_back(1 + dice.below(8));
      source_start.push_back(dice.one_in(2) ? dice.below(4) : 0);
      target_start.push_back(dice.one_in(2) ? dice.below(4) : 0);
      source_dims.push_back(source_start.back() + size.back() + dice.below(2));
      target_dims.push_back(target_start.back() + size.back() + dice.below(2));
    }
    const Shape source = any_layout(dice, type, source_dims);
    const Shape target = any_layout(dice, type, target_dims);
    Bytes from = storage_for(dice, source), actual = storage_for(dice, target), expected = actual;
    copy_bit_by_bit({&source, from.data(), source_start}, {&target, expected.data(), target_start},
                    size);
    std::vector<Nest> nests;
    plan_copy({&source, from.data(), source_start}, {&target, actual.data(), target_start}, size,
              nests);
    for (const Nest& nest : nests) run_on_host(nest);
    ASSERT_TRUE(actual == expected)
        << "seed " << seed << ": " << to_string(source) << " to " << to_string(target);
  }
}

TEST(Planner, EquivalentLayoutsGiveOneDenseCopy) {
  for (const auto& [from, to] :
       {std::pair{"f32[4,1,6]{2,1,0}", "f32[4,1,6]{1,2,0}"},
        {"bf16[16,256]{1,0:T(8,128)(2,1)}", "bf16[16,256]{1,0:T(8,128)(2,1)}"},
        {"s4[3,8]{1,0:E(4)}", "s4[3,8]{1,0:E(4)}"}}) {
    const auto nests = nests_between(from, to);
    ASSERT_EQ(nests.size(), 1) << from;
    EXPECT_TRUE(is_dense_copy(nests[0])) << from;
  }
}

TEST(Planner, ARaggedTiledArrayTakesAFewNestsWhateverItsSize) {
  EXPECT_LE(nests_between("bf16[301,777]", "bf16[301,777]{1,0:T(8,128)(2,1)}").size(), 6);
}

TEST(Planner, LoopsBeyondTheLimitAreUnrolled) {
  const auto nests =
      nests_between("u8[2,2,2,2,2,2,2,2,2,2]", "u8[2,2,2,2,2,2,2,2,2,2]{0,1,2,3,4,5,6,7,8,9}");
  ASSERT_EQ(nests.size(), 4);
  EXPECT_EQ(visit_count(nests[3]), 256);
  EXPECT_EQ(nests[3].target - nests[0].target, 768);
  EXPECT_EQ(nests[3].source - nests[0].source, 3);
}

}  // namespace
}  // namespace memspace::runtime
