// Whether regions share a byte, and whether accesses race, against looking at each one.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <random>
#include <set>

#include "model/reference/order.h"

namespace memspace::reference {
namespace {

std::int64_t from_to(std::int64_t least, std::int64_t most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

Entry any_array() {
  constexpr std::array types{Type::u8, Type::s16, Type::f32, Type::s4, Type::u2};
  Entry array{.shape = {types.at(from_to(0, 4))}};
  Shape& shape = array.shape;
  for (auto rank = from_to(0, 3); rank > 0; --rank) shape.dims.push_back(from_to(1, 9));
  if (value_bits(shape.type) < 8) {
    shape.layout.element_bits = value_bits(shape.type);
  } else if (from_to(0, 1) == 0) {
    while (shape.layout.strides.size() < shape.rank())
      shape.layout.strides.push_back(from_to(-12, 12));
  }
  if (shape.layout.strides.empty()) {
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      Dims& order = shape.layout.minor_to_major;
      order.insert(order.begin() + from_to(0, std::ssize(order)), std::ssize(order));
    }
    for (auto tiles = from_to(0, 2); tiles > 0; --tiles) {
      Dims& tile = shape.layout.tiles.emplace_back();
      for (auto left = from_to(1, 3); left > 0; --left)
        tile.push_back(left > 1 && from_to(0, 3) == 0 ? Layout::merged : from_to(1, 4));
    }
  }
  array.offset = from_to(0, 8) - lowest_offset(shape) * byte_width(shape.type);
  return array;
}

Region any_region(const Entry& array) {
  const Dims& dims = array.shape.dims;
  Window window{Dims(dims.size(), 0), dims};
  if (!dims.empty() && from_to(0, 4) == 0) {
    Picks picks{static_cast<std::size_t>(from_to(0, std::ssize(dims) - 1))};
    for (auto left = window.size[picks.axis] = from_to(1, 3); left > 0; --left)
      picks.indices.push_back({from_to(0, dims[picks.axis] - 1)});
    return {&array, window, std::make_shared<Picks>(picks)};
  }
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    window.start[axis] = from_to(0, dims[axis] - 1);
    window.size[axis] = from_to(1, dims[axis] - window.start[axis]);
  }
  return {&array, window};
}

std::set<std::int64_t> bytes_of(const Region& region) {
  std::set<std::int64_t> bytes;
  region.for_each([&](Position position) {
    for (int i = 0; i < byte_width(region.array->shape.type); ++i) bytes.insert(position.byte + i);
  });
  return bytes;
}

RC_GTEST_PROP(Overlap, IsWhatVisitingEachElementFinds, ()) {
  for (int round = 0; round < 10; ++round) {
    const Entry one = any_array();
    const Entry other = from_to(0, 3) == 0 ? one : any_array();
    const Region a = any_region(one), b = any_region(other);
    const std::set<std::int64_t> bytes = bytes_of(a);
    RC_ASSERT(share_a_byte(a, b) ==
              std::ranges::any_of(bytes_of(b), [&](auto byte) { return bytes.contains(byte); }));
  }
}

TEST(Overlap, IsExactForTrillionsOfElements) {
  constexpr std::int64_t many = 1'000'000'000'000;
  const auto every = [&](std::int64_t stride, std::int64_t offset) {
    return Entry{.shape = {Type::f32, {many}, {.strides = {stride}}}, .offset = 4 * offset};
  };
  const Entry eighths = every(8, 0), twelfths = every(12, 2), meeting = every(12, 4);
  EXPECT_FALSE(share_a_byte({&eighths}, {&twelfths}));
  EXPECT_TRUE(share_a_byte({&eighths}, {&meeting}));

  const Entry packed{.shape = parse_shape("s4[1000000,1000000]{1,0:T(8,128)E(4)}")};
  const auto columns = [&](std::int64_t first, std::int64_t end) {
    return Region{&packed, Window{{0, first}, {1'000'000, end - first}}};
  };
  EXPECT_FALSE(share_a_byte(columns(0, 500'002), columns(500'002, 1'000'000)));
  EXPECT_TRUE(share_a_byte(columns(0, 500'001), columns(500'001, 1'000'000)));
}

// So many accesses are pending that they are found through the index.
RC_GTEST_PROP(Races, AreThoseThatComparingEachPairFinds, ()) {
  constexpr std::uint32_t queues = 3;
  const Entry array{.shape = {Type::u8, {40, 40}}};
  struct Issued {
    Access access;
    std::set<std::uint32_t> before;  // the queues that it is ordered before
  };
  std::vector<Issued> issued;
  Order order;
  for (std::uint32_t queue = 0; queue < queues; ++queue) order.add_queue(Name{queue});
  std::mt19937 dice{*rc::gen::arbitrary<std::uint32_t>()};
  const auto below = [&](std::uint32_t end) { return static_cast<std::uint32_t>(dice() % end); };
  for (StepIndex step = 0; step < 400; ++step) {
    const bool repeats = step > 0 && below(4) == 0;
    const std::uint32_t queue = step / 4 % queues;
    const Access access =
        repeats ? issued.back().access
                : Access{{&array, Window{{below(38), below(38)}, {1 + below(3), 1 + below(3)}}},
                         below(4) == 0 ? Access::Kind::read : Access::Kind::write};
    const auto first = std::ranges::find_if(issued, [&](const Issued& other) {
      return !other.before.contains(queue) &&
             (other.access.kind == Access::Kind::write || access.kind == Access::Kind::write) &&
             share_a_byte(other.access.region, access.region);
    });
    RC_ASSERT(order.race(Name{queue}, {access}, nullptr).value_or(step) == first - issued.begin());
    order.issue(Name{queue}, {access}, step);
    issued.push_back({access, {queue}});
    if (below(100) > 0) continue;
    const std::uint32_t waiter = below(queues + 1);  // or the caller
    order.record(Name{queue}, Name{queues + step});
    waiter < queues ? order.wait(Name{waiter}, Name{queues + step}, step)
                    : order.sync(Name{queues + step}, Reliance::Kind::event, step);
    for (Issued& other : issued) {
      if (other.before.contains(queue))
        waiter < queues ? void(other.before.insert(waiter)) : other.before.insert({0, 1, 2});
    }
  }
}

}  // namespace
}  // namespace memspace::reference
