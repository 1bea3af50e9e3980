// view: where the elements of each kind of view are.
#include "backends/runtime/state.h"

namespace memspace::runtime {
namespace {

struct Viewed {
  Shape shape;
  std::int64_t shift = 0;  // bytes from the source's element zero to the view's
};

// Refuses extents that are negative, or more than 63 bits can count.
void check_extents(const Dims& dims) { check_shape({Type::u8, dims}); }

Viewed view_of(const Shape& source, const op::Select& select) {
  const std::size_t rank = source.rank();
  require(select.start.size() == rank && select.size.size() == rank && select.step.size() == rank,
          "the selection's rank is not the array's");
  const bool empty = is_empty(select.size);
  Dims steps = steps_of(source);
  std::int64_t first = 0;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::int64_t start = select.start[axis], size = select.size[axis];
    require(size >= 0 && select.step[axis] != 0, "a size is negative, or a step is zero");
    if (size == 0) continue;
    const auto exists = [&](std::int64_t index) { return index >= 0 && index < source.dims[axis]; };
    std::int64_t last = 0;
    require(exists(start) && !__builtin_mul_overflow(size - 1, select.step[axis], &last) &&
                !__builtin_add_overflow(last, start, &last) && exists(last),
            "the selection leaves the array");
    if (empty) continue;
    first += start * steps[axis];
    if (size > 1) steps[axis] *= select.step[axis];
  }
  return {strided_shape(source.type, select.size, steps), first * byte_width(source.type)};
}

Viewed view_of(const Shape& source, const op::Transpose& transpose) {
  require(is_permutation(transpose.axes, source.rank()), "the axes are not a permutation");
  const Dims old_steps = steps_of(source);
  Dims dims, steps;
  for (const std::int64_t axis : transpose.axes) {
    dims.push_back(source.dims[axis]);
    steps.push_back(old_steps[axis]);
  }
  return {strided_shape(source.type, dims, steps)};
}

// From the minor end, the source's axes are joined into evenly spaced runs, and each new axis takes
// a factor of the current run.
Viewed view_of(const Shape& source, const op::Reshape& reshape) {
  check_extents(reshape.dims);
  require(element_count(reshape.dims) == element_count(source.dims),
          "the new extents hold another number of elements");
  if (is_empty(reshape.dims)) return {{source.type, reshape.dims}};
  const Dims old_steps = steps_of(source);
  Dims steps(reshape.dims.size(), 0);
  std::size_t old_axis = source.rank();
  std::int64_t run = 1, step = 0;
  for (std::size_t axis = reshape.dims.size(); axis-- > 0;) {
    while (run % reshape.dims[axis] != 0) {
      if (source.dims[--old_axis] == 1) continue;
      if (run == 1) step = old_steps[old_axis];
      require(old_steps[old_axis] == step * run, "no strides give these elements in that order");
      run *= source.dims[old_axis];
    }
    steps[axis] = step;
    run /= reshape.dims[axis];
    if (run > 1) step *= reshape.dims[axis];
  }
  return {strided_shape(source.type, reshape.dims, steps)};
}

Viewed view_of(const Shape& source, const op::Broadcast& broadcast) {
  require(broadcast.dims.size() >= source.rank(), "a broadcast cannot drop an axis");
  check_extents(broadcast.dims);
  const std::size_t added = broadcast.dims.size() - source.rank();
  const Dims old_steps = steps_of(source);
  Dims steps(broadcast.dims.size(), 0);
  for (std::size_t axis = 0; axis < source.rank(); ++axis) {
    if (source.dims[axis] == 1) continue;
    require(source.dims[axis] == broadcast.dims[added + axis], "only an axis of 1 is broadcast");
    steps[added + axis] = old_steps[axis];
  }
  return {strided_shape(source.type, broadcast.dims, steps)};
}

Viewed view_of(const Shape& source, const op::Retype& retype) {
  const std::int64_t old_width = byte_width(source.type), width = byte_width(retype.type);
  if (old_width == width) return {{retype.type, source.dims, source.layout}};
  require(source.rank() > 0, "a scalar cannot change its width");
  const auto rescaled = [&](std::int64_t elements) {
    std::int64_t bytes = 0;
    require(!__builtin_mul_overflow(elements, old_width, &bytes) && bytes % width == 0,
            "the last axis and the strides must be multiples of the new width");
    return bytes / width;
  };
  Dims dims = source.dims;
  dims.back() = rescaled(dims.back());
  if (is_empty(dims)) return {{retype.type, dims}};
  Dims steps = steps_of(source);
  require(source.dims.back() == 1 || steps.back() == 1, "the last axis is not dense");
  for (std::size_t axis = 0; axis + 1 < dims.size(); ++axis) {
    if (dims[axis] > 1) steps[axis] = rescaled(steps[axis]);
  }
  steps.back() = 1;
  check_extents(dims);
  return {strided_shape(retype.type, dims, steps)};
}

Viewed view_of(const Shape& source, const op::Bitcast& bitcast) {
  check_shape(bitcast.shape);
  require(bitcast.shape.layout.strides.empty(), "the shape of a bitcast has no strides");
  require(source.layout.strides.empty(), "an array with gaps or reversed axes has no bitcast");
  require(byte_size(source) == byte_size(bitcast.shape), "a bitcast keeps the size in bytes");
  return {bitcast.shape};
}

void take_part(op::ComplexPart part, Array& view) {
  Shape& shape = view.shape;
  require(is_plain(shape) && (shape.type == Type::c64 || shape.type == Type::c128),
          "only a complex array without tiles has parts");
  const Type type = shape.type == Type::c64 ? Type::f32 : Type::f64;
  const bool imaginary = part == op::ComplexPart::imag;
  view.signs = {imaginary ? view.signs.imaginary : view.signs.real};
  if (is_empty(shape.dims)) {
    shape = {type, shape.dims};
    return;
  }
  Dims steps = steps_of(shape);
  for (std::int64_t& step : steps) step *= 2;
  shape = strided_shape(type, shape.dims, steps);
  if (imaginary) view.origin += byte_width(type);
}

void change_signs(op::Lazy lazy, Array& view) {
  const Type type = view.shape.type;
  const bool has_parts = type == Type::c64 || type == Type::c128, negates = lazy == op::Lazy::neg;
  require(has_parts || (negates && value_bits(type) >= (is_integer(type) ? 8 : 16)),
          "the type has no such conjugate or negation");
  view.signs.real ^= negates;
  view.signs.imaginary ^= has_parts;
}

}  // namespace

void run(State& s, const op::View& op, Outcome& outcome) {
  Array view = s.array(op.source);
  require(!view.is_encoded(), "an encoded host array has no views");
  if (!op.whole) {
    const bool bitcasts = std::holds_alternative<op::Bitcast>(op.how);
    require(is_plain(view.shape) || bitcasts,
            "a tiled or packed array allows no view but a bitcast");
    require(!view.is_lazy() || !(bitcasts || std::holds_alternative<op::Retype>(op.how)),
            "a lazy view's bytes are not those of its values");
    Viewed viewed = std::visit([&](const auto& how) { return view_of(view.shape, how); }, op.how);
    view.shape = s.placed(std::move(viewed.shape), view.space);
    view.origin += viewed.shift;
  }
  if (op.part) take_part(*op.part, view);
  if (op.lazy) change_signs(*op.lazy, view);
  view.readonly |= op.readonly;
  s.deliver(std::move(view), outcome);
}

}  // namespace memspace::runtime
