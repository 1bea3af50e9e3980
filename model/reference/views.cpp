#include "model/reference/views.h"

#include <algorithm>
#include <numeric>

#include "model/offsets.h"
#include "model/reference/traits.h"

namespace memspace::reference {
namespace {

using ViewOrNot = std::variant<Viewed, Objection>;

Objection bad_view(const char* why) { return invalid(Feature::refuse_view, why); }

// No stride matters in an empty array, and its extents may be too large to multiply.
Dims steps_of(const Shape& shape) {
  return element_count(shape.dims) == 0 ? Dims(shape.rank(), 0) : strides_of(shape);
}

Viewed with_steps(Type type, Dims dims, Dims strides, std::int64_t offset = 0) {
  Viewed view{{type, std::move(dims)}};
  if (element_count(view.shape.dims) == 0) return view;
  view.shape.layout.strides = std::move(strides);
  view.offset = offset;
  return view;
}

ViewOrNot view_by(const Shape& source, const op::Select& select) {
  const std::size_t rank = source.rank();
  if (select.start.size() != rank || select.size.size() != rank || select.step.size() != rank) {
    return bad_view("start, size and step need one number for each axis");
  }
  Dims strides = steps_of(source);
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::int64_t extent = source.dims[axis];
    const std::int64_t start = select.start[axis];
    const std::int64_t size = select.size[axis];
    if (select.step[axis] == 0) return bad_view("a step is zero");
    if (size == 0) {
      if (start < 0 || start > extent) return undefined("an empty selection starts out of range");
      continue;
    }
    const __int128 last = start + __int128{size - 1} * select.step[axis];
    if (start < 0 || start >= extent || last < 0 || last >= extent) {
      return bad_view("it selects an element that does not exist");
    }
    offset += start * strides[axis];
    if (size > 1) strides[axis] *= select.step[axis];
  }
  return with_steps(source.type, select.size, strides, offset * byte_width(source.type));
}

ViewOrNot view_by(const Shape& source, const op::Transpose& transpose) {
  Dims axes(source.rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::is_permutation(axes.begin(), axes.end(), transpose.axes.begin(),
                           transpose.axes.end())) {
    return bad_view("the axes are no permutation");
  }
  const Dims steps = steps_of(source);
  Dims dims;
  Dims strides;
  for (const std::int64_t axis : transpose.axes) {
    dims.push_back(source.dims[axis]);
    strides.push_back(steps[axis]);
  }
  return with_steps(source.type, dims, strides);
}

// From the last axis, each new axis takes its elements out of a run of evenly spaced ones.
ViewOrNot view_by(const Shape& source, const op::Reshape& reshape) {
  if (!size_fits({source.type, reshape.dims})) return overflow();
  if (element_count(reshape.dims) != element_count(source.dims)) {
    return bad_view("the number of elements changes");
  }
  Dims strides(reshape.dims.size(), 1);
  if (element_count(source.dims) == 0) return with_steps(source.type, reshape.dims, strides);
  const Dims steps = steps_of(source);
  std::size_t unused_axes = source.rank();
  std::int64_t run_length = 1;
  __int128 run_step = 1;
  for (std::size_t axis = strides.size(); axis-- > 0;) {
    const std::int64_t extent = reshape.dims[axis];
    while (run_length % extent != 0) {
      const std::size_t next = --unused_axes;
      if (source.dims[next] == 1) continue;
      if (run_length == 1) run_step = steps[next];
      if (steps[next] != run_step * run_length) return bad_view("no strides give that shape");
      run_length *= source.dims[next];
    }
    if (extent > 1) strides[axis] = static_cast<std::int64_t>(run_step);
    run_step *= extent;
    run_length /= extent;
  }
  return with_steps(source.type, reshape.dims, strides);
}

ViewOrNot view_by(const Shape& source, const op::Broadcast& broadcast) {
  if (!size_fits({Type::u8, broadcast.dims})) return overflow();
  if (!size_fits({source.type, broadcast.dims})) return undefined("the view is too large to copy");
  if (broadcast.dims.size() < source.rank()) return bad_view("a broadcast cannot drop an axis");
  const std::size_t added = broadcast.dims.size() - source.rank();
  const Dims steps = steps_of(source);
  Dims strides(broadcast.dims.size(), 0);
  for (std::size_t axis = 0; axis < source.rank(); ++axis) {
    if (source.dims[axis] == broadcast.dims[added + axis]) {
      strides[added + axis] = steps[axis];
    } else if (source.dims[axis] != 1) {
      return bad_view("only an axis of length 1 can be broadcast");
    }
  }
  return with_steps(source.type, broadcast.dims, strides);
}

// Whether every bit of every element is a bit of its value, and any pattern is a value.
bool fills_its_bits(const Shape& shape) {
  return shape.type != Type::pred && value_bits(shape.type) == element_bits(shape);
}

Objection loose_bits() {
  return undefined("pred, and a narrow type that is not packed, cannot be bitcast");
}

ViewOrNot view_by(const Shape& source, const op::Retype& retype) {
  if (!fills_its_bits(source) || !fills_its_bits({retype.type})) return loose_bits();
  const int from = byte_width(source.type);
  const int to = byte_width(retype.type);
  Dims dims = source.dims;
  Dims strides = steps_of(source);
  if (from == to) return with_steps(retype.type, dims, strides);
  if (dims.empty()) return bad_view("a scalar cannot change its width");
  if (!size_fits({source.type, {dims.back()}})) return undefined("the last axis is too long");
  if (dims.back() * from % to != 0) return bad_view("the last axis holds no whole elements");
  if (dims.back() > 1 && element_count(dims) > 0 && strides.back() != 1) {
    return bad_view("the last axis is not dense");
  }
  for (std::size_t axis = 0; axis + 1 < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    if (strides[axis] * from % to != 0) return bad_view("a stride is no whole number of elements");
    strides[axis] = strides[axis] * from / to;
  }
  dims.back() = dims.back() * from / to;
  strides.back() = 1;
  return with_steps(retype.type, dims, strides);
}

ViewOrNot view_by(const Shape& source, const op::Bitcast& bitcast) {
  if (!fills_its_bits(source) || !fills_its_bits(bitcast.shape)) return loose_bits();
  if (!size_fits(bitcast.shape)) return overflow();
  if (has(traits_of(source), Feature::strided)) return bad_view("the source is not dense");
  if (byte_size(source) != byte_size(bitcast.shape)) return bad_view("the size in bytes changes");
  return Viewed{bitcast.shape};
}

}  // namespace

ViewOrNot view_of(const Shape& source, const ViewKind& kind) {
  if (!is_plain(source) && !std::holds_alternative<op::Bitcast>(kind)) {
    return bad_view("a tiled or packed buffer takes only a bitcast to a whole shape");
  }
  return std::visit([&](const auto& how) { return view_by(source, how); }, kind);
}

}  // namespace memspace::reference
