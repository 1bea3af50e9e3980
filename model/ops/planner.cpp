#include "model/ops/planner.h"

#include <algorithm>

namespace memspace::reference {
namespace {

std::optional<Mode> mode_of(const Op& op, const OpSpec& spec) {
  if (!spec.mode) return std::nullopt;
  const FieldRef ref = spec.mode->in(const_cast<Op&>(op));
  if (const auto* mode = std::get_if<Mode*>(&ref)) return **mode;
  return *std::get<bool*>(ref) ? Mode::donate : Mode::copy;
}

bool has_axis_without_positions(const Op& op) {
  return visit_op(op, [](const auto& body) {
    if constexpr (requires { body.at; }) return body.axis != 0 && !body.at;
    return false;
  });
}

// An array is taken to be read-only or lazy if it may share one that is, though it may be a copy.
bool rests_on_a_guess(const Plan& plan, const Ledger& ledger) {
  const Entry* array = plan.target() ? plan.target().array : plan.source().array;
  if (array == nullptr || !array->has_storage() ||
      (array->uses_storage() && !ledger.storage(array->storage).frozen)) {
    return false;
  }
  const Feature refusal = plan.objection ? plan.objection->refusal : Feature::basic;
  if (refusal == Feature::refuse_readonly) return true;
  const bool undoes =
      plan.action == Action::view && plan.result() && !is_lazy(plan.result()->traits);
  return is_lazy(array->traits) && (refusal == Feature::refuse_view || undoes);
}

// For an option that is set. The values of two decide which feature it is.
Feature asked_by(const Field& field, const Op& op, const Ledger& ledger) {
  const FieldRef ref = field.in(const_cast<Op&>(op));
  if (const auto* lazy = std::get_if<std::optional<op::Lazy>*>(&ref);
      lazy && **lazy == op::Lazy::neg)
    return Feature::lazy_neg;
  const auto* at = std::get_if<std::optional<Name>*>(&ref);
  const Entry* positions = at != nullptr ? ledger.find(***at) : nullptr;
  return positions != nullptr && positions->shape.type == Type::pred ? Feature::mask
                                                                     : *field.feature;
}

}  // namespace

Plan plan_placement(const Op& op, const Ledger& ledger, const Topology& topology,
                    const Capabilities& capabilities, const Contents* contents) {
  const OpSpec& spec = spec_of(op.kind());
  Plan plan{spec.action, mode_of(op, spec)};
  Planner planner{plan, op, ledger, topology, capabilities, contents};
  plan.in_place = spec.in_place;
  planner.needs(Feature::basic);
  planner.needs(Feature::queued, op.queue && spec.queue == OpSpec::Queue::optional);
  planner.needs(Feature::fail, op.fail != 0);
  for (const Field& field : spec.gated) {
    if (is_set(field, op)) planner.needs(asked_by(field, op, ledger));
  }
  bool any_shards = op.sharding || spec.shards == OpSpec::Shards::required;
  for_each_operand(op, [&](Name name) {
    const Entry* entry = ledger.find(name);
    any_shards |= entry != nullptr && entry->shards;
    if (entry == nullptr) {
      plan.objection = {Objection::Kind::unbound,
                        "it uses the result of an op that did not happen"};
    } else if (!entry->alive && !plan.objection) {
      plan.objection = invalid(Feature::refuse_dead, "it uses a freed or consumed name");
      plan.objection->other_step = entry->died_at;
    }
  });
  if (any_shards && !planner.sharding_is_sound(spec)) return plan;
  if (has_axis_without_positions(op)) plan.objection = undefined("axis= needs at=");
  if (plan.objection || (op.queue && !planner.expect_role(*op.queue, Role::queue))) return plan;
  if (spec.plan != nullptr) spec.plan(planner, op);
  if (any_shards) planner.split();
  if (rests_on_a_guess(plan, ledger))
    plan.objection = undefined("the backend did not say whether its operand is a copy");
  return plan;
}

Choice most_sharing(const Plan& plan) {
  const Result* result = plan.result();
  if (result == nullptr) return {};
  if (!result->may_share) return {&result->shape, Sharing::fresh};
  return {result->layout_open ? &plan.source().array->shape : &result->shape, Sharing::shared};
}

Elements source_as(Type type, const Contents& contents, const Plan& plan) {
  Elements elements = contents.load(plan.source());
  const Type from = plan.source().array->shape.type;
  if (from == type) return elements;
  for (Element& element : elements) {
    if (element) element = converted(*element, from, type, plan.inexact);
  }
  return elements;
}

void copy_unless_shared(Contents& contents, const Op& /*op*/, const Plan& plan, const Entry* made) {
  if (made->storage != plan.source().array->storage)
    contents.store({made}, source_as(made->shape.type, contents, plan));
}

bool Planner::object(const Objection& objection) {
  plan.objection = objection;
  return false;
}

bool Planner::expect_role(Name name, Role role) {
  return require(ledger.find(name)->role == role, undefined("an operand is of the wrong kind"));
}

bool Planner::use_array(Regions& regions, Name name) {
  const Entry& array = *regions.emplace_back(Region{ledger.find(name)}).array;
  if (!array.is_array()) return object(undefined("an operand is no array"));
  plan.features |= array.traits;
  if (!plan.type) plan.type = array.shape.type;
  return true;
}

bool Planner::use_source(Name name) {
  if (!use_array(plan.sources, name)) return false;
  needs(plan.sources.back().array->role == Role::host ? Feature::from_host : Feature::from_buffer);
  return true;
}

bool Planner::use_target(Name name, const std::optional<Window>& window) {
  if (!use_array(plan.targets, name) || (window && !narrow(plan.targets.back(), *window)))
    return false;
  const Entry& target = *plan.targets.back().array;
  const Storage& storage = ledger.storage(target.storage);
  needs(target.role == Role::host ? Feature::into_host : Feature::into_buffer);
  needs(Feature::write_shared, storage.lent);
  needs(Feature::window, window.has_value());
  if (storage.frozen) return object(undefined("the backend did not say who shares its target"));
  const SelfOverlap overlap = self_overlap(plan.targets.back());
  plan.may_refuse |= overlap == SelfOverlap::interleaved;
  return require(overlap != SelfOverlap::certain,
                 invalid(Feature::refuse_self_overlap, "the target's elements overlap each other"));
}

static std::int64_t start_of(const Region& region) {
  const bool boxed = region.window && !region.picks && region.count() > 0;
  return boxed ? position_of(*region.array, region.window->start).byte : region.array->offset;
}

bool Planner::target_is_writable() {
  const Entry& target = *plan.target().array;
  if (!has(target.traits, Feature::readonly)) return true;
  // A library may see that there is nothing to do before it looks at the flag.
  const Entry* from = plan.source().array;
  const bool onto_itself = from != nullptr && from->storage == target.storage &&
                           start_of(plan.source()) == start_of(plan.target()) &&
                           plan.source().dims() == plan.target().dims();
  return object(onto_itself || plan.target().count() == 0
                    ? undefined("a read-only array need not refuse a write that changes nothing")
                    : invalid(Feature::refuse_readonly, "the target is read-only"));
}

bool Planner::narrow(Region& region, Window window) {
  const Dims& dims = region.array->shape.dims;
  if (window.start.size() != dims.size() || window.size.size() != dims.size()) {
    return object(invalid(Feature::refuse_shape, "the window's rank is not the array's"));
  }
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (window.size[axis] > dims[axis]) {
      return object(invalid(Feature::refuse_window, "the window is larger than the array"));
    }
    const auto start =
        std::clamp<std::int64_t>(window.start[axis], 0, dims[axis] - window.size[axis]);
    needs(Feature::clamp, start != window.start[axis]);
    window.start[axis] = start;
  }
  needs(Feature::empty, element_count(window.size) == 0);
  region.window = std::move(window);
  return true;
}

