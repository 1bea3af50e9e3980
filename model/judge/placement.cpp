// The part of the judge that reads a backend's description of a result.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "model/judge/display.h"
#include "model/judge/judge.h"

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

// Whether an array reaches `byte` only because of its tiles. If another one starts there, they were
// likely reported and not allocated.
bool only_pads_at(const Shape& shape, std::uint64_t byte) {
  return has(reference::traits_of(shape), Feature::tiles) &&
         std::cmp_less(byte, byte_size(shape)) &&
         std::cmp_greater_equal(byte, byte_size({shape.type, shape.dims}));
}

bool makes_host_array(const Facts& op) { return op.action == Action::create && !op.makes_buffer; }

// The shape with one element on each axis along which both it and its source repeat one.
Shape without_broadcast(Shape shape, const Shape& source) {
  for (std::size_t axis = 0; axis < source.layout.strides.size(); ++axis) {
    if (source.layout.strides[axis] == 0 && shape.layout.strides[axis] == 0) {
      shape.dims[axis] = std::min<std::int64_t>(shape.dims[axis], 1);
    }
  }
  return shape;
}

bool points_at(const Outcome& outcome, const Entry* source, const reference::Ledger& ledger) {
  if (source == nullptr || !outcome.description) return false;
  const auto base = ledger.storage(source->storage).address;
  return base.value_or(0) != 0 && outcome.description->address == *base + source->offset;
}

}  // namespace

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

bool Judge::comparable(SpaceId a, SpaceId b) const {
  const Capabilities& capabilities = machine_.capabilities();
  return has_one_address_space(capabilities) || capabilities.can_share(a, b) ||
         capabilities.can_share(b, a);
}

bool Judge::check_description(const Description& got, const Shape& shape, SpaceId space,
                              StepIndex made) {
  const Space& asked = topology().space(space);
  if (got.space != space) {
    const bool exists = index_of(got.space) < topology().spaces().size();
    fail({Aspect::space, made},
         fmt::format("expected the result in '{}', got it in '{}'", asked.name,
                     exists ? topology().space(got.space).name : "?"));
  } else if (!got.devices.empty() && !makes_host_array(history_[made]) &&
             !std::is_permutation(got.devices.begin(), got.devices.end(), asked.devices.begin(),
                                  asked.devices.end())) {
    fail({Aspect::devices, made},
         fmt::format("expected the result to belong to every device of '{}' ({}), got {}",
                     asked.name, device_names(asked.devices, topology()),
                     device_names(got.devices, topology())));
  } else if (got.shape.type != shape.type || got.shape.dims != shape.dims) {
    fail({Aspect::shape, made},
         fmt::format("expected {}, got {}", to_string(Shape{shape.type, shape.dims}),
                     to_string(Shape{got.shape.type, got.shape.dims})));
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
    return may_share && !empty ? Sharing::shared : Sharing::fresh;
  }
  const std::uint64_t address = *outcome.description->address;
  const auto distance = static_cast<std::int64_t>(address - (*base + source->offset));
  if (distance == result.offset) return may_share ? Sharing::shared : Sharing::taken;
  if (result.may_be_fresh) return Sharing::fresh;

  const auto size = static_cast<std::uint64_t>(ledger().storage(source->storage).bytes);
  fail({Aspect::sharing, step_},
       fmt::format(
           "expected the result at byte {} of {}, got it {}", result.offset, label(source->name),
           address - *base < size ? fmt::format("at byte {}", distance) : "in storage of its own"));
  return std::nullopt;
}

