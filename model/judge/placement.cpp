// The part of the judge that reads a backend's description of a result.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "model/judge/display.h"
#include "model/judge/judge.h"
#include "model/offsets.h"

namespace memspace::judging {
namespace {

using reference::Choice;
using reference::Sharing;

bool well_formed(const Shape& shape) {
  const Layout& layout = shape.layout;
  if (!layout.minor_to_major.empty()) {
    Dims axes(shape.rank());
    std::iota(axes.begin(), axes.end(), 0);
    if (!std::is_permutation(axes.begin(), axes.end(), layout.minor_to_major.begin(),
                             layout.minor_to_major.end())) {
      return false;
    }
  }
  return (layout.strides.empty() || layout.strides.size() == shape.rank()) &&
         reference::has_usable_element_size(shape) && size_fits(shape);
}

template <typename Ids>
std::string device_names(const Ids& devices, const Topology& topology) {
  std::string text;
  for (const DeviceId id : devices) {
    text += text.empty() ? "" : ", ";
    text += index_of(id) < topology.devices().size() ? topology.device(id).name : "?";
  }
  return text;
}

// DLPack has one name for all of a CPU's memory. A backend that declares it shared between spaces
// cannot tell from a descriptor which one is meant, and may take the default space of any CPU.
bool dlpack_confuses(SpaceId from, SpaceId to, const reference::Machine& machine) {
  const Topology& topology = machine.topology();
  const auto is_cpu = [&](DeviceId id) { return topology.device(id).kind == "cpu"; };
  return std::ranges::any_of(topology.space(from).devices, is_cpu) &&
         std::ranges::any_of(topology.devices(),
                             [&](const Device& device) {
                               return device.kind == "cpu" && device.default_space == to;
                             }) &&
         machine.capabilities().can_share(from, to);
}

// The shape with one element on each axis along which both it and its source repeat one.
Shape without_broadcast(Shape shape, const Shape& source) {
  for (std::size_t axis = 0; axis < source.layout.strides.size(); ++axis) {
    if (source.layout.strides[axis] == 0 && shape.layout.strides[axis] == 0) {
      shape.dims[axis] = std::min<std::int64_t>(shape.dims[axis], 1);
    }
  }
  return shape;
}

// Of a host array with strides in bytes: they lead forward, over its elements and nothing else.
bool has_no_gaps(const Op& op, const Shape& shape) {
  if (element_count(shape.dims) == 0) return false;
  std::int64_t span = byte_width(shape.type);
  for_each_field(op, Overloaded{[&](const Field&, Dims* strides) {
                                  for (std::size_t axis = 0; axis < strides->size(); ++axis) {
                                    const std::int64_t reach =
                                        (shape.dims[axis] - 1) * (*strides)[axis];
                                    span += reach >= 0 ? reach : byte_size(shape);
                                  }
                                },
                                [](const Field&, auto) {}});
  return span == byte_size(shape);
}

bool points_at(const Outcome& outcome, const Entry* source, const reference::Ledger& ledger) {
  if (source == nullptr || !outcome.description) return false;
  const auto base = ledger.storage(source->storage).address;
  return base.value_or(0) != 0 && outcome.description->address == *base + source->offset;
}

}  // namespace

Claim Judge::claim_of_result(const char* kind) const {
  const Op& op = program_->steps[step_].op;
  std::optional<Name> name = op.result;
  if (!name) for_each_operand(op, [&](Name described) { name = described; });
  return {kind, label(*name)};
}

Claim Judge::claim_of_layout(const Shape& expected) const {
  if (!is_plain(expected)) return {};
  Claim claim = claim_of_result("strides");
  claim.strides = strides_of(expected);
  return claim;
}

std::optional<Plan> Judge::replan_import(const Plan& plan, const Outcome& outcome) const {
  const auto& got = outcome.description;
  if (!plan.result() || !plan.source() || plan.source().array->role != Role::descriptor || !got ||
      got->space == plan.result()->space ||
      !dlpack_confuses(plan.result()->space, got->space, machine_)) {
    return std::nullopt;
  }
  Plan moved = plan;
  moved.results.front().space = got->space;
  return moved;
}

bool Judge::check_shape(const Shape& got, const Shape& shape, StepIndex made) {
  if (got.type == shape.type && got.dims == shape.dims) return true;
  Claim shaped = claim_of_result("shape");
  shaped.type = to_string(shape.type);
  shaped.dims = shape.dims;
  fail({Aspect::shape, made},
       fmt::format("expected {}, got {}", to_string(Shape{shape.type, shape.dims}),
                   to_string(Shape{got.type, got.dims}))) = shaped;
  return false;
}

bool Judge::check_description(const Description& got, const Shape& shape, SpaceId space,
                              StepIndex made) {
  const Space& asked = topology().space(space);
  if (got.space != space) {
    Claim placed = claim_of_result("space");
    placed.space = asked.name;
    const bool exists = index_of(got.space) < topology().spaces().size();
    fail({Aspect::space, made},
         fmt::format("expected the result in '{}', got it in '{}'", asked.name,
                     exists ? topology().space(got.space).name : "?")) = placed;
  } else if (!got.devices.empty() && !history_[made].makes_host_array() &&
             !std::is_permutation(got.devices.begin(), got.devices.end(), asked.devices.begin(),
                                  asked.devices.end())) {
    fail({Aspect::devices, made},
         fmt::format("expected the result to belong to every device of '{}' ({}), got {}",
                     asked.name, device_names(asked.devices, topology()),
                     device_names(got.devices, topology())));
  } else if (!check_shape(got.shape, shape, made)) {
    return false;
  } else if (!well_formed(got.shape)) {
    fail({Aspect::layout, made}, "the reported layout does not fit the shape");
  } else if (got.shape.layout.color.value_or(asked.color) != asked.color) {
    fail({Aspect::layout, made}, fmt::format("expected S({}), the color of '{}', got {}",
                                             asked.color, asked.name, shape_text(got.shape)));
  } else {
    return true;
  }
  return false;
}

std::optional<Sharing> Judge::judge_sharing(const Plan& plan, const Outcome& outcome) {
  const reference::Result& result = *plan.result();
  const Entry* source = plan.source().array;
  // A donation that leaves its source alive has become a may-alias.
  const bool may_share =
      result.may_share || (outcome.source_kept && plan.sources.size() == 1 &&
                           machine_.capabilities().can_share(source->space, result.space));
  const bool empty = element_count(result.shape.dims) == 0;
  if (!may_share && !result.may_take) {
    // An empty copy is neither shared nor distinct, so it may hold what it points into.
    if (empty && points_at(outcome, source, ledger())) lifetimes_known_ = false;
    return Sharing::fresh;
  }

  const auto base = ledger().storage(source->storage).address;
  if (empty || !base || !outcome.description || !outcome.description->address) {
    if (!result.may_be_fresh) return Sharing::shared;
    lifetimes_known_ = false;
    // What lies in another layout than its source can only be a copy.
    const auto& got = outcome.description;
    const bool moved = got && got->layout_known && !equivalent(got->shape, source->shape);
    if (!may_share || empty || moved) return Sharing::fresh;
    machine_.freeze(source->storage);
    return Sharing::shared;
  }
  const std::uint64_t address = *outcome.description->address;
  const auto distance = static_cast<std::int64_t>(address - (*base + source->offset));
  if (distance == result.offset) return may_share ? Sharing::shared : Sharing::taken;
  if (result.may_be_fresh) return Sharing::fresh;

  const auto size = static_cast<std::uint64_t>(ledger().storage(source->storage).bytes);
  Claim shared = claim_of_result("shares");
  shared.other = label(source->name);
  if (source->shard_on) shared.other_device = topology().device(*source->shard_on).name;
  shared.offset = result.offset;
  fail({Aspect::sharing, step_},
       fmt::format("expected the result at byte {} of {}, got it {}", result.offset, title(*source),
                   address - *base < size ? fmt::format("at byte {}", distance)
                                          : "in storage of its own")) = shared;
  return std::nullopt;
}

bool Judge::check_fresh_layout(const Plan& plan, const Shape& got) {
  if (!plan.result()->layout_open) return true;
  if (!got.layout.strides.empty()) {
    // Where buffers are never written, nothing can tell a copy of a broadcast from a broadcast.
    const bool may_repeat = plan.source() && plan.sources.size() == 1 &&
                            plan.source().array->shape.rank() == got.rank() &&
                            !writes_buffers(machine_.capabilities());
    const Entry array{.shape =
                          may_repeat ? without_broadcast(got, plan.source().array->shape) : got};
    if (reference::self_overlap({&array}) == reference::SelfOverlap::certain) {
      fail({Aspect::layout, step_},
           fmt::format("the elements of a new buffer overlap each other: {}", shape_text(got))) =
          claim_of_result("spread");
      return false;
    }
  }
  if (plan.result()->keeps_order &&
      reference::same_order_and_size(plan.source().array->shape, got) == reference::Agreement::no) {
    fail({Aspect::kept_order, step_},
         fmt::format("expected the order and element size of {}, got {}",
                     shape_text(plan.source().array->shape), shape_text(got)));
    return false;
  }
  return true;
}

bool Judge::check_consumption(const Plan& plan, const Outcome& outcome) {
  if (!outcome.source_kept ||
      (has(plan.features, Feature::donate) &&
       !machine_.capabilities().declares(history_[step_].cause.op, Feature::consume))) {
    return true;
  }
  fail({Aspect::consumption, step_},
       "expected the source to be consumed, but it is still alive") = {
      "consumed", label(plan.source().array->name)};
  return false;
}

std::optional<Choice> Judge::judge_result(const Plan& plan, const Outcome& outcome) {
  const reference::Result& result = *plan.result();
  const auto& got = outcome.description;
  History::Record& record = history_[step_];
  if (!check_consumption(plan, outcome)) return std::nullopt;
  if (got && !check_description(*got, result.shape, result.space, step_)) return std::nullopt;
  // No layout can say where its elements are. Without gaps, its storage is known all the same.
  if (has(result.traits, Feature::byte_strides)) {
    const bool known = got && has_no_gaps(program_->steps[step_].op, result.shape);
    return Choice{&result.shape, Sharing::fresh, known ? got->address : std::nullopt};
  }
  const std::optional<Sharing> sharing = judge_sharing(plan, outcome);
  if (!sharing) return std::nullopt;

  const bool fresh = *sharing == Sharing::fresh;
  const Shape& expected = result.layout_open && !fresh ? plan.source().array->shape : result.shape;
  if (!got) return Choice{&expected, *sharing, std::nullopt, outcome.source_kept};
  if ((!fresh || !result.layout_open) && !equivalent(expected, got->shape)) {
    fail({Aspect::shape, step_}, fmt::format("expected {}, got {}", shape_text(expected),
                                             shape_text(got->shape))) = claim_of_layout(expected);
    return std::nullopt;
  }
  // Its storage may have stayed where it was, with the other holders and in any layout.
  if (plan.in_place && !plan.detaches && has(plan.features, Feature::other_holders))
    return Choice{&got->shape};
  if (fresh && !(check_fresh_address(plan, *got) && check_fresh_layout(plan, got->shape))) {
    return std::nullopt;
  }

  record.shown[index_of(Detail::space)] = got->space_known;
  record.shown[index_of(Detail::layout)] = got->layout_known;
  record.shown[index_of(Detail::address)] = got->address.has_value();
  const Entry* source = plan.source().array;
  if (got->address && source != nullptr && has_elements(record)) {
    for_each_buffer(*source, [&](const Entry& buffer) {
      record.sharing_shown |=
          ledger().storage(buffer.storage).address && comparable(buffer.space, got->space);
    });
  }
  if (topology().spaces().size() > 1) counter_.matched(Aspect::space, step_);
  if (!got->devices.empty()) counter_.matched(Aspect::devices, step_);
  counter_.matched(Aspect::sharing, step_);
  return Choice{&got->shape, *sharing, got->address, outcome.source_kept};
}

void Judge::judge_describe(const Entry& array, const Outcome& outcome) {
  if (array.shards) return judge_described_shards(array, outcome);
  const auto& got = outcome.description;
  const std::size_t failures_before = failures_.size();
  if (!got) {
    fail({Aspect::layout, step_}, "expected a description, got none");
  } else if (check_description(*got, array.shape, array.space, array.made_at) &&
             !has(array.traits, Feature::byte_strides) && !equivalent(got->shape, array.shape)) {
    fail({Aspect::layout, array.made_at},
         fmt::format("{} was {}, and is now said to be {}", label(array.name),
                     shape_text(array.shape), shape_text(got->shape))) =
        claim_of_layout(array.shape);
  }
  if (failures_.size() == failures_before) return;
  if (const std::optional<Blame> refused = history_.for_refused_change(step_, array)) {
    Failure& failure = failures_.back();
    failure.step = refused->step;
    failure.cause = history_[refused->step].cause;
    failure.cause.rule = rule_broken(refused->aspect);
  }
}

}  // namespace memspace::judging
