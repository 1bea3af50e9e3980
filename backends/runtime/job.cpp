// A job's life, its allocations, and its dealings with the runtime's own memory.
#include "backends/runtime/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/runtime/geometry.h"
#include "backends/runtime/refusal.h"

namespace memspace::runtime {
namespace {

constexpr std::uint64_t widest_element = 16;
constexpr std::uint64_t host_array_alignment = 256;

// Calls `visit` with each element's offset in elements, in row-major order.
template <typename Visit>
void visit_offsets(const Dims& dims, const Dims& steps, std::size_t axis, std::int64_t offset,
                   const Visit& visit) {
  if (axis == dims.size()) return visit(offset);
  for (std::int64_t i = 0; i < dims[axis]; ++i) {
    visit_offsets(dims, steps, axis + 1, offset + i * steps[axis], visit);
  }
}

}  // namespace

void Job::start(Queue* queue, std::uint32_t fail) {
  queue_ = queue;
  until_failure_ = fail;
}

void Job::commit() {
  if (queue_ != nullptr) {
    queues_.enqueue(*queue_, steps_, std::move(accesses_));
  } else {
    queues_.run_now(steps_);
  }
  discard();
}

void Job::discard() {
  steps_.clear();
  accesses_.clear();
}

void Job::flush() {
  queues_.run_now(steps_);
  steps_.clear();
}

void Job::count_for_failure(const char* what) {
  if (until_failure_ != 0 && --until_failure_ == 0) {
    throw Refusal{fmt::format("{} failed, as the op asked", what)};
  }
}

Hold Job::allocate(const Allocation& request) {
  count_for_failure("an allocation");
  const auto attempt = [&] {
    const bool fits =
        request.use != Allocation::Use::buffer || heap_.has_room(request.space, request.bytes);
    return fits ? heap_.allocate(request) : nullptr;
  };
  if (Hold lease = attempt()) return lease;
  // Memory that only pending work holds is as good as free.
  queues_.finish_all();
  if (Hold lease = attempt()) return lease;
  throw Refusal{fmt::format("space '{}' has no room for {} more bytes",
                            topology_.space(request.space).name, request.bytes),
                Status::out_of_memory};
}

Array Job::new_buffer(Shape shape, SpaceId space) {
  check_shape(shape);
  Hold lease = allocate({space, static_cast<std::uint64_t>(byte_size(shape)),
                         std::max(topology_.space(space).alignment, widest_element)});
  return {std::move(shape), lease->block->base, space, std::move(lease)};
}

Array Job::new_host_array(Shape shape, SpaceId space, std::uint32_t misalign) {
  const auto bytes = static_cast<std::uint64_t>(std::max<std::int64_t>(byte_size(shape), 1));
  Hold lease =
      allocate({space, bytes + misalign, host_array_alignment, Allocation::Use::host_array});
  std::byte* origin = lease->block->base + misalign + bytes_below(shape);
  return {std::move(shape), origin, space, std::move(lease), true};
}

Array Job::temporary(Shape shape, SpaceId space) {
  check_shape(shape);
  Hold lease = allocate({space, static_cast<std::uint64_t>(byte_size(shape)), widest_element,
                         Allocation::Use::temporary});
  accesses_.push_back({lease});
  return {std::move(shape), lease->block->base, space, std::move(lease)};
}

void Job::touch(const Array& array, bool writes) {
  if (queue_ != nullptr) accesses_.push_back({array.lease, writes});
}

void Job::busy(step::Busy stall) { steps_.emplace_back(stall); }

Array Job::snapshot(const Part& source, const Dims& size) {
  const Shape& shape = source.array.shape;
  Array taken = temporary(dense_shape(shape.type, size, order_of(shape)), source.home());
  copy(source, {taken}, size);
  finish_reading(source.array);
  return taken;
}

void Job::finish_reading(const Array& source) {
  // An earlier op of the same queue may still have to write these bytes.
  if (queue_ != nullptr) queues_.finish_writes(source.block());
  flush();
}

void Job::write_elements(const Array& target, const Bytes& elements) {
  if (elements.empty()) return;
  count_for_failure("a transfer");
  const Shape& shape = target.shape;
  if (shape.layout.strides.empty() && shape.layout.minor_to_major.empty()) {
    return driver_.upload(target.space, target.origin, elements.data(), elements.size());
  }
  // One at a time and in order, since under a caller's strides elements may share a place.
  const std::int64_t width = byte_width(shape.type), below = bytes_below(shape);
  const auto span = static_cast<std::size_t>(byte_size(shape));
  const bool sparse = span / 4096 > elements.size() / static_cast<std::size_t>(width);
  Bytes image(sparse ? 0 : span, std::byte{0xa7});
  const std::byte* next = elements.data();
  visit_offsets(shape.dims, steps_of(shape), 0, 0, [&](std::int64_t offset) {
    if (sparse) {
      driver_.upload(target.space, target.origin + offset * width, next, width);
    } else {
      std::memcpy(image.data() + below + offset * width, next, width);
    }
    next += width;
  });
  if (!sparse) driver_.upload(target.space, target.origin - below, image.data(), span);
}

Bytes Job::read_elements(const Array& source, const Dims& minor_to_major) {
  const Shape& shape = source.shape;
  const Layout& layout = shape.layout;
  if (source.bytes_are_values() && is_plain(shape) && layout.strides.empty() &&
      layout.minor_to_major == minor_to_major) {
    return read_span(source);
  }
  const Array dense =
      temporary({shape.type, shape.dims, {.minor_to_major = minor_to_major}}, source.home());
  copy({source}, {dense}, shape.dims);
  flush();
  return read_span(dense);
}

Bytes Job::read_span(const Array& source) {
  Bytes bytes(static_cast<std::size_t>(byte_size(source.shape)));
  if (bytes.empty()) return bytes;
  count_for_failure("a transfer");
  driver_.download(source.home(), source.origin - bytes_below(source.shape), bytes.data(),
                   bytes.size());
  return bytes;
}

}  // namespace memspace::runtime
