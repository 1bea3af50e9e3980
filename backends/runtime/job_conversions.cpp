// How a job copies elements whose bits change on the way: to another type, sign or byte order.
#include "backends/runtime/geometry.h"
#include "backends/runtime/job.h"

namespace memspace::runtime {

Array bytes_of(const Array& array) {
  const Shape& shape = array.shape;
  const std::int64_t width = byte_width(shape.type);
  const std::int64_t parts = shape.type == Type::c64 || shape.type == Type::c128 ? 2 : 1;
  Dims dims = shape.dims;
  Dims steps = array.byte_steps.empty() ? steps_of(shape) : array.byte_steps;
  for (std::int64_t& step : steps) step *= array.byte_steps.empty() && !is_empty(dims) ? width : 1;
  dims.insert(dims.end(), {parts, width / parts});
  steps.insert(steps.end(), {width / parts, array.big_endian ? -1 : 1});
  const std::int64_t lowest_byte = array.big_endian && !is_empty(dims) ? width / parts - 1 : 0;
  return {strided_shape(Type::u8, dims, steps), array.origin + lowest_byte, array.space,
          array.lease, array.host};
}

// An encoding only moves bytes, so a plain copy of them applies it or undoes it.
void Job::copy_encoded(const Part& source, const Part& target, const Dims& size) {
  const bool decodes = source.array.is_encoded();
  const Part& encoded = decodes ? source : target;
  const Array plain = temporary({encoded.array.shape.type, size}, encoded.home());
  const Array plain_bytes = bytes_of(plain), encoded_bytes = bytes_of(encoded.array);
  Part window{encoded_bytes, encoded.start};
  window.start.resize(plain_bytes.shape.rank());
  if (decodes) {
    copy(window, {plain_bytes}, plain_bytes.shape.dims);
    copy({plain}, target, size);
  } else {
    copy(source, {plain}, size);
    copy({plain_bytes}, window, plain_bytes.shape.dims);
  }
}

// The source's device converts, into a temporary unless the target is near and apart.
void Job::convert(const Part& source, const Part& target, const Dims& size) {
  const SpaceId space = source.home();
  if (space != target.home() || &source.array.block() == &target.array.block()) {
    Array between =
        temporary(dense_shape(target.array.shape.type, size, order_of(target.array.shape)), space);
    between.signs = target.array.signs;
    convert(source, {between}, size);
    return copy({between}, target, size);
  }
  nests_.clear();
  plan_convert(source.box(), target.box(), size, nests_);
  add_runs(*worker(space, space), space, space);
}

}  // namespace memspace::runtime