bool Judge::check_fresh_layout(const Plan& plan, const Shape& got) {
  if (!plan.result()->layout_open) return true;
  if (!got.layout.strides.empty()) {
    // Where buffers are never written, nothing can tell a copy of a broadcast from a broadcast.
    const bool may_repeat =
        plan.source() && plan.sources.size() == 1 && !writes_buffers(machine_.capabilities());
    const Entry array{.shape =
                          may_repeat ? without_broadcast(got, plan.source().array->shape) : got};
    if (reference::self_overlap({&array}) == reference::SelfOverlap::certain) {
      fail({Aspect::layout, step_},
           fmt::format("the elements of a new buffer overlap each other: {}", shape_text(got)));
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

// False only if check_fresh_address would find nothing. It spares a long program a look at every
// array: the storages of one size that could reach `first` are neighbours in the index.
bool Judge::may_overlap_live_storage(const Plan& plan, SpaceId space, std::uint64_t first,
                                     std::uint64_t size) {
  constexpr std::size_t few_arrays = 32;
  if (ledger().live().size() <= few_arrays) return true;
  for (; storages_indexed_ < ledger().storages().size(); ++storages_indexed_) {
    const auto id = static_cast<reference::StorageId>(storages_indexed_);
    const reference::Storage& storage = ledger().storage(id);
    const int digits = (std::bit_width(static_cast<std::uint64_t>(storage.bytes)) + 3) / 4;
    if (storage.address && storage.bytes > 0) by_address_.emplace(digits, *storage.address, id);
  }
  for (auto at = by_address_.begin(); at != by_address_.end();) {
    const int digits = std::get<0>(*at);
    at = by_address_.lower_bound(
        {digits, first - std::min(first, UINT64_MAX >> (64 - 4 * digits)), {}});
    while (at != by_address_.end() &&
           *at < std::tuple{digits, first + size, reference::StorageId{}}) {
      const reference::StorageId id = std::get<2>(*at);
      const reference::Storage& storage = ledger().storage(id);
      const bool gone = storage.users == 0 || quarantined_.contains(id);
      const bool held = lifetimes_known_ || !storage.last_drop ||
                        (plan.source() && plan.source().array->storage == id);
      if (!gone && held && first < *storage.address + storage.bytes &&
          (storage.lent || comparable(space, storage.space))) {
        return true;
      }
      at = gone ? by_address_.erase(at) : std::next(at);
    }
    at = by_address_.lower_bound({digits + 1, 0, {}});
  }
  return false;
}

bool Judge::check_fresh_address(const Plan& plan, const Description& got) {
  const std::uint64_t size = byte_size(got.shape);
  if (!got.address || size == 0) return true;
  const std::uint64_t first = *got.address + lowest_offset(got.shape) * byte_width(got.shape.type);
  const bool may_overlap = may_overlap_live_storage(plan, got.space, first, size);
  for (const Entry* other :
       std::span{ledger().live()}.first(may_overlap ? ledger().live().size() : 0)) {
    if (!other->uses_storage()) continue;
    const reference::Storage& storage = ledger().storage(other->storage);
    if (!storage.address || first >= *storage.address + storage.bytes ||
        *storage.address >= first + size || !comparable(got.space, other->space) ||
        quarantined_.contains(other->storage)) {
      continue;
    }
    const bool own_source = plan.source() && plan.source().array->storage == other->storage;
    // A name that was only assumed to share this storage may not be holding it.
    if (!own_source && !lifetimes_known_ && storage.last_drop) continue;
    const Blame sharing{Aspect::sharing, step_};
    Blame neighbour = sharing;
    if (only_pads_at(other->shape, first - *storage.address)) {
      neighbour = {Aspect::layout, storage.made_at};
    } else if (only_pads_at(got.shape, *storage.address - first)) {
      neighbour = {Aspect::layout, step_};
    }
    fail(own_source ? sharing : history_.for_early_release(other->storage).value_or(neighbour),
         fmt::format("expected new storage, got an address at byte {} of {}'s",
                     static_cast<std::int64_t>(first - *storage.address), label(other->name)));
    quarantine(other->storage);
    return false;
  }
  const Space& space = topology().space(got.space);
  if (!makes_host_array(history_[step_]) && first % space.alignment != 0) {
    fail({Aspect::space, step_},
         fmt::format("expected a multiple of {} bytes, the alignment of '{}', got {} past one",
                     space.alignment, space.name, first % space.alignment));
    return false;
  }
  return true;
}

std::optional<Choice> Judge::judge_result(const Plan& plan, const Outcome& outcome) {
  const reference::Result& result = *plan.result();
  const auto& got = outcome.description;
  History::Record& record = history_[step_];
  if (outcome.source_kept &&
      (!has(plan.features, Feature::donate) ||
       machine_.capabilities().declares(record.cause.op, Feature::consume))) {
    fail({Aspect::consumption, step_}, "expected the source to be consumed, but it is still alive");
    return std::nullopt;
  }
  if (got && !check_description(*got, result.shape, result.space, step_)) return std::nullopt;
  const std::optional<Sharing> sharing = judge_sharing(plan, outcome);
  if (!sharing) return std::nullopt;

  const bool fresh = *sharing == Sharing::fresh;
  const Shape& expected = result.layout_open && !fresh ? plan.source().array->shape : result.shape;
  if (!got) return Choice{&expected, *sharing, std::nullopt, outcome.source_kept};
  if ((!fresh || !result.layout_open) && !equivalent(expected, got->shape)) {
    fail({Aspect::shape, step_},
         fmt::format("expected {}, got {}", shape_text(expected), shape_text(got->shape)));
    return std::nullopt;
  }
  if (fresh && !(check_fresh_address(plan, *got) && check_fresh_layout(plan, got->shape))) {
    return std::nullopt;
  }

  record.shown[index_of(Detail::space)] = got->space_known;
  record.shown[index_of(Detail::layout)] = got->layout_known;
  record.shown[index_of(Detail::address)] = got->address.has_value();
  const Entry* source = plan.source().array;
  record.sharing_shown = got->address && source != nullptr && has_elements(record) &&
                         ledger().storage(source->storage).address &&
                         comparable(source->space, got->space);
  if (topology().spaces().size() > 1) counter_.matched(Aspect::space, step_);
  if (!got->devices.empty()) counter_.matched(Aspect::devices, step_);
  counter_.matched(Aspect::sharing, step_);
  return Choice{&got->shape, *sharing, got->address, outcome.source_kept};
}

void Judge::judge_describe(const Entry& array, const Outcome& outcome) {
  const auto& got = outcome.description;
  if (!got) {
    fail({Aspect::layout, step_}, "expected a description, got none");
  } else if (check_description(*got, array.shape, array.space, array.made_at) &&
             !equivalent(got->shape, array.shape)) {
    fail({Aspect::layout, array.made_at},
         fmt::format("{} was {}, and is now said to be {}", label(array.name),
                     shape_text(array.shape), shape_text(got->shape)));
  }
}

}  // namespace memspace::judging
