// shard and assemble, which go between a sharded array and its buffers; and what a sharding adds
// to the plan of any other op.
#include "model/reference/shards.h"

#include <algorithm>
#include <set>

#include "model/layout/sharding.h"
#include "model/ops/planner.h"

namespace memspace {

using namespace reference;

static bool is_well_formed(const Sharding& sharding, const Topology& topology) {
  std::size_t tiles = 1;
  for (const std::int64_t count : sharding.tiles) {
    if (count < 1 || std::cmp_greater(count, sharding.devices.size() / tiles)) return false;
    tiles *= count;
  }
  const std::set<DeviceId> distinct{sharding.devices.begin(), sharding.devices.end()};
  return !distinct.empty() && distinct.size() == sharding.devices.size() &&
         distinct.size() <= Sharding::max_devices && distinct.size() % tiles == 0 &&
         std::ranges::all_of(distinct, [&](DeviceId device) {
           return index_of(device) < topology.devices().size() &&
                  space_of(device, sharding.kind, topology);
         });
}

// Of what the op would make, were it valid.
static std::size_t rank_of_result(const Op& op, const Ledger& ledger) {
  std::optional<Shape> shape;
  for_each_operand(op, [&](Name name) {
    if (!shape) shape = ledger.find(name)->shape;
  });
  if (!shape) shape.emplace();
  for_each_field(op, [&](const Field& field, auto value) { outline(*shape, field, value); });
  return shape->rank();
}

bool Planner::sharding_is_sound(const OpSpec& spec) {
  using enum OpSpec::Shards;
  needs(Feature::sharded);
  if (plan.objection && plan.objection->kind == Objection::Kind::unbound) return false;
  return require(spec.shards != never, undefined("this op takes no sharded array; name a shard")) &&
         require(spec.shards == optional || (spec.shards == required) == (op.sharding != nullptr),
                 undefined("only what alloc, put, slice, update, compute and assemble make has a "
                           "sharding")) &&
         require(!op.sharding || is_well_formed(*op.sharding, topology),
                 undefined("the sharding's devices do not fit its tiles or the topology")) &&
         require(!op.sharding || op.sharding->tiles.empty() ||
                     op.sharding->tiles.size() == rank_of_result(op, ledger),
                 undefined("the sharding's rank is not the result's"));
}

SpaceId Planner::space_at(const Place& place) const {
  if (!op.sharding) return space_of(place, topology);
  return *space_of(op.sharding->devices.front(), op.sharding->kind, topology);
}

// What a backend has to declare of the shardings that meet in the op.
static void note_shardings(Planner& p) {
  std::vector<const Sharding*> all;  // null for a buffer that has none
  const auto note = [&](const Sharding* sharding, const Dims& dims) {
    all.push_back(sharding);
    if (sharding == nullptr) return;
    p.needs(Feature::uneven_shards, !layout::is_even(*sharding, dims));
    p.needs(Feature::other_kinds, sharding->kind != SpaceKind::device);
  };
  for (const Region& source : p.plan.sources) {
    const Entry& array = *source.array;
    if (array.role == Role::buffer)
      note(array.shards ? array.shards->sharding.get() : nullptr, array.shape.dims);
  }
  if (p.plan.result()) note(p.op.sharding.get(), p.result().shape.dims);
  p.needs(Feature::other_devices,
          p.plan.action != Action::view && std::ranges::any_of(all, [&](const Sharding* one) {
            return one == nullptr || all.front() == nullptr || one->devices != all.front()->devices;
          }));
}

static std::vector<Part> parts_of(const Result& whole, const Sharding* sharding,
                                  const Topology& topology) {
  const Shape& shape = whole.shape;
  if (sharding == nullptr) return {{{}, {Dims(shape.rank(), 0), shape.dims}, shape, whole.space}};
  std::vector<Part> parts;
  for (const DeviceId device : sharding->devices) {
    const Window window = layout::window_of(*sharding, shape.dims, parts.size());
    parts.push_back({device,
                     window,
                     {shape.type, window.size, shape.layout},
                     *space_of(device, sharding->kind, topology)});
  }
  return parts;
}

static void split_sharing(Planner& p) {
  Plan& plan = p.plan;
  const Entry& source = p.source();
  if (plan.mode == Mode::donate) {
    for_each_buffer(source, [&](const Entry& buffer) {
      plan.may_refuse |= p.ledger.storage(buffer.storage).names > 1;
    });
  }
  if (plan.mode != Mode::may_alias && plan.mode != Mode::alias) return;
  bool all_can = true;
  for (const Part& part : plan.parts) {
    if (element_count(part.shape.dims) == 0) continue;
    const bool can = !ways_to_share(plan, part, p.capabilities).empty();
    p.result().may_share |= can;
    all_can &= can;
  }
  if (plan.mode != Mode::alias) return;
  plan.may_refuse = true;
  p.require(all_can, invalid(Feature::basic, "a shard cannot share the source's storage"));
}

void Planner::split() {
  for (const Feature replaced : {Feature::same_space, Feature::cross_space, Feature::cross_context})
    plan.features.reset(index_of(replaced));
  if (!require(!plan.positions && !has(plan.features, Feature::no_relayout),
               undefined("at= and relayout=no go with no sharded array")))
    return;
  note_shardings(*this);
  if (plan.objection || !plan.result() || plan.action == Action::view) return;

  plan.parts = parts_of(result(), op.sharding.get(), topology);
  std::set<SpaceId> from, to;
  for (const Region& region : plan.sources)
    for_each_buffer(*region.array, [&](const Entry& buffer) { from.insert(buffer.space); });
  for (const Part& part : plan.parts) {
    if (to.insert(part.space).second && !check_shape(result().shape, part.space)) return;
  }
  const auto is_in_another_context = [&](const Device& device) {
    return device.context != topology.devices().front().context;
  };
  if (std::ranges::any_of(topology.devices(), is_in_another_context)) {
    for (const SpaceId a : from) {
      for (const SpaceId b : to) needs(Feature::cross_context, !topology.share_a_context(a, b));
    }
  }
  if (plan.source()) split_sharing(*this);
}

void remove_sharding(Op& op, const Topology& topology) {
  const std::shared_ptr<const Sharding> sharding = std::exchange(op.sharding, nullptr);
  const DeviceId first = sharding->devices.front();
  const Place place = space_of(first, sharding->kind, topology).value_or(SpaceId{});
  for_each_field(op, Overloaded{[&](const Field&, Place* field) { *field = place; },
                                [&](const Field&, std::optional<Place>* field) { *field = place; },
                                [&](const Field&, DeviceId* field) { *field = first; },
                                [](const Field&, auto) {}});
}

static void plan_shard(Planner& p, const Op& op) {
  const op::Shard& request = *op.as<op::Shard>();
  if (!p.use_source(request.source) ||
      !p.require(p.source().shards != nullptr, undefined("the array is not sharded")))
    return;
  note_shardings(p);
  const std::vector<Shard>& all = p.source().shards->all;
  const auto shard = std::ranges::find(all, request.device, &Shard::device);
  if (!p.require(shard != all.end(), invalid(Feature::refuse_view, "the device holds no shard")))
    return;
  p.source_region() = {shard->buffer};
  p.plan.features |= shard->buffer->traits;
  p.shares(shard->buffer->shape, shard->buffer->space);
  p.result().traits = inherited_from(shard->buffer->traits);
}

OpSpec specify(Of<op::Shard>) {
  return {.name = "shard",
          .action = Action::view,
          .makes = Role::buffer,
          .label = 's',
          .shards = OpSpec::Shards::operands,
          .fields = {word<&op::Shard::source>("source", "a sharded array"),
                     word<&op::Shard::device>("device", "a device")},
          .plan = plan_shard};
}

static void plan_assemble(Planner& p, const Op& op) {
  const auto& [shape, buffers] = *op.as<op::Assemble>();
  for (const Name name : buffers) {
    if (!p.expect_role(name, Role::buffer) || !p.use_source(name)) return;
    const Entry& buffer = *p.plan.sources.back().array;
    if (!p.require(!buffer.shards && !is_lazy(buffer.traits),
                   undefined("a shard is neither sharded nor lazy")))
      return;
  }
  const Sharding& sharding = *op.sharding;
  if (!p.require(shape.layout == Layout{},
                 undefined("each shard keeps its own layout, so the shape takes none")) ||
      !p.require(size_fits(shape), undefined("the array's size does not fit in 63 bits")))
    return;
  p.plan.features |= traits_of(shape);
  p.shares(shape, p.space_at({}));
  if (!p.require(buffers.size() == sharding.devices.size(),
                 invalid(Feature::refuse_shape, "there is not one buffer for each device")))
    return;
  p.plan.parts = parts_of(p.result(), &sharding, p.topology);
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Entry& buffer = *p.plan.sources[i].array;
    const Part& part = p.plan.parts[i];
    if (!p.require(buffer.shape.type == shape.type,
                   invalid(Feature::refuse_type, "a buffer is of another type")) ||
        !p.require(buffer.shape.dims == part.shape.dims,
                   invalid(Feature::refuse_shape, "a buffer's extents are not its tile's")) ||
        !p.require(buffer.space == part.space,
                   invalid(Feature::refuse_space, "a buffer is not in its shard's space")))
      return;
  }
}

OpSpec specify(Of<op::Assemble>) {
  return {.name = "assemble",
          .action = Action::view,
          .makes = Role::buffer,
          .shards = OpSpec::Shards::required,
          .fields = {word<&op::Assemble::shape>("", "a shape, such as f32[4,4]"),
                     word<&op::Assemble::buffers>("buffers", "a buffer")},
          .plan = plan_assemble};
}

}  // namespace memspace
