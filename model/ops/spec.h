// All that the specification says of one op. Each has a file in this folder, which defines
// `OpSpec specify(Of<op::Name>)`.
#pragma once

#include <string_view>
#include <vector>

#include "model/op_types.h"
#include "model/ops/fields.h"
#include "model/reference/plan.h"

namespace memspace {
namespace reference {
class Planner;
class Contents;
}  // namespace reference

template <typename Body>
using Of = std::type_identity<Body>;

struct OpSpec {
  enum class Queue : std::uint8_t { never, optional, required };
  enum class Shards : std::uint8_t {
    never,
    operands,  // may be sharded
    optional,  // and so may its result
    required,  // its result is sharded, and its operands are not
  };

  std::string_view name;
  reference::Action action{};
  std::optional<reference::Role> makes;  // a view of a host array is a host array
  char label = 'x';                      // that its results' names start with
  Queue queue = Queue::never;
  std::optional<Feature> core;  // if every backend does it, what it does it with
  bool in_place = false;        // it binds its first operand's name to new storage
  Shards shards = Shards::never;
  std::vector<Field> fields;
  // When it is valid, what it touches and what it makes.
  void (*plan)(reference::Planner&, const Op&) = nullptr;
  // Its effect on values, if it has one. `made` is what it has bound.
  void (*values)(reference::Contents&, const Op&, const reference::Plan&,
                 const reference::Entry* made) = nullptr;

  // Derived from the above.
  Op blank;
  std::vector<Field> operands;
  std::vector<Field> gated;  // those that have a feature
  std::optional<Field> mode;
};

const OpSpec& spec_of(OpKind kind);
inline bool makes_a_result(OpKind kind) { return spec_of(kind).makes.has_value(); }
inline bool takes_a_queue(OpKind kind) { return spec_of(kind).queue == OpSpec::Queue::optional; }

// By the index of a ViewKind. In view.cpp.
struct ViewSpec {
  std::string_view name;
  ViewKind blank;
  std::vector<Field> fields;
};
const std::vector<ViewSpec>& view_specs();

// Calls `visit` with each Field and the op's FieldRef for it, and after a kind of view with its
// own. An op that is const is not to be changed through them.
template <typename Visit>
void for_each_field(const Op& op, Visit visit) {
  auto& owner = const_cast<Op&>(op);
  for (const Field& field : spec_of(op.kind()).fields) {
    const FieldRef ref = field.in(owner);
    std::visit([&](auto value) { visit(field, value); }, ref);
    if (const auto* how = std::get_if<ViewOrWhole>(&ref); how != nullptr && !*how->second) {
      for (const Field& part : view_specs()[how->first->index()].fields) {
        std::visit([&](auto value) { visit(part, value); }, part.in(owner));
      }
    }
  }
}

// Calls `visit` on each name that the op uses, its queue last. `AnOp` is Op or const Op.
template <typename AnOp, typename Visit>
void for_each_operand(AnOp& op, Visit visit) {
  for (const Field& field : spec_of(op.kind()).operands) {
    const FieldRef ref = field.in(const_cast<Op&>(op));
    if (const auto* name = std::get_if<Name*>(&ref)) {
      visit(**name);
    } else if (const auto* names = std::get_if<std::vector<Name>*>(&ref)) {
      for (Name& each : **names) visit(each);
    } else if (auto& given = *std::get<std::optional<Name>*>(ref)) {
      visit(*given);
    }
  }
  if (op.queue) visit(*op.queue);
}

// For one of OpSpec::gated.
bool is_set(const Field& option, const Op& op);

// The name that stands for what the op makes, or for what it changes in place.
std::optional<Name> name_bound_by(const Op& op);

// Calls `visit` on each SpaceId and DeviceId that the op names.
template <typename Visit>
void for_each_place(const Op& op, Visit visit) {
  if (op.sharding) {
    Sharding sharding = *op.sharding;
    for (DeviceId& device : sharding.devices) visit(device);
    if (sharding != *op.sharding)
      const_cast<Op&>(op).sharding = std::make_shared<Sharding>(std::move(sharding));
    return;
  }
  for_each_field(op, Overloaded{[&](const Field&, SpaceId* space) { visit(*space); },
                                [&](const Field&, DeviceId* device) { visit(*device); },
                                [&](const Field&, Place* place) { std::visit(visit, *place); },
                                [&](const Field&, std::optional<Place>* place) {
                                  if (*place) std::visit(visit, **place);
                                },
                                [](const Field&, auto) {}});
}

// Makes its result one buffer, in the space of its first shard. In shards.cpp.
void remove_sharding(Op& op, const Topology& topology);

// What memspace adds to a program in order to see its state. Each is in the file of its op.
Op read_of(Name array);
Op free_of(Name name);
Op fill_of(Name array, Type type);
Op read_only_host_array(const Shape& shape, SpaceId space, Name result);
Op usage_of_every_space();
Op sync_of_everything();

// Whether the op opens a compiled group, or closes one. In compiled.cpp.
bool opens_a_group(const Op& op);
bool closes_a_group(const Op& op);
bool can_be_compiled(const Op& op);

// Whether addresses in different spaces can be compared, which a backend declares for put.
bool has_one_address_space(const Capabilities& capabilities);

// After its places have changed: a host array whose space is of no host kind goes to the usual one.
void keep_host_arrays_on_the_host(Op& op, const Topology& topology);

// Makes `shape`, which starts as that of the op's first operand, what the field says of the result.
// Nothing is checked.
void outline(Shape& shape, const Field& field, const FieldRef& ref);
// Likewise for the positions `at`. The extent that a mask leaves is -1, since its values decide it.
void outline_selection(Dims& dims, const Shape& at, std::size_t axis);

}  // namespace memspace
