// move and resize, which give a name new storage and leave the old to its other holders.
#include <algorithm>

#include "backends/runtime/state.h"

namespace memspace::runtime {

static const Array& movable_buffer(State& s, Name name) {
  const Array& buffer = s.writable_array(name);
  require(!buffer.host, "a host array is the caller's to move or resize");
  return buffer;
}

void run(State& s, const op::Move& op, Outcome& outcome) {
  const Array& buffer = movable_buffer(s, op.buffer);
  const Shape& shape = buffer.shape;
  Array moved =
      s.job.new_buffer(s.chosen_shape(shape.type, shape.dims, shape), s.space_at(op.place));
  s.job.clone(buffer, moved);
  s.deliver(std::move(moved), outcome);
}

void run(State& s, const op::Resize& op, Outcome& outcome) {
  Array from = movable_buffer(s, op.buffer);
  const Shape dense{from.shape.type, from.shape.dims};
  require(is_plain(from.shape) && size_fits(dense) && equivalent(from.shape, dense),
          "only a buffer that is dense and row-major can be resized");
  Array resized = s.job.new_buffer({dense.type, op.dims}, from.space);
  Array to = resized;
  const Dims kept{std::min(element_count(dense.dims), element_count(op.dims))};
  from.shape = to.shape = {dense.type, kept};
  s.job.copy({from}, {to}, kept);
  s.deliver(std::move(resized), outcome);
}

}  // namespace memspace::runtime
