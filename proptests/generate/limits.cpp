#include "proptests/generate/limits.h"

#include <algorithm>

#include "model/reference/traits.h"
#include "topology/support/every.h"

namespace memspace::generating {
namespace {

// Of the cases that explore. Half of these go beyond a limit by one, where its check may be off.
constexpr double overstepping_case = 1. / 8;
// The other cases keep to the limits of one op, so that a narrow op does not hold back the rest.
constexpr double fits_every_op = 0.5;

using Bounds = std::array<std::uint64_t, limit_count>;

Bounds draw_bounds(Dice& dice, const Capabilities& capabilities, const Profile& profile) {
  std::vector<OpKind> ops = every<OpKind>(op_kind_count);
  std::erase_if(ops, [&](OpKind op) { return !profile.uses(op); });
  if (!dice.chance(fits_every_op)) ops = {dice.pick(ops)};
  Bounds bounds;
  bounds.fill(INT64_MAX);
  for (const Limit limit : every<Limit>(limit_count)) {
    std::uint64_t& bound = bounds[index_of(limit)];
    // Every case has to make arrays, from the host if in no other way.
    bound = std::min(bound, capabilities.limit(OpKind::host, limit).value_or(bound));
    for (const OpKind op : ops) {
      bound = std::min(bound, capabilities.limit(op, limit).value_or(bound));
    }
  }
  return bounds;
}

// It takes off no more than it must, so that many arrays end up right at a limit.
void cut_down(Shape& shape, const Bounds& bounds) {
  const auto bound = [&](Limit limit) { return bounds[index_of(limit)]; };
  Dims& dims = shape.dims;
  while (dims.size() > bound(Limit::rank)) {
    if (dims.size() > 1) dims[dims.size() - 2] *= dims.back();
    dims.pop_back();
  }
  for (std::int64_t& extent : dims) extent = std::min<std::uint64_t>(extent, bound(Limit::extent));
  for (const Limit limit : {Limit::stride, Limit::elements, Limit::bytes}) {
    // The first axis adds nothing to a row-major array's strides.
    const std::size_t first = limit == Limit::stride ? 1 : 0;
    while (dims.size() > first && reference::measure(shape, limit) > bound(limit)) {
      std::int64_t& longest = *std::max_element(dims.begin() + first, dims.end());
      if (longest <= 1) break;
      const std::uint64_t fitting = bound(limit) / (reference::measure(shape, limit) / longest);
      longest = std::clamp<std::int64_t>(static_cast<std::int64_t>(fitting), (longest + 1) / 2,
                                         longest - 1);
    }
  }
}

}  // namespace

void keep_to_limits(Dice& dice, const Capabilities& capabilities, Profile& profile) {
  if (!capabilities.has_limits()) return;
  profile.oversteps = profile.explores && dice.chance(overstepping_case);
  if (profile.oversteps && dice.coin()) return;
  Bounds bounds = draw_bounds(dice, capabilities, profile);
  const Type widest = std::ranges::max(profile.types, {}, byte_width);
  if (profile.oversteps) {
    for (std::uint64_t& bound : bounds) ++bound;
    bounds[index_of(Limit::bytes)] += byte_width(widest) - 1;
  }
  for (Dims& dims : profile.shapes) {
    Shape shape{widest, dims};
    cut_down(shape, bounds);
    dims = shape.dims;
  }
  const std::uint64_t room = std::min(bounds[index_of(Limit::elements)],
                                      bounds[index_of(Limit::bytes)] / byte_width(widest));
  profile.max_elements = static_cast<std::int64_t>(
      std::clamp<std::uint64_t>(room, 1, static_cast<std::uint64_t>(profile.max_elements)));
}

}  // namespace memspace::generating
