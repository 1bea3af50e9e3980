#include "model/reference/model_backend.h"

#include <algorithm>

#include "model/reference/contents.h"
#include "model/reference/machine.h"
#include "model/reference/traits.h"

namespace memspace {
namespace reference {
namespace {

// Each storage gets a slot of this size in an imaginary address space.
constexpr std::uint64_t slot_bytes = std::uint64_t{1} << 42;

Capabilities model_capabilities(const Topology& topology) {
  Capabilities capabilities = Capabilities::all(latest_level());
  for (std::size_t i = 0; i < topology.spaces().size(); ++i) {
    const std::uint64_t capacity = topology.spaces()[i].capacity.value_or(slot_bytes);
    capabilities.set_headroom(static_cast<SpaceId>(i), std::min(capacity, slot_bytes / 2));
  }
  return capabilities;
}

class ModelBackend final : public Backend {
 public:
  explicit ModelBackend(const Topology& topology)
      : machine_{topology, model_capabilities(topology)} {}

  const Topology& topology() const override { return machine_.topology(); }
  const Capabilities& capabilities() const override { return machine_.capabilities(); }

  void reset(std::uint64_t /*schedule*/) override {
    machine_.clear();
    contents_.clear();
    step_ = 0;
    reported_ = 0;
  }

  Outcome apply(const Op& op) override {
    const Plan plan = machine_.plan(op, &contents_);
    if (plan.objection && plan.objection->kind != Objection::Kind::race) {
      return Outcome::refusal(plan.objection->why);
    }
    Choice choice = most_sharing(plan);
    const bool allocates = plan.result() && choice.sharing == Sharing::fresh;
    if (op.fail == 1 && (allocates || plan.target())) return Outcome::refusal("failed as asked");
    if (!plan.parts.empty()) {
      if (has(plan.features, Feature::refuse_capacity) ||
          std::cmp_greater(byte_size(plan.parts.front().shape), slot_bytes / 2)) {
        return {Status::out_of_memory, "the space is full"};
      }
      bind_parts(op, plan, choice);
    } else if (allocates) {
      const std::uint64_t bytes = byte_size(*choice.shape);
      const bool charged = plan.result()->role != Role::host;
      if (bytes > slot_bytes / 2 ||
          (charged && machine_.exceeds_capacity(plan.result()->space, bytes))) {
        return {Status::out_of_memory, "the space is full"};
      }
    }
    if (plan.result() && plan.parts.empty()) choice.address = address_for(plan, choice);

    const Entry* result = machine_.commit(op, plan, choice, step_++);
    contents_.execute(op, plan, result);
    Outcome outcome;
    if (plan.result()) outcome.description = describe(*result);
    if (plan.action == Action::show_description)
      outcome.description = describe(*plan.source().array);
    if (plan.action == Action::show_bytes)
      outcome.bytes = bytes_of(*plan.source().array, *plan.source().array);
    if (plan.action == Action::show_usage) outcome.usage = ledger().usage();
    if (plan.action == Action::show_values) {
      const Shape& shape = plan.source().array->shape;
      const Entry dense{.shape = {shape.type, shape.dims, {plan.read_order}}};
      outcome.bytes = bytes_of(*plan.source().array, dense);
    }
    const Entry* shown = plan.result() ? result : plan.source().array;
    if (shown != nullptr && shown->shards) report_shards(*shown, plan.action, outcome);
    for (; reported_ < ledger().ended().size(); ++reported_) {
      const auto name = ledger().hold(ledger().ended()[reported_]).reported_as;
      if (name) outcome.released.push_back(*name);
    }
    return outcome;
  }

 private:
  const Ledger& ledger() const { return machine_.ledger(); }

  std::uint64_t address_of(const Entry& array) const {
    return ledger().storage(array.storage).address.value_or(0) + array.offset;
  }

  std::uint64_t address_for(const Plan& plan, const Choice& choice) const {
    if (choice.sharing == Sharing::shared) {
      return address_of(*plan.source().array) + plan.result()->offset;
    }
    return (ledger().storages().size() + 1) * slot_bytes + plan.result()->skew -
           lowest_offset(*choice.shape) * byte_width(choice.shape->type);
  }

  void bind_parts(const Op& op, const Plan& plan, Choice& choice) {
    while (choice.parts.size() < plan.parts.size()) {
      const Way way = ways_to_make(plan, choice, ledger(), capabilities()).front();
      const std::uint64_t address = way.source != nullptr
                                        ? address_of(*way.source) + way.offset
                                        : (ledger().storages().size() + 1) * slot_bytes;
      machine_.bind_part(op, plan, way, way.shape, address, step_, choice);
    }
  }

  void report_shards(const Entry& array, Action action, Outcome& outcome) const {
    for (const auto& [device, window, buffer, is_new] : array.shards->all) {
      ShardReport& report = outcome.shards.emplace_back(ShardReport{device});
      if (action == Action::show_values) {
        report.bytes = bytes_of(*buffer, {.shape = {array.shape.type, window.size}});
      } else {
        report = {device, window.start, describe(*buffer)};
      }
    }
  }

  Description describe(const Entry& array) const {
    const auto& devices = topology().space(array.space).devices;
    return {array.shape, array.space, {devices.begin(), devices.end()}, address_of(array)};
  }

  // The elements of `array`, laid out like those of `like`. Undefined bits are zero.
  Bytes bytes_of(const Entry& array, const Entry& like) const {
    const Elements elements = contents_.load({&array});
    const std::int64_t first = first_byte(like);
    Bytes bytes(byte_size(like.shape));
    auto next = elements.begin();
    Region{&like}.for_each([&](Position position) {
      const Value value = (next++)->value_or(Value{});
      for (int i = 0; i < byte_width(like.shape.type); ++i) {
        bytes[position.byte - first + i] |= value[i] << position.bit;
      }
    });
    return bytes;
  }

  Machine machine_;
  Contents contents_;
  StepIndex step_ = 0;
  std::size_t reported_ = 0;  // of Ledger::ended()
};

}  // namespace
}  // namespace reference

std::unique_ptr<Backend> make_model_backend(const Topology& topology) {
  return std::make_unique<reference::ModelBackend>(topology);
}

}  // namespace memspace
