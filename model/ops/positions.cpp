// at=: the elements that a list of indices, or a mask, picks from an array.
#include <algorithm>
#include <map>
#include <set>

#include "model/ops/planner.h"

namespace memspace::reference {

// Each position is looked at whenever the op is planned.
constexpr std::int64_t most_positions = 1 << 20;

static Elements stand_ins(const Entry& at, std::int64_t extent) {
  Elements elements;
  for (std::int64_t i = 0; i < element_count(at.shape.dims); ++i) {
    elements.push_back(
        value_from(at.shape.type,
                   at.shape.type == Type::pred ? 1 : i % std::clamp<std::int64_t>(extent, 1, 128)));
  }
  return elements;
}

static bool pick_by_mask(Planner& p, const Dims& dims, const Elements& mask, Picks& picks) {
  const Dims& extents = p.plan.positions.dims();
  if (!std::equal(extents.begin(), extents.end(), dims.begin() + static_cast<int>(picks.axis)))
    return p.object(invalid(Feature::refuse_shape, "the mask's extents are not the array's"));
  Dims index(extents.size(), 0);
  for (const Element& element : mask) {
    if (*element != Value{}) picks.indices.push_back(index);
    next_index(index, extents);
  }
  return true;
}

static bool pick_by_indices(Planner& p, std::int64_t extent, const Elements& list, Picks& picks) {
  const Type type = p.plan.positions.array->shape.type;
  p.needs(Feature::position_types, type != Type::s32 && type != Type::s64);
  std::set<std::int64_t> seen;
  for (const Element& element : list) {
    const std::int64_t given = integer_in(type, *element);
    p.needs(Feature::negative_positions, given < 0);
    if (given < -extent || given >= extent)
      return p.object(invalid(Feature::refuse_position, "a position is out of range"));
    const std::int64_t index = given < 0 ? given + extent : given;
    p.needs(Feature::repeated_positions, !seen.insert(index).second);
    picks.indices.push_back({index});
  }
  return true;
}

bool Planner::pick(Region& region, std::optional<Name> at, std::size_t axis) {
  if (!at) return true;
  const Entry& array = *region.array;
  const Entry& positions = *(plan.positions = {ledger.find(*at)}).array;
  const Shape& shape = positions.shape;
  const bool masks = shape.type == Type::pred;
  if (!require(positions.is_array(), undefined("an operand is no array")) ||
      !require(!region.window, undefined("at= takes the place of a window")) ||
      !require(shape.rank() == 1 || (masks && shape.rank() > 1),
               undefined("positions have one axis, and a mask one or more")) ||
      !require(plan.positions.count() <= most_positions, undefined("at= has over 2^20 elements"))) {
    return false;
  }
  plan.features |= positions.traits;
  needs(Feature::foreign_positions, positions.space != array.space || positions.role != array.role);
  if (!require(
          masks || (is_integer(shape.type) && value_bits(shape.type) >= 8),
          invalid(Feature::refuse_type, "positions are pred, or integers of 8 bits or more")) ||
      !require(axis + shape.rank() <= array.shape.rank(),
               invalid(Feature::refuse_shape, "the array has no such axis"))) {
    return false;
  }
  Dims size = array.shape.dims;
  const Elements given =
      contents != nullptr ? contents->load(plan.positions) : stand_ins(positions, size[axis]);
  if (!std::ranges::all_of(given, &Element::has_value))
    return object(undefined("no op has given every position a value"));
  Picks picks{axis};
  if (!(masks ? pick_by_mask(*this, size, given, picks)
              : pick_by_indices(*this, size[axis], given, picks))) {
    return false;
  }
  outline_selection(size, shape, axis);
  size[axis] = std::ssize(picks.indices);
  if (!size_fits({array.shape.type, size})) return object(undefined("the selection is too large"));
  needs(Feature::empty, element_count(size) == 0);
  region.window = {Dims(size.size(), 0), size};
  region.picks = std::make_shared<Picks>(std::move(picks));
  return true;
}

bool Planner::repeats_agree() {
  if (!plan.target().picks || !has(plan.features, Feature::repeated_positions) ||
      contents == nullptr) {
    return true;
  }
  if (plan.target().count() > most_positions)
    return object(undefined("it writes over 2^20 elements, and positions repeat"));
  const Elements elements = contents->load(plan.source());
  std::map<std::pair<std::int64_t, int>, Element> written;
  auto next = elements.begin();
  bool agree = true;
  plan.target().for_each([&](Position position) {
    const auto [earlier, is_first] = written.try_emplace({position.byte, position.bit}, *next);
    agree = agree && (is_first || (*next && earlier->second == *next));
    ++next;
  });
  return require(agree, undefined("a repeated position gets different values"));
}

}  // namespace memspace::reference
