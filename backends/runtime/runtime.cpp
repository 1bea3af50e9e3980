// The backend that make_runtime gives, over any driver.
#include <algorithm>
#include <new>

#include "backends/runtime/state.h"
#include "model/ops/spec.h"
#include "topology/support/every.h"

namespace memspace {
namespace runtime {

// An op that has no function in ops/ leaves this undefined, and the build fails.
template <typename Body>
void dispatch(State& state, const Body& body, Outcome& outcome) {
  void run(State&, const Body&, Outcome&);
  run(state, body, outcome);
}

namespace {

Capabilities capabilities_of(const Topology& topology, const std::shared_ptr<Driver>& driver) {
  Capabilities capabilities = Capabilities::all(driver->vocabulary_level());
  const auto& spaces = topology.spaces();
  for (const SpaceId space : every<SpaceId>(spaces.size())) {
    const std::uint64_t most = driver->headroom(space);
    capabilities.set_headroom(space, std::min(topology.space(space).capacity.value_or(most), most));
  }
  // A comparison of two backends may ask about the spaces of the other.
  capabilities.allow_sharing([driver, count = spaces.size()](SpaceId from, SpaceId to) {
    return index_of(from) < count && index_of(to) < count && driver->can_share(from, to);
  });
  if (!driver->has_gates()) capabilities.set(Feature::until_sync, Support::undeclared);
  driver->withdraw(capabilities);
  return capabilities;
}

class Runtime final : public Backend {
 public:
  Runtime(const Topology& topology, const std::shared_ptr<Driver>& driver)
      : state_{topology, driver, capabilities_of(topology, driver)} {
    start_anew(0);
  }
  ~Runtime() override { forget_everything(0); }

  const Topology& topology() const override { return state_.topology; }
  const Capabilities& capabilities() const override { return state_.capabilities; }
  Remarks remarks() const override { return state_.driver->remarks(); }

  void reset(std::uint64_t schedule) override {
    start_anew(schedule);
    if (reports_a_fault()) throw DriverError{state_.heap.fault};
  }

  Outcome apply(const Op& op) override {
    Outcome outcome;
    keeping_first_error([&] {
      if (!state_.heap.fault.empty()) return;
      attempt(op, outcome);
      state_.queues.retire();
    });
    if (reports_a_fault()) {
      state_.job.discard();
      return {Status::broken, state_.heap.fault};
    }
    outcome.released.swap(state_.heap.released);
    return outcome;
  }

 private:
  // A driver that has failed may fail again at each step, and the steps go on.
  void keeping_first_error(const auto& step) {
    try {
      step();
    } catch (const DriverError& error) {
      if (state_.heap.fault.empty()) state_.heap.fault = error.what();
    }
  }
  bool reports_a_fault() { return fault_was_reported_ = !state_.heap.fault.empty(); }

  void attempt(const Op& op, Outcome& outcome) {
    try {
      require(!makes_a_result(op.kind()) || (op.result && !state_.names.contains(*op.result)),
              "the op needs a new name for its result");
      state_.result = name_bound_by(op).value_or(Name{});
      require(!op.sharding || spec_of(op.kind()).shards >= OpSpec::Shards::optional,
              "the op takes no sharding");
      state_.sharding = op.sharding.get();
      state_.job.start(op.queue ? state_.find<Queue*>(*op.queue, "a queue") : state_.group,
                       op.fail);
      visit_op(op, [&](const auto& body) { dispatch(state_, body, outcome); });
    } catch (Refusal& refusal) {
      outcome = {refusal.status, std::move(refusal.why)};
    } catch (const std::bad_alloc&) {
      outcome = {Status::out_of_memory, "the host has no room for the op's own bytes"};
    }
    state_.job.discard();
  }

  void forget_everything(std::uint64_t seed) {
    keeping_first_error([&] { state_.queues.finish_all(); });
    keeping_first_error([&] {
      for (const auto& [name, binding] : state_.names) {
        if (const auto* event = std::get_if<Event>(&binding)) state_.driver->destroy_event(*event);
      }
    });
    state_.names.clear();
    state_.group = nullptr;
    keeping_first_error([&] { state_.queues.clear(seed); });
  }

  void start_anew(std::uint64_t schedule) {
    forget_everything(schedule);
    state_.heap.released.clear();
    if (std::exchange(fault_was_reported_, false)) state_.heap.fault.clear();
    state_.choices = Choices::of(schedule);
    state_.job.set_chunk_bytes(state_.choices.chunk_bytes);
    keeping_first_error([&] { state_.driver->reset(schedule); });
  }

  State state_;
  bool fault_was_reported_ = false;
};

}  // namespace
}  // namespace runtime

std::unique_ptr<Backend> make_runtime(const Topology& topology, std::unique_ptr<Driver> driver) {
  return std::make_unique<runtime::Runtime>(topology, std::move(driver));
}

}  // namespace memspace
