// slice, update and compute, which make a new buffer from other arrays.
#include "backends/runtime/making.h"
#include "backends/runtime/selection.h"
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

static Place place_of(State& s, const std::optional<Place>& asked, Name source) {
  if (asked || s.sharding != nullptr) return asked.value_or(Place{});
  return s.array(source).space;
}

static Dims moved(Dims start, const Dims& by, int sign) {
  for (std::size_t axis = 0; axis < start.size(); ++axis) start[axis] += sign * by[axis];
  return start;
}

static void slice_sharded(State& s, const op::Slice& op, Outcome& outcome) {
  require(!op.at && op.relayout, "a sharded slice has a window, and may change the layout");
  const Sharded source = operand(s, op.source);
  const Dims start = clamped_start(source.dims, op.window.start, op.window.size);
  Making result{s, outline_pieces(s, source.type, op.window.size, place_of(s, op.place, op.source)),
                op.layout};
  for (const Sharded::Piece* piece : result.allocate())
    bring(s, source, moved(piece->start, start, 1), piece->array);
  result.finish(outcome);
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

static void update_sharded(State& s, const op::Update& op, Outcome& outcome) {
  require(op.relayout, "a sharded update may change the layout");
  const Shape shape = shape_of(s, op.base);
  const Sharded patch = operand(s, op.patch);
  require(shape.type == patch.type, "the types differ");
  const Dims start = clamped_start(shape.dims, op.start, patch.dims);
  Making result{s, outline_pieces(s, shape.type, shape.dims, place_of(s, op.place, op.base)),
                op.layout};
  std::vector<Sharded::Piece*> patched;
  if (op.donate) {
    check_donor(s, op.base);
    patched = result.take_over(op.base);
  }
  // All of the base is read before any of it is patched in place.
  const Sharded base = operand(s, op.base);
  for (Sharded::Piece* piece : result.allocate()) {
    bring(s, base, piece->start, piece->array);
    patched.push_back(piece);
  }
  for (const Sharded::Piece* piece : patched)
    bring(s, patch, moved(piece->start, start, -1), piece->array);
  result.finish(outcome);
  if (op.donate) s.names.erase(op.base);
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

static void check_computation(Type type, std::optional<Type> widen) {
  require(is_integer(type) || (!widen && (type == Type::f32 || type == Type::f64)),
          "compute takes an integer, or f32 or f64 without widening");
  require(!widen || (is_integer(*widen) && value_bits(*widen) > value_bits(type)),
          "compute widens only to a wider integer");
}

static void compute_sharded(State& s, const op::Compute& op, Outcome& outcome) {
  const Sharded source = operand(s, op.source);
  check_computation(source.type, op.widen);
  require(s.sharding == nullptr || s.sharding->kind == SpaceKind::device,
          "compute leaves its shards in the kind of space `device`");
  Making result{s, outline_pieces(s, op.widen.value_or(source.type), source.dims, op.device), {}};
  for (const Sharded::Piece& piece : source.pieces) {
    require(s.sharding != nullptr || s.topology.addresses(op.device, piece.array.space),
            "the device does not address the source's space");
  }
  for (const Sharded::Piece* piece : result.allocate()) {
    const Array& target = piece->array;
    const auto tile = std::ranges::find_if(
        source.pieces, [&](const Sharded::Piece& old) { return is_same_tile(old, *piece); });
    if (tile != source.pieces.end()) {
      const Sharded::Piece& near =
          nearest_replica(s, source, tile - source.pieces.begin(), target.space);
      s.job.compute(near.array, target, piece->device);
      continue;
    }
    const Array brought = s.job.temporary({source.type, target.shape.dims}, target.space);
    bring(s, source, piece->start, brought);
    s.job.compute(brought, target, piece->device);
  }
  result.finish(outcome);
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
