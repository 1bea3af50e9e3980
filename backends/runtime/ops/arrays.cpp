// host, alloc, wrap and free, which make and drop names and move no data between arrays.
#include "backends/runtime/making.h"
#include "backends/runtime/state.h"

namespace memspace::runtime {

// Its memory is laid out, and written, as an array of its bytes.
static Array new_encoded_array(State& s, const op::Host& op, Array array) {
  require(op.byte_strides.empty() || op.byte_strides.size() == array.shape.rank(),
          "the array needs one stride for each axis");
  array.big_endian = op.big_endian;
  array.byte_steps = op.byte_strides;
  std::byte anywhere[16]{};
  array.origin = anywhere;
  const Array layout = bytes_of(array);
  check_shape(layout.shape);
  const Array bytes = s.job.new_host_array(layout.shape, array.space, op.misalign);
  array.origin = bytes.origin - (layout.origin - anywhere);
  array.lease = bytes.lease;
  return array;
}

void run(State& s, const op::Host& op, Outcome& outcome) {
  const SpaceId space = s.space_at(op.space);
  Shape shape = s.placed(op.shape, space);
  require(is_plain(shape), "a host array is never tiled or packed");
  if (!shape.layout.strides.empty()) {
    shape = strided_shape(shape.type, shape.dims, shape.layout.strides);
  }
  Array result = op.big_endian || !op.byte_strides.empty()
                     ? new_encoded_array(s, op, {std::move(shape), nullptr, space, nullptr, true})
                     : s.job.new_host_array(std::move(shape), space, op.misalign);
  result.readonly = op.readonly;
  if (op.data.kind != Data::Kind::none) {
    const std::int64_t count = element_count(op.shape.dims);
    const Bytes elements = elements_of(op.data, op.shape.type, count);
    require(std::cmp_equal(elements.size() / byte_width(op.shape.type), count),
            "the data has another number of elements than the array");
    s.job.write_elements(result.is_encoded() ? bytes_of(result) : result, elements);
  }
  result.lease->reports = s.result;
  s.deliver(std::move(result), outcome);
}

static void alloc_sharded(State& s, const Shape& shape, Outcome& outcome) {
  Making result{s, outline_pieces(s, shape.type, shape.dims, {}), shape.layout};
  result.allocate();
  result.finish_blank(outcome);
}

void run(State& s, const op::Alloc& op, Outcome& outcome) {
  const Shape& shape = op.shape;
  if (s.sharding != nullptr) return alloc_sharded(s, shape, outcome);
  const SpaceId space = s.space_at(op.place);
  s.deliver(s.job.new_buffer(s.asked_shape(shape.type, shape.dims, shape.layout, space), space),
            outcome);
}

void run(State& s, const op::Wrap& op, Outcome& outcome) {
  const Array& owner = s.array(op.owner);
  const SpaceId space = s.space_at(op.place);
  require(s.capabilities.can_share(owner.space, space), "the memory is not in that space");
  require(owner.bytes_are_values(), "a buffer cannot hold the owner's values as they lie");
  Hold lease = std::make_shared<Lease>(owner.lease->block);
  lease->reports = s.result;
  s.deliver({owner.shape, owner.origin, space, std::move(lease), false, owner.readonly}, outcome);
}

void run(State& s, const op::Free& op, Outcome&) {
  const auto node = s.names.extract(op.name);
  require(!node.empty(), "the name has been freed or consumed");
  if (const auto* queue = std::get_if<Queue*>(&node.mapped())) s.queues.close(**queue);
  if (const auto* event = std::get_if<Event>(&node.mapped())) s.driver->destroy_event(*event);
}

}  // namespace memspace::runtime
