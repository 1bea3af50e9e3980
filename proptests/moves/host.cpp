// Host arrays, with any strides and alignment.
#include "proptests/moves/parts.h"

namespace memspace::generating {

constexpr double offset_host = 0.35, overflowing_host = 1. / 3;
constexpr double convertible_data = 0.6, with_true_bytes = 0.6, encoded_host = 0.4,
                 readonly_host = 0.3, reversed_bytes = 0.2;

// As in an array of records, or of rows that each have a header.
static Dims draw_byte_strides(ProgramBuilder& b, const Shape& shape) {
  Dims strides(shape.rank());
  std::int64_t step = byte_width(shape.type);
  for (const std::int64_t axis : draw_permutation(b.dice, shape.rank())) {
    step += b.dice.any_of({0, 0, 1, 1, 2, 3, 5});
    strides[axis] = b.chance(Feature::negative_strides, reversed_bytes) ? -step : step;
    step *= std::max<std::int64_t>(shape.dims[axis], 1);
  }
  return strides;
}

static void draw_contents_and_encoding(ProgramBuilder& b, op::Host& host) {
  const Type type = host.shape.type;
  const std::int64_t count = element_count(host.shape.dims);
  if (b.chance(Feature::convert, convertible_data)) host.data = draw_numbers(b.dice, type, count);
  if (type == Type::pred && b.chance(Feature::true_bytes, with_true_bytes))
    host.data = draw_true_bytes(b.dice, count);
  host.readonly = b.chance(Feature::readonly, readonly_host);
  host.big_endian = byte_width(type) > 1 && b.chance(Feature::big_endian, encoded_host);
  if (b.chance(Feature::byte_strides, encoded_host)) {
    host.shape.layout = {};
    host.byte_strides = draw_byte_strides(b, host.shape);
  }
}

const Entry* exact_host_array(ProgramBuilder& b, const Shape& shape, const Data& data) {
  return b.propose({op::Host{shape, b.topology().host_space(), data}});
}

const Entry* new_host_array(ProgramBuilder& b, Type type, const Dims& dims) {
  op::Host host{{type, dims, draw_host_layout(b.dice, b.profile, dims)},
                b.topology().host_space(),
                draw_data(b.dice, type, element_count(dims))};
  const SpaceId other = b.dice.pick(b.profile.spaces);
  if (b.profile.uses(Feature::other_host) && is_host(b.topology().space(other).kind)) {
    host.space = other;
  }
  if (b.chance(offset_host)) {
    const unsigned unit = b.profile.uses(Feature::misaligned) ? 1 : byte_width(type);
    host.misalign = unit * b.dice.any_of({1U, 1U, 2U, 3U, 4U, 8U, 16U, 32U, 64U, 128U, 255U}) % 256;
  }
  draw_contents_and_encoding(b, host);
  const Entry* made = b.propose({host});
  return made != nullptr ? made : exact_host_array(b, {type, dims}, host.data);
}

static void add_host(ProgramBuilder& b) {
  const Dims& dims = b.dice.pick(b.profile.shapes);
  new_host_array(b, b.dice.pick(b.profile.types), dims);
}

static void invalidate_host(ProgramBuilder& b, Op& op) {
  auto& host = *op.as<op::Host>();
  if (b.chance(overflowing_host)) host = {{host.shape.type, overflowing_dims(b.dice)}, host.space};
}

Move move_for(Of<op::Host>) {
  return {.weight = 4,
          .add = add_host,
          .invalidate = invalidate_host,
          .allocates = true,
          .exchange_weight = 20};
}

}  // namespace memspace::generating
