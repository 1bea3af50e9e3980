// Views of every kind.
#include <algorithm>
#include <numeric>

#include "model/values.h"
#include "proptests/moves/parts.h"

namespace memspace::generating {
namespace {

// A view holds its source's storage, which shows once the source is freed.
constexpr double viewed_source_freed = 1. / 8;
// A tiled or packed source allows only a bitcast, and must refuse the rest.
constexpr double any_view_of_tiles = 1. / 8, empty_broadcast = 1. / 8;
constexpr double twin_type = 0.25, own_type = 0.25, respelled_bitcast = 1. / 3,
                 packed_bitcast = 1. / 6;
constexpr double view_as_partner = 0.6, in_existing_array = 0.7;
constexpr double invalid_step = 0.25, overflowing_view = 0.25;
constexpr double part_view = 0.4, lazy_view = 0.5, readonly_view = 0.3, whole_view = 0.6;
// Otherwise a view of a view would seldom have more than one element.
constexpr double half_an_axis_at_least = 0.75;

// Extents whose product is `count`.
Dims draw_factors(Dice& dice, std::int64_t count) {
  Dims dims(dice.between(count == 1 ? 0 : 1, 3), 1);
  if (count == 0) dims[dice.below(dims.size())] = 0;
  for (std::int64_t factor = 2; count > 1 && factor < 16; ++factor) {
    for (; count % factor == 0; count /= factor) dims[dice.below(dims.size())] *= factor;
  }
  if (count > 1) dims[dice.below(dims.size())] *= count;
  return dims;
}

// Splits an axis, joins two, or adds one of length 1: what strides most often allow.
Dims draw_regrouping(Dice& dice, Dims dims) {
  if (dims.empty()) return {1};
  const auto axis = dims.begin() + dice.below(dims.size());
  if (axis + 1 != dims.end() && dice.coin()) {
    axis[1] *= *axis;
    dims.erase(axis);
    return dims;
  }
  const std::int64_t factor = std::gcd(*axis, dice.any_of<std::int64_t>({1, 2, 3, 4, 35}));
  *axis /= factor;
  dims.insert(axis + dice.below(2), factor);
  return dims;
}

Dims draw_broadcast(Dice& dice, const Profile& profile, Dims dims) {
  if (dims.size() < 5) dims.insert(dims.begin(), dice.any_of({0, 0, 1, 1, 1, 1, 2}), 1);
  for (std::int64_t& extent : dims) {
    const std::int64_t room =
        2 * profile.max_elements / std::max<std::int64_t>(element_count(dims), 1);
    if (extent != 1 || room < 2) continue;
    extent =
        profile.uses(Feature::empty) && dice.chance(empty_broadcast) ? 0 : draw_extent(dice, room);
  }
  return dims;
}

Type draw_whole_type(Dice& dice, const Profile& profile) {
  using enum Type;
  return dice.chance(own_type) ? dice.pick(profile.types)
                               : dice.any_of({u8, u8, s16, s32, f32, u64, c128});
}

Shape draw_bitcast(Dice& dice, const Profile& profile, const Shape& source) {
  if (dice.chance(respelled_bitcast)) {
    Shape shape{source.type, source.dims, respell(dice, profile, source)};
    if (size_fits(shape) && byte_size(shape) == byte_size(source)) return shape;
  }
  const std::int64_t bytes = byte_size(source);
  if (profile.uses(Feature::packed) && dice.chance(packed_bitcast)) {
    return {dice.any_of({Type::s4, Type::u4}), draw_factors(dice, bytes * 2), {.element_bits = 4}};
  }
  Type type = draw_whole_type(dice, profile);
  if (bytes % byte_width(type) != 0) type = Type::u8;
  Shape shape{type, draw_factors(dice, bytes / byte_width(type))};
  if (profile.uses(Feature::permuted)) shape.layout.minor_to_major = draw_order(dice, shape.rank());
  return shape;
}

op::View draw_view(Dice& dice, const Profile& profile, Name source, const Shape& shape) {
  using enum Feature;
  const Feature kind =
      is_plain(shape) || dice.chance(any_view_of_tiles)
          ? dice.any_of({select, select, transpose, transpose, reshape, broadcast, retype, bitcast})
          : bitcast;
  switch (profile.uses(kind) || !is_plain(shape) ? kind : select) {
    case transpose:
      return {source, op::Transpose{draw_permutation(dice, shape.rank())}};
    case reshape:
      if (dice.coin() && shape.rank() < 8) {
        return {source, op::Reshape{draw_regrouping(dice, shape.dims)}};
      }
      return {source, op::Reshape{draw_factors(dice, element_count(shape.dims))}};
    case broadcast:
      return {source, op::Broadcast{draw_broadcast(dice, profile, shape.dims)}};
    case retype:
      return {source, op::Retype{dice.chance(twin_type) ? draw_twin_type(dice, shape.type)
                                                        : draw_whole_type(dice, profile)}};
    case bitcast:
      return {source, op::Bitcast{draw_bitcast(dice, profile, shape)}};
    default:
      const Dims size = draw_window_size(dice, profile, shape.dims);
      return {source, draw_selection(dice, profile, shape.dims, size)};
  }
}

std::optional<op::Lazy> some_laziness(ProgramBuilder& b, Type type, double share) {
  if (is_complex(type) && b.chance(Feature::lazy_conj, share)) return op::Lazy::conj;
  return b.chance(Feature::lazy_neg, share) ? std::optional{op::Lazy::neg} : std::nullopt;
}

void draw_view_options(ProgramBuilder& b, const Entry& source, op::View& view) {
  const Type type = source.shape.type;
  if (is_complex(type) && b.chance(Feature::complex_part, part_view))
    view.part = b.coin() ? op::ComplexPart::real : op::ComplexPart::imag;
  view.lazy = some_laziness(b, view.part ? type_of_part(type) : type, lazy_view);
  view.readonly = b.chance(Feature::readonly, readonly_view);
  view.whole = (view.part || view.lazy || view.readonly) && b.chance(whole_view);
}

// Of any kind but a selection, if the source allows.
Op draw_rearranging_view(ProgramBuilder& b, const Entry& source) {
  op::View view = draw_view(b.dice, b.profile, source.name, source.shape);
  for (int tries = 3; tries > 0 && std::holds_alternative<op::Select>(view.how); --tries)
    view = draw_view(b.dice, b.profile, source.name, source.shape);
  draw_view_options(b, source, view);
  return {view};
}

// Few parts of an array allow another type, so a draw of any view seldom gets one. This takes a run
// of the array's elements, from anywhere, and sees it as a type that it fills.
std::optional<Op> retyped_run(ProgramBuilder& b, const Entry& array) {
  const std::int64_t count = element_count(array.shape.dims);
  const Type type = draw_whole_type(b.dice, b.profile);
  const std::int64_t unit = std::max(byte_width(type) / byte_width(array.shape.type), 1);
  if (count < unit || !is_plain(array.shape)) return std::nullopt;
  const Entry* flat = array.shape.rank() == 1 ? &array : view_of(b, array, op::Reshape{{count}});
  const std::int64_t size = unit * b.dice.between(1, count / unit);
  const Entry* run =
      flat == nullptr
          ? nullptr
          : view_of(b, *flat, op::Select{{b.dice.between(0, count - size)}, {size}, {1}});
  return run == nullptr ? std::nullopt : std::optional{Op{op::View{run->name, op::Retype{type}}}};
}

void add_view(ProgramBuilder& b, const Entry& source) { any_view_of(b, source); }

void invalidate_select(Dice& dice, op::Select& how) {
  if (how.size.empty()) return;
  const std::size_t axis = dice.below(how.size.size());
  const std::int64_t by = dice.any_of({1, 1, 2, 64});
  if (dice.chance(invalid_step)) {
    how.step[axis] = dice.any_of<std::int64_t>({0, INT64_MAX, -(1L << 62)});
  } else if (dice.coin()) {
    how.size[axis] += by;
  } else {
    how.start[axis] += dice.coin() ? by : -by;
  }
}

void invalidate_view(ProgramBuilder& b, Op& op) {
  // A part is not complex, and so has no conjugate.
  if (auto& view = *op.as<op::View>(); view.whole) {
    if (b.coin()) view.part = op::ComplexPart::imag;
    if (b.coin()) view.lazy = op::Lazy::conj;
    return;
  }
  std::visit(Overloaded{[&](op::Select& how) { invalidate_select(b.dice, how); },
                        [&](op::Transpose& how) { enlarge(b.dice, how.axes); },
                        [&](op::Retype& how) { how.type = b.coin() ? Type::u64 : Type::c128; },
                        [&](op::Bitcast& how) {
                          if (how.shape.rank() > 0) ++how.shape.dims.front();
                        },
                        [&](auto& how) {
                          if (b.chance(overflowing_view)) how.dims = overflowing_dims(b.dice);
                          enlarge(b.dice, how.dims);
                        }},
             op.as<op::View>()->how);
}

}  // namespace

const Entry* view_of(ProgramBuilder& b, const Entry& array, const decltype(op::View::how)& how) {
  return b.propose({op::View{array.name, how}});
}

Op selection_of(const Entry& array, const op::Select& select) {
  return {op::View{array.name, select}};
}

Op part_of(ProgramBuilder& b, const Entry& array) {
  const Dims& dims = array.shape.dims;
  Dims size = draw_window_size(b.dice, b.profile, dims);
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (size[axis] > 0 && b.chance(half_an_axis_at_least))
      size[axis] = std::max(size[axis], (dims[axis] + 1) / 2);
  }
  op::View view{array.name, draw_selection(b.dice, b.profile, dims, size)};
  draw_view_options(b, array, view);
  return {view};
}

