// slice, update and compute, which make a new buffer from other arrays.
#include "backends/runtime/selection.h"
#include "backends/runtime/shards.h"
#include "backends/runtime/state.h"

namespace memspace::runtime {

// The result of a slice or an update.
static Shape window_shape(const State& s, const Shape& source, const Dims& dims,
                          const std::optional<Layout>& layout, bool relayout, SpaceId space) {
  if (layout) {
    Shape shape = s.asked_shape(source.type, dims, *layout, space);
    require(relayout || same_order_and_size(source, shape), layouts_differ);
    return shape;
  }
  if (relayout) return s.chosen_shape(source.type, dims, source);
  Shape shape = dense_shape(source.type, dims, order_of(source));
  shape.layout.element_bits = source.layout.element_bits;
  return shape;
}

void run(State& s, const op::Slice& op, Outcome& outcome) {
  if (s.is_sharded({op.source})) return slice_sharded(s, op, outcome);
  const Array& source = s.array(op.source);
  std::optional<Array> gathered;
  if (op.at) gathered = Selection{s.job, source, s.array(*op.at), op.axis}.gather();
  const Dims& size = gathered ? gathered->shape.dims : op.window.size;
  const Part part = gathered
                        ? Part{*gathered}
                        : Part{source, clamped_start(source.shape.dims, op.window.start, size)};
  const SpaceId space = op.place ? s.space_at(*op.place) : source.space;
  Array result = s.job.new_buffer(
      window_shape(s, part.array.shape, size, op.layout, op.relayout, space), space);
  s.job.touch(source, false);
  s.job.copy(part, {result}, size);
  s.deliver(std::move(result), outcome);
}

void run(State& s, const op::Update& op, Outcome& outcome) {
  if (s.is_sharded({op.base, op.patch})) return update_sharded(s, op, outcome);
  const Array &base = s.array(op.base), &patch = s.array(op.patch);
  require(!op.donate || !base.host, "a host array cannot be donated");
  require(base.shape.type == patch.shape.type, "the types differ");
  Dims start = clamped_start(base.shape.dims, op.start, patch.shape.dims);
  require(op.relayout || same_order_and_size(base.shape, patch.shape), layouts_differ);
  const SpaceId space = op.place ? s.space_at(*op.place) : base.space;
  Shape shape = window_shape(s, base.shape, base.shape.dims, op.layout, op.relayout, space);
  const Shape& kept = !op.layout && is_plain(base.shape) ? base.shape : shape;
  const bool in_place = op.donate && size_fits(kept) && s.can_take_over(base, kept, space);
  Array result = in_place ? sharing(base, kept, space) : s.job.new_buffer(std::move(shape), space);
  s.job.touch(base, false);
  s.job.touch(patch, false);
  if (!in_place) s.job.clone(base, result);
  s.job.copy({patch}, {result, std::move(start)}, patch.shape.dims);
  s.deliver(std::move(result), outcome);
  if (op.donate) s.names.erase(op.base);
}

void check_computation(Type type, std::optional<Type> widen) {
  require(is_integer(type) || (!widen && (type == Type::f32 || type == Type::f64)),
          "compute takes an integer, or f32 or f64 without widening");
  require(!widen || (is_integer(*widen) && value_bits(*widen) > value_bits(type)),
          "compute widens only to a wider integer");
}

void run(State& s, const op::Compute& op, Outcome& outcome) {
  if (s.is_sharded({op.source})) return compute_sharded(s, op, outcome);
  const Array& source = s.array(op.source);
  const SpaceId space = s.space_at(op.device);
  require(s.topology.addresses(op.device, source.space),
          "the device does not address the source's space");
  const Type type = source.shape.type;
  check_computation(type, op.widen);
  Array result = s.job.new_buffer(
      s.chosen_shape(op.widen.value_or(type), source.shape.dims, source.shape), space);
  s.job.touch(source, false);
  s.job.compute(source, result, op.device);
  s.deliver(std::move(result), outcome);
}

}  // namespace memspace::runtime
