// Operands for the next op: arrays that the program already has, or new ones made to measure.
#include "proptests/moves/parts.h"

namespace memspace::generating {

constexpr double place_by_device = 0.2, respelled_layout = 0.35, new_on_host = 0.3;
// Old arrays have a history, so a new one is rare. Huge ones take windows only, so some ops shun
// them.
constexpr double new_operand = 1. / 12, small_operand = 0.25;
constexpr double existing_partner = 0.6, own_partner = 0.1, lazy_partner = 0.25;
constexpr double converting = 0.5, chained_in_a_group = 0.9;

Place some_place(ProgramBuilder& b) {
  if (b.chance(place_by_device)) return b.dice.pick(b.profile.devices);
  return b.dice.pick(b.profile.spaces);
}

Layout layout_for(ProgramBuilder& b, Type type, const Dims& dims, const Place& place) {
  const Space& space = b.topology().space(space_of(place, b.topology()));
  return draw_layout(b.dice, b.profile, type, dims, space.color);
}

std::optional<Layout> some_layout(ProgramBuilder& b, const Shape& source, const Dims& dims,
                                  const Place& place) {
  if (!b.profile.uses(Feature::layout) || b.coin()) return std::nullopt;
  if (b.chance(respelled_layout)) return respell(b.dice, b.profile, source);
  return layout_for(b, source.type, dims, place);
}

const Entry* new_array(ProgramBuilder& b, Type type, const Dims& dims) {
  return b.chance(new_on_host) ? new_host_array(b, type, dims) : new_buffer(b, type, dims);
}

const Entry* last_buffer(const ProgramBuilder& b) {
  const Entry* last = nullptr;
  for (const Entry* entry : b.machine().ledger().live()) {
    if (entry->role == Role::buffer && b.is_small(*entry)) last = entry;
  }
  return last;
}

const Entry* some_operand(ProgramBuilder& b, Operand wanted) {
  // The ops of a function mostly build on each other.
  if (b.machine().group() && b.chance(chained_in_a_group)) {
    const auto fits = [&](const Entry& e) { return e.role == Role::buffer && b.is_small(e); };
    if (const Entry* found = b.coin() ? last_buffer(b) : b.recent(fits)) return found;
  }
  const bool buffer = wanted != Operand::any && b.coin() && !b.profile.uses(Feature::huge);
  if (!buffer && wanted != Operand::small && !b.chance(small_operand)) {
    if (const Entry* found = b.recent(&Entry::is_array)) return found;
  }
  const Entry* found = b.recent(
      [&](const Entry& e) { return (!buffer || e.role == Role::buffer) && b.is_small(e); });
  if (found != nullptr && (buffer || !b.chance(new_operand))) return found;
  const Dims& dims = b.dice.pick(b.profile.shapes);
  const Type type = b.dice.pick(b.profile.types);
  return buffer ? new_buffer(b, type, dims) : new_array(b, type, dims);
}

std::optional<Type> some_conversion(ProgramBuilder& b) {
  if (!b.chance(Feature::convert, converting)) return std::nullopt;
  return b.dice.pick(b.profile.conversions);
}

const Entry* partner(ProgramBuilder& b, const Entry& like, const Dims& dims,
                     std::optional<Type> other_type) {
  const Type type = other_type.value_or(like.shape.type);
  const Entry* found = nullptr;
  if (b.chance(existing_partner)) {
    found = b.recent([&, itself = b.chance(own_partner)](const Entry& e) {
      return e.is_array() && e.shape.type == type && e.shape.dims == dims &&
             (itself || &e != &like);
    });
  }
  if (found == nullptr) found = some_view(b, type, dims);
  if (found == nullptr) found = new_array(b, type, dims);
  const Entry* lazy = found != nullptr ? lazy_view_of(b, *found, lazy_partner) : nullptr;
  return lazy != nullptr ? lazy : found;
}

}  // namespace memspace::generating
