#include "backends/runtime/state.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace memspace::runtime {

Choices Choices::of(std::uint64_t schedule) {
  if (schedule == 0) return {};
  constexpr std::array<std::uint64_t, 8> chunks{1,  7,   16,   24,
                                                64, 256, 4096, Job::default_chunk_bytes};
  Dice dice{~schedule};
  return {.order = static_cast<Order>(dice.below(4)),
          .shares = !dice.one_in(4),
          .takes_over = !dice.one_in(4),
          .chunk_bytes = chunks[dice.below(chunks.size())]};
}

Array sharing(const Array& source, Shape shape, SpaceId space) {
  return {std::move(shape), source.origin, space, source.lease, false,
          source.readonly,  source.signs};
}

void check_conversion(Type from, Type to) {
  require(from == to || (from != Type::f8e8m0fnu && to != Type::f8e8m0fnu),
          "f8e8m0fnu converts to and from no other type");
}

Array& State::writable_array(Name name) {
  Array& found = array(name);
  require(!found.readonly, "the array is read-only");
  return found;
}

Queue& State::own_queue() const {
  require(job.queue() != nullptr, "the op needs a queue");
  return *job.queue();
}

SpaceId State::space_at(const Place& place) const {
  const auto* space = std::get_if<SpaceId>(&place);
  require(space != nullptr ? index_of(*space) < topology.spaces().size()
                           : index_of(std::get<DeviceId>(place)) < topology.devices().size(),
          "the topology has no such space or device");
  return space_of(place, topology);
}

void State::describe(const Array& array, Outcome& outcome) const {
  Description& description = outcome.description.emplace();
  const auto& devices = topology.space(array.space).devices;
  description.shape = array.shape;
  description.space = array.space;
  description.devices.assign(devices.begin(), devices.end());
  description.address = reinterpret_cast<std::uintptr_t>(array.origin);
}

void State::deliver(Array&& made, Outcome& outcome) {
  job.touch(made, true);
  job.commit();
  describe(made, outcome);
  names.insert_or_assign(result, std::move(made));
}

Shape State::placed(Shape shape, SpaceId space) const {
  check_shape(shape);
  const auto color = std::exchange(shape.layout.color, std::nullopt);
  require(!color || *color == topology.space(space).color, "S(n) contradicts the space");
  return shape;
}

Shape State::asked_shape(Type type, const Dims& dims, const Layout& layout, SpaceId space) const {
  require(layout.strides.empty(), "a layout asked for has no strides");
  return placed({type, dims, layout}, space);
}

Shape State::chosen_shape(Type type, const Dims& dims, const Shape& source) const {
  if (choices.order == Choices::Order::row_major || dims.size() < 2) return {type, dims};
  Dims order = order_of(source);
  if (choices.order == Choices::Order::column_major) std::iota(order.begin(), order.end(), 0);
  if (choices.order == Choices::Order::rotated) {
    std::rotate(order.begin(), order.begin() + 1, order.end());
  }
  return dense_shape(type, dims, std::move(order));
}

bool State::can_take_over(const Array& source, const Shape& shape, SpaceId space) const {
  const Lease& lease = *source.lease;
  const Allocation& request = lease.block->request;
  return choices.takes_over && lease.charged && source.lease.use_count() == 1 &&
         lease.block.use_count() == 1 && request.space == space && source.space == space &&
         source.origin == lease.block->base && source.shape.layout.strides.empty() &&
         std::cmp_equal(byte_size(source.shape), request.bytes) && equivalent(source.shape, shape);
}

bool State::reads_host_now(const Array& source, HostUntil until) const {
  return job.queue() != nullptr && source.host && until == HostUntil::returned;
}

}  // namespace memspace::runtime
