// How a job gets elements from one place to another: in one nest, as dense bytes along a route, or
// gathered before and scattered after.
#include <algorithm>
#include <bit>
#include <limits>

#include "backends/runtime/geometry.h"
#include "backends/runtime/job.h"

namespace memspace::runtime {
namespace {

std::uint64_t dense_bytes(const Nest& nest) {
  return static_cast<std::uint64_t>(visit_count(nest) * (nest.target_bits / 8));
}

}  // namespace

// A route is looked up once for each order of magnitude.
const std::vector<SpaceId>& Job::stops(SpaceId from, SpaceId to, std::uint64_t bytes) {
  const std::uint64_t magnitude = std::bit_width(bytes >> 10) / 2;
  const std::uint64_t pair = index_of(from) * topology_.spaces().size() + index_of(to);
  auto& found = routes_[pair * 32 + magnitude];
  if (found.empty()) found = topology_.route(from, to, std::uint64_t{1024} << 2 * magnitude).stops;
  return found;
}

std::optional<DeviceId> Job::worker(SpaceId from, SpaceId to) {
  const auto& devices = topology_.space(to).devices;
  const DeviceId preferred = queue_ != nullptr ? queue_->device
                             : devices.empty() ? DeviceId{}
                                               : devices.front();
  const std::optional<DeviceId> device = driver_.worker(topology_, preferred, from, to);
  if (!device && from == to) {
    throw DriverError{"the driver has no device to work in " + topology_.space(to).name};
  }
  return device;
}

void Job::add_runs(DeviceId device, SpaceId from, SpaceId to) {
  count_for_failure("a transfer");
  for (const Nest& nest : nests_) steps_.emplace_back(step::Run{nest, device, from, to});
}

void Job::add_transfer(const Transfer& transfer) {
  if (transfer.from != transfer.to) {
    const auto& route = stops(transfer.from, transfer.to, transfer.bytes);
    if (route.size() > 2) return add_staged(transfer, route);
  }
  count_for_failure("a transfer");
  steps_.emplace_back(step::Move{transfer});
}

// Chunks alternate between two streams, each with its own staging memory, so that one leg of a
// chunk overlaps another leg of the next.
void Job::add_staged(const Transfer& whole, const std::vector<SpaceId>& stops) {
  const std::uint64_t chunk =
      std::min({whole.bytes, std::max(chunk_bytes_, (whole.bytes + 7) / 8), default_chunk_bytes});
  const bool two_streams = whole.bytes > chunk;
  const std::uint64_t slot = (chunk + 15) / 16 * 16;
  boost::container::small_vector<std::byte*, 4> stages;
  for (std::size_t stop = 1; stop + 1 < stops.size(); ++stop) {
    Hold stage =
        allocate({stops[stop], two_streams ? 2 * slot : slot, 16, Allocation::Use::staging});
    stages.push_back(stage->block->base);
    accesses_.push_back({std::move(stage)});
  }
  if (two_streams) steps_.emplace_back(step::Fork{});
  bool on_side = false;
  for (std::uint64_t done = 0; done < whole.bytes; done += chunk, on_side = !on_side) {
    const std::byte* source = whole.source + done;
    for (std::size_t leg = 0; leg + 1 < stops.size(); ++leg) {
      std::byte* target =
          leg < stages.size() ? stages[leg] + (on_side ? slot : 0) : whole.target + done;
      count_for_failure("a transfer");
      steps_.emplace_back(step::Move{
          {source, target, std::min(chunk, whole.bytes - done), stops[leg], stops[leg + 1]},
          on_side});
      source = target;
    }
  }
  if (two_streams) steps_.emplace_back(step::Join{});
}

// Whether the bytes that the planned nests read may meet those that they write.
bool Job::nests_collide() const {
  struct Range {
    std::uintptr_t begin = std::numeric_limits<std::uintptr_t>::max(), end = 0;
    void cover(const std::byte* address, Extent extent) {
      begin = std::min(begin, reinterpret_cast<std::uintptr_t>(address + extent.begin));
      end = std::max(end, reinterpret_cast<std::uintptr_t>(address + extent.end));
    }
  } read, written;
  for (const Nest& nest : nests_) {
    read.cover(nest.source, source_extent(nest));
    written.cover(nest.target, target_extent(nest));
  }
  return read.begin < written.end && written.begin < read.end;
}

void Job::copy(const Part& source, const Part& target, const Dims& size) {
  if (is_empty(size)) return;
  if (source.array.is_encoded() || target.array.is_encoded())
    return copy_encoded(source, target, size);
  if (source.array.shape.type != target.array.shape.type ||
      source.array.signs != target.array.signs)
    return convert(source, target, size);
  if (source.array.is_lazy()) {
    Array from = source.array, to = target.array;
    from.signs = to.signs = {};
    return copy({from, source.start}, {to, target.start}, size);
  }
  const SpaceId from = source.home(), to = target.home();
  nests_.clear();
  plan_copy(source.box(), target.box(), size, nests_);
  const Shape& shape = source.array.shape;
  if (&source.array.block() == &target.array.block() && nests_collide()) {
    const Array between = temporary(dense_shape(shape.type, size, order_of(shape)), from);
    copy(source, {between}, size);
    return copy({between}, target, size);
  }
  const Nest& first = nests_.front();
  if (nests_.size() == 1 && is_dense_copy(first)) {
    return add_transfer({first.source, first.target, dense_bytes(first), from, to});
  }
  const auto bytes = static_cast<std::uint64_t>(element_count(size)) * byte_width(shape.type);
  if (from == to || stops(from, to, bytes).size() == 2) {
    if (const auto device = worker(from, to)) {
      // A true byte may have its lowest bit clear, which is all that a packed copy looks at.
      if (shape.type == Type::pred && element_bits(shape) > element_bits(target.array.shape) &&
          driver_.vocabulary_level() > 1) {
        nests_.clear();
        plan_convert(source.box(), target.box(), size, nests_);
      }
      return add_runs(*device, from, to);
    }
  }
  copy_as_dense(source, target, size);
}

// The part's first byte if it already lies as `dense` does, else null.
std::byte* Job::find_dense(const Part& part, const Shape& dense) {
  nests_.clear();
  plan_copy(part.box(), {&dense, part.array.origin}, dense.dims, nests_);
  if (nests_.size() != 1 || !is_dense_copy(nests_.front())) return nullptr;
  return part.array.origin + (nests_.front().source - part.array.origin);
}

// The elements travel dense, in an order that spares one end its temporary if any does.
void Job::copy_as_dense(const Part& source, const Part& target, const Dims& size) {
  const Type type = source.array.shape.type;
  Shape dense = dense_shape(type, size, order_of(target.array.shape));
  check_shape(dense);
  std::byte* const landing = find_dense(target, dense);
  if (landing == nullptr) dense = dense_shape(type, size, order_of(source.array.shape));
  Transfer transfer{find_dense(source, dense), landing,
                    static_cast<std::uint64_t>(byte_size(dense)), source.home(), target.home()};
  if (transfer.source == nullptr) {
    const Array gathered = temporary(dense, transfer.from);
    copy(source, {gathered}, size);
    transfer.source = gathered.origin;
  }
  if (landing != nullptr) return add_transfer(transfer);
  const Array arrived = temporary(dense, transfer.to);
  transfer.target = arrived.origin;
  add_transfer(transfer);
  copy({arrived}, target, size);
}

void Job::clone(const Array& source, const Array& target) {
  if (is_empty(source.shape.dims)) return;
  if (source.shape != target.shape || !source.bytes_are_values())
    return copy({source}, {target}, source.shape.dims);
  add_transfer(
      {source.origin, target.origin, target.block().request.bytes, source.home(), target.space});
}

void Job::fill(const Value& value, const Part& target, const Dims& size) {
  if (is_empty(size)) return;
  if (!target.array.bytes_are_values()) {
    const Array plain = temporary({target.array.shape.type, size}, target.home());
    fill(value, {plain}, size);
    return copy({plain}, target, size);
  }
  nests_.clear();
  plan_fill(value, target.box(), size, nests_);
  add_runs(*worker(target.home(), target.home()), target.home(), target.home());
}

void Job::compute(const Array& source, const Array& target, DeviceId device) {
  const Shape& shape = source.shape;
  if (is_empty(shape.dims)) return;
  const SpaceId from = source.home();
  // The buffer may be in a space of the device's, but share memory from one that is not.
  if ((!topology_.addresses(device, from) && from != target.space) || !source.bytes_are_values()) {
    const Array near = temporary({shape.type, shape.dims}, target.space);
    copy({source}, {near}, shape.dims);
    return compute(near, target, device);
  }
  nests_.clear();
  plan_compute(Part{source}.box(), Part{target}.box(), shape.dims, nests_);
  add_runs(device, from, target.space);
}

}  // namespace memspace::runtime