const Entry* any_view_of(ProgramBuilder& b, const Entry& source) {
  op::View view = draw_view(b.dice, b.profile, source.name, source.shape);
  // A selection stands in for any kind that the case lacks, but a group may have only others.
  for (int tries = b.machine().group() && !b.profile.uses(Feature::select) ? 12 : 0;
       tries > 0 && std::holds_alternative<op::Select>(view.how); --tries) {
    view = draw_view(b.dice, b.profile, source.name, source.shape);
  }
  draw_view_options(b, source, view);
  const Entry* made = b.propose({view});
  if (made != nullptr && b.chance(viewed_source_freed)) add_free(b, source);
  return made;
}

const Entry* lazy_view_of(ProgramBuilder& b, const Entry& array, double share) {
  const auto lazy = b.is_small(array) ? some_laziness(b, array.shape.type, share) : std::nullopt;
  return lazy ? b.propose({op::View{.source = array.name, .whole = true, .lazy = lazy}}) : nullptr;
}

const Entry* some_view(ProgramBuilder& b, Type type, const Dims& dims) {
  if (!b.profile.uses(OpKind::view) || !b.chance(view_as_partner)) return nullptr;
  const Entry* whole = b.recent([&](const Entry& e) {
    return e.is_array() && e.shape.type == type &&
           std::ranges::equal(e.shape.dims, dims, std::greater_equal{}) && is_plain(e.shape);
  });
  if (whole == nullptr || !b.chance(in_existing_array)) {
    // A box in a new array with room to spare: its rows may be aligned while its start is not.
    Dims room = dims;
    for (std::int64_t& extent : room) extent += b.dice.any_of<std::int64_t>({0, 1, extent, extent});
    whole = element_count(room) > b.profile.max_elements ? nullptr : new_array(b, type, room);
  }
  if (whole == nullptr) return nullptr;
  return view_of(b, *whole, draw_selection(b.dice, b.profile, whole->shape.dims, dims));
}

Move move_for(Of<op::View>) {
  using enum Feature;
  return {.weight = 12,
          .add = on_operand<add_view>,
          .invalidate = invalidate_view,
          .group_weight = 25,
          .favoured_by = {lazy_conj, lazy_neg, complex_part, readonly},
          .links = {{.weight = 7, .draw = link_to<part_of>, .needs = select, .shares = true},
                    {.weight = 7, .draw = link_to<draw_rearranging_view>, .shares = true},
                    {.weight = 1, .draw = retyped_run, .needs = retype, .shares = true}}};
}

}  // namespace memspace::generating