void Planner::may_overlap() {
  // A library decides whether to refuse before it reads the positions.
  const auto reach = [](const Region& region) {
    return region.picks ? Region{region.array} : region;
  };
  const bool overlap =
      (plan.source() && share_a_byte(reach(plan.source()), reach(plan.target()))) ||
      (plan.positions && share_a_byte(plan.positions, {plan.target().array}));
  needs(Feature::overlap, overlap);
  // What has no elements shares no byte with the target, but indexing may ask only whose storage
  // it is in.
  const auto is_empty_within = [&](const Region& region) {
    return region && region.count() == 0 && region.array->storage == plan.target().array->storage;
  };
  plan.may_refuse |=
      overlap ||
      (plan.positions && (is_empty_within(plan.positions) || is_empty_within(plan.source())));
}

void Planner::moves(const Entry& from, SpaceId space) {
  plan.reads = true;
  if (from.role != Role::host)
    needs(from.space == space ? Feature::same_space : Feature::cross_space);
  needs(Feature::cross_context, !topology.share_a_context(from.space, space));
}

void Planner::reads_host_until(HostUntil until) {
  if (!op.queue || source().role != Role::host) return;
  plan.reads_at_once = until == HostUntil::returned;
  needs(Feature::host_until_done, until == HostUntil::done);
}

bool Planner::same_type(const Entry& a, const Entry& b) {
  return require(a.shape.type == b.shape.type, invalid(Feature::refuse_type, "the types differ"));
}

bool Planner::converts(Type from, Type to) {
  plan.inexact = {capabilities.declares(op.kind(), Feature::convert_wraps),
                  capabilities.declares(op.kind(), Feature::convert_rounds)};
  return require(from == to || (from != Type::f8e8m0fnu && to != Type::f8e8m0fnu),
                 invalid(Feature::refuse_type, "f8e8m0fnu converts to and from no other type"));
}

bool Planner::allows_relayout(bool relayout) {
  return require(relayout || !(plan.positions || has(plan.features, Feature::convert) ||
                               is_encoded(plan.features)),
                 undefined("relayout=no goes with no at=, convert= or encoded host array"));
}

