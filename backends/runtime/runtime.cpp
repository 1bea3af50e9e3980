#include "backends/runtime/runtime.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "backends/runtime/geometry.h"
#include "backends/runtime/refusal.h"

namespace memspace {
namespace runtime {
namespace {

Capabilities capabilities_of(const Topology& topology, const std::shared_ptr<Driver>& driver) {
  Capabilities capabilities = Capabilities::all();
  const auto& spaces = topology.spaces();
  for (std::size_t i = 0; i < spaces.size(); ++i) {
    const std::uint64_t most = driver->headroom(static_cast<SpaceId>(i));
    capabilities.set_headroom(static_cast<SpaceId>(i),
                              std::min(spaces[i].capacity.value_or(most), most));
  }
  // A comparison of two backends may ask about the spaces of the other.
  capabilities.allow_sharing([driver, count = spaces.size()](SpaceId from, SpaceId to) {
    return index_of(from) < count && index_of(to) < count && driver->can_share(from, to);
  });
  driver->withdraw(capabilities);
  return capabilities;
}

bool makes_something(OpKind kind) {
  using enum OpKind;
  constexpr std::array makers{host,   alloc,   put,     wrap,    view,  slice,
                              update, compute, export_, import_, queue, record};
  return std::ranges::find(makers, kind) != makers.end();
}

}  // namespace

Habits Habits::of(std::uint64_t schedule) {
  if (schedule == 0) return {};
  constexpr std::array<std::uint64_t, 8> chunks{1,  7,   16,   24,
                                                64, 256, 4096, Job::default_chunk_bytes};
  Dice dice{~schedule};
  return {.order = static_cast<Order>(dice.below(4)),
          .shares = !dice.one_in(4),
          .takes_over = !dice.one_in(4),
          .chunk_bytes = chunks[dice.below(chunks.size())]};
}

Runtime::Runtime(Topology topology, std::unique_ptr<Driver> driver)
    : topology_{std::move(topology)},
      driver_{std::move(driver)},
      capabilities_{capabilities_of(topology_, driver_)},
      heap_{topology_, *driver_},
      queues_{*driver_},
      job_{topology_, *driver_, heap_, queues_} {
  start_anew(0);
}

Runtime::~Runtime() { forget_everything(0); }

// A driver that has failed may fail again at each step. The first error is kept, and the steps go
// on.
void Runtime::forget_everything(std::uint64_t seed) {
  const auto regardless = [&](const auto& step) {
    try {
      step();
    } catch (const DriverError& error) {
      if (heap_.fault.empty()) heap_.fault = error.what();
    }
  };
  regardless([&] { queues_.finish_all(); });
  regardless([&] {
    for (const auto& [name, binding] : names_) {
      if (const auto* event = std::get_if<Event>(&binding)) driver_->destroy_event(*event);
    }
  });
  names_.clear();
  regardless([&] { queues_.clear(seed); });
}

void Runtime::start_anew(std::uint64_t schedule) {
  forget_everything(schedule);
  heap_.released.clear();
  if (std::exchange(fault_was_reported_, false)) heap_.fault.clear();
  habits_ = Habits::of(schedule);
  job_.set_chunk_bytes(habits_.chunk_bytes);
  try {
    driver_->reset(schedule);
  } catch (const DriverError& error) {
    if (heap_.fault.empty()) heap_.fault = error.what();
  }
}

void Runtime::reset(std::uint64_t schedule) {
  start_anew(schedule);
  fault_was_reported_ = !heap_.fault.empty();
  if (fault_was_reported_) throw DriverError{heap_.fault};
}

Outcome Runtime::apply(const Op& op) {
  Outcome outcome;
  try {
    if (heap_.fault.empty()) {
      attempt(op, outcome);
      queues_.retire();
    }
  } catch (const DriverError& error) {
    heap_.fault = error.what();
    job_.discard();
  }
  fault_was_reported_ = !heap_.fault.empty();
  if (fault_was_reported_) return {Status::broken, heap_.fault};
  outcome.released.swap(heap_.released);
  return outcome;
}

void Runtime::attempt(const Op& op, Outcome& outcome) {
  try {
    require(!makes_something(op.kind()) || (op.result && !names_.contains(*op.result)),
            "the op needs a new name for its result");
    result_ = op.result.value_or(Name{});
    job_.start(op.queue ? find<Lane*>(*op.queue, "a queue") : nullptr, op.fail);
    std::visit([&](const auto& body) { run(body, outcome); }, op.body);
  } catch (Refusal& refusal) {
    outcome = {refusal.status, std::move(refusal.why)};
  } catch (const std::bad_alloc&) {
    outcome = {Status::out_of_memory, "the host has no room for the op's own bytes"};
  }
  job_.discard();
}

template <typename T>
T& Runtime::find(Name name, const char* what) {
  const auto found = names_.find(name);
  require(found != names_.end(), "the name has been freed or consumed");
  T* bound = std::get_if<T>(&found->second);
  if (bound == nullptr) throw Refusal{fmt::format("the name is not that of {}", what)};
  return *bound;
}

Array& Runtime::array(Name name) { return find<Array>(name, "an array"); }

Descriptor& Runtime::descriptor(Name name) { return find<Descriptor>(name, "a descriptor"); }

Lane& Runtime::own_lane() const {
  require(job_.lane() != nullptr, "the op needs a queue");
  return *job_.lane();
}

SpaceId Runtime::space_at(const Place& place) const {
  const auto* space = std::get_if<SpaceId>(&place);
  require(space != nullptr ? index_of(*space) < topology_.spaces().size()
                           : index_of(std::get<DeviceId>(place)) < topology_.devices().size(),
          "the topology has no such space or device");
  return space_of(place, topology_);
}

void Runtime::describe(const Array& array, Outcome& outcome) const {
  Description& description = outcome.description.emplace();
  const auto& devices = topology_.space(array.space).devices;
  description.shape = array.shape;
  description.space = array.space;
  description.devices.assign(devices.begin(), devices.end());
  description.address = reinterpret_cast<std::uintptr_t>(array.origin);
}

void Runtime::deliver(Array&& result, Outcome& outcome) {
  job_.touch(result, true);
  job_.commit();
  describe(result, outcome);
  names_.emplace(result_, std::move(result));
}

void Runtime::run(const op::Free& op, Outcome&) {
  const auto node = names_.extract(op.name);
  require(!node.empty(), "the name has been freed or consumed");
  if (const auto* lane = std::get_if<Lane*>(&node.mapped())) queues_.close(**lane);
  if (const auto* event = std::get_if<Event>(&node.mapped())) driver_->destroy_event(*event);
}

void Runtime::run(const op::Queue& op, Outcome&) {
  require(index_of(op.device) < topology_.devices().size(), "the topology has no such device");
  names_.emplace(result_, &queues_.open(op.device));
}

void Runtime::run(const op::Record&, Outcome&) {
  names_.emplace(result_, queues_.record(own_lane()));
}

void Runtime::run(const op::Wait& op, Outcome&) {
  queues_.wait(own_lane(), find<Event>(op.event, "an event"));
}

void Runtime::run(const op::Sync& op, Outcome&) {
  if (!op.name) return queues_.finish_all();
  const auto found = names_.find(*op.name);
  if (found != names_.end() && std::holds_alternative<Event>(found->second)) {
    return driver_->finish(std::get<Event>(found->second));
  }
  queues_.finish(*find<Lane*>(*op.name, "a queue or an event"));
}

void Runtime::run(const op::Busy& op, Outcome&) {
  own_lane();
  require(op.seconds >= 0, "a time is never negative");
  for (const Name name : op.holds) job_.touch(array(name), false);
  job_.busy(op.seconds);
  job_.commit();
}

void Runtime::run(const op::Read& op, Outcome& outcome) {
  outcome.bytes = job_.read_elements(array(op.source), op.minor_to_major);
}

void Runtime::run(const op::Raw& op, Outcome& outcome) {
  outcome.bytes = job_.read_span(array(op.source));
}

void Runtime::run(const op::Describe& op, Outcome& outcome) {
  const auto found = names_.find(op.source);
  if (found != names_.end() && std::holds_alternative<Descriptor>(found->second)) {
    return describe(described_array(std::get<Descriptor>(found->second)), outcome);
  }
  describe(array(op.source), outcome);
}

void Runtime::run(const op::Usage&, Outcome& outcome) {
  queues_.finish_all();
  outcome.usage = heap_.usage();
}

}  // namespace runtime

std::unique_ptr<Backend> make_runtime(const Topology& topology, std::unique_ptr<Driver> driver) {
  return std::make_unique<runtime::Runtime>(topology, std::move(driver));
}

}  // namespace memspace
