// host, alloc, wrap and free, which make and drop names and move no data between arrays.
#include "backends/runtime/state.h"

namespace memspace::runtime {

void run(State& s, const op::Host& op, Outcome& outcome) {
  const SpaceId space = s.space_at(op.space);
  Shape shape = s.placed(op.shape, space);
  require(is_plain(shape), "a host array is never tiled or packed");
  if (!shape.layout.strides.empty()) {
    shape = strided_shape(shape.type, shape.dims, shape.layout.strides);
  }
  Array result = s.job.new_host_array(std::move(shape), space, op.misalign);
  if (op.data.kind != Data::Kind::none) {
    const std::int64_t count = element_count(op.shape.dims);
    const Bytes elements = elements_of(op.data, op.shape.type, count);
    require(std::cmp_equal(elements.size() / byte_width(op.shape.type), count),
            "the data has another number of elements than the array");
    s.job.write_elements(result, elements);
  }
  result.lease->reports = s.result;
  s.deliver(std::move(result), outcome);
}

void run(State& s, const op::Alloc& op, Outcome& outcome) {
  const SpaceId space = s.space_at(op.place);
  const Shape& shape = op.shape;
  s.deliver(s.job.new_buffer(s.asked_shape(shape.type, shape.dims, shape.layout, space), space),
            outcome);
}

void run(State& s, const op::Wrap& op, Outcome& outcome) {
  const Array& owner = s.array(op.owner);
  const SpaceId space = s.space_at(op.place);
  require(s.capabilities.can_share(owner.space, space), "the memory is not in that space");
  Hold lease = std::make_shared<Lease>(owner.lease->block);
  lease->reports = s.result;
  s.deliver({owner.shape, owner.origin, space, std::move(lease)}, outcome);
}

void run(State& s, const op::Free& op, Outcome&) {
  const auto node = s.names.extract(op.name);
  require(!node.empty(), "the name has been freed or consumed");
  if (const auto* queue = std::get_if<Queue*>(&node.mapped())) s.queues.close(**queue);
  if (const auto* event = std::get_if<Event>(&node.mapped())) s.driver->destroy_event(*event);
}

}  // namespace memspace::runtime