bool Planner::keeps_order(const Shape& a, const Shape& b) {
  const Agreement agreement = same_order_and_size(a, b);
  plan.may_refuse |= agreement == Agreement::moot;
  return require(agreement != Agreement::no,
                 invalid(Feature::refuse_relayout, "the dimension order or element size changes"));
}

bool Planner::check_shape(const Shape& shape, SpaceId space) {
  const Layout& layout = shape.layout;
  if (!has_usable_element_size(shape)) {
    return object(undefined("E(n) can only pack a type of 1, 2 or 4 bits, at its own width"));
  }
  if (!layout.minor_to_major.empty() && layout.minor_to_major.size() != shape.rank()) {
    return object(undefined("the layout's rank is not the array's"));
  }
  if (!size_fits(shape)) return object(overflow());
  plan.features |= traits_of(shape);
  return require(!layout.color || *layout.color == topology.space(space).color,
                 invalid(Feature::refuse_space, "the layout's S(n) contradicts the space"));
}

bool Planner::makes(Type type, const Dims& dims, SpaceId space,
                    const std::optional<Layout>& layout) {
  plan.results.push_back({{type, dims, layout.value_or(Layout{})},
                          space,
                          !layout,
                          spec_of(op.kind()).makes.value_or(Role::buffer)});
  if (!check_shape(result().shape, space)) return false;
  needs(Feature::huge, byte_size(result().shape) > huge_bytes);
  return true;
}

void Planner::shares(Shape shape, SpaceId space, std::int64_t offset) {
  plan.results.push_back({.shape = std::move(shape),
                          .space = space,
                          .role = *spec_of(op.kind()).makes,
                          .may_be_fresh = false,
                          .may_share = true,
                          .offset = offset});
}

bool Planner::result_fits_source() {
  return result().shape.type == source().shape.type && !is_encoded(source().traits) &&
         capabilities.can_share(source().space, result().space) &&
         (result().layout_open || equivalent(result().shape, source().shape));
}

// In another layout, which a donation may rearrange in place.
bool Planner::result_fills_source() {
  return capabilities.can_share(source().space, result().space) &&
         source().shape.layout.strides.empty() && result().shape.layout.strides.empty() &&
         byte_size(result().shape) == byte_size(source().shape);
}

bool Planner::donates() {
  needs(Feature::donate);
  if (source().role == Role::host) return object(undefined("a host array cannot be donated"));
  if (is_lazy(source().traits) || has(source().traits, Feature::readonly))
    return object(undefined("a lazy or read-only array cannot be donated"));
  const Storage& storage = ledger.storage(source().storage);
  const bool alone = storage.names == 1 || (storage.users == 1 && source().uses_storage());
  plan.dropped = &source();
  plan.may_refuse |= storage.names > 1;
  result().may_take = alone && (result_fits_source() || result_fills_source());
  return true;
}

void Planner::place_source(SpaceId space, const std::optional<Layout>& layout, Mode mode,
                           std::optional<Type> type) {
  moves(source(), space);
  needs(Feature::layout, layout.has_value());
  needs(Feature::may_alias, mode == Mode::may_alias);
  needs(Feature::alias, mode == Mode::alias);
  needs(Feature::donate, mode == Mode::donate);
  if (type && !converts(source().shape.type, *type)) return;
  if (!makes(type.value_or(source().shape.type), source().shape.dims, space, layout)) return;
  if (mode == Mode::donate) donates();
  if (is_sharded() || (mode != Mode::may_alias && mode != Mode::alias)) return;
  result().may_share = result_fits_source();
  // Nothing shows whether an empty one shares.
  if (has(source().traits, Feature::empty) && result().shape.type == source().shape.type)
    result().traits = inherited_from(source().traits);
  if (mode != Mode::alias) return;
  plan.reads = false;
  plan.may_refuse = true;
  // An empty buffer is neither shared nor distinct, so either answer is right.
  result().may_be_fresh = has(source().traits, Feature::empty);
  require(result().may_share || result().may_be_fresh,
          invalid(Feature::basic, "that space and layout cannot share the source's storage"));
}

bool Planner::makes_from_source(const std::optional<Place>& place,
                                const std::optional<Layout>& layout, bool relayout) {
  const Shape& from = source().shape;
  if (source().shards && !place && !op.sharding)
    return object(undefined("what is made of a sharded array needs a place or a sharding"));
  const SpaceId space = space_at(place.value_or(source().space));
  moves(source(), space);
  needs(Feature::layout, layout.has_value());
  needs(Feature::no_relayout, !relayout);
  if (!allows_relayout(relayout) || !makes(from.type, source_region().dims(), space, layout))
    return false;
  if (relayout) return true;
  if (layout) return keeps_order(from, result().shape);
  result().keeps_order = true;
  result().shape.layout.minor_to_major = dimension_order(from);
  result().shape.layout.element_bits = from.layout.element_bits;
  return true;
}

}  // namespace memspace::reference
