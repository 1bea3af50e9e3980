// One function for each op: when it is valid, what it touches and what it makes.
#include "model/reference/plan.h"

#include <algorithm>

#include "model/program.h"
#include "model/reference/traits.h"
#include "model/reference/views.h"

namespace memspace::reference {
namespace {

Action action_of(OpKind kind) {
  using enum Action;
  // In the order of OpKind.
  constexpr std::array actions{
      create,      create,     transfer,         borrow,    view,     transfer,
      fill,        transfer,   transfer,         compute,   lend,     transfer,
      drop,        schedule,   signal,           signal,    schedule, schedule,
      show_values, show_bytes, show_description, show_usage};
  static_assert(actions.size() == op_kind_count);
  return actions[index_of(kind)];
}

std::optional<Mode> mode_of(const Op& op) {
  if (const auto* put = op.as<op::Put>()) return put->mode;
  if (const auto* request = op.as<op::Import>()) return request->mode;
  if (const auto* update = op.as<op::Update>()) return update->donate ? Mode::donate : Mode::copy;
  return std::nullopt;
}

class Planner {
 public:
  Planner(Plan& plan, const Op& op, const Ledger& ledger, const Topology& topology,
          const Capabilities& capabilities)
      : plan_{plan}, op_{op}, ledger_{ledger}, topology_{topology}, capabilities_{capabilities} {}

  void run() {
    plan_.action = action_of(op_.kind());
    plan_.mode = mode_of(op_);
    needs(Feature::basic);
    needs(Feature::queued, op_.queue && takes_a_queue(op_.kind()));
    needs(Feature::fail, op_.fail != 0);
    for_each_operand(op_, [&](Name name) { check_alive(name); });
    if (plan_.objection) return;
    if (op_.queue && !expect_role(*op_.queue, Role::queue)) return;
    std::visit([&](const auto& body) { plan(body); }, op_.body);
  }

 private:
  // Each check below returns whether planning may go on.
  bool object(const Objection& objection) {
    plan_.objection = objection;
    return false;
  }
  bool require(bool holds, const Objection& otherwise) { return holds || object(otherwise); }
  void needs(Feature feature, bool when = true) { add(plan_.features, feature, when); }

  void check_alive(Name name) {
    const Entry* entry = ledger_.find(name);
    if (entry == nullptr) {
      object({Objection::Kind::unbound, "it uses the result of an op that did not happen"});
    } else if (!entry->alive && !plan_.objection) {
      object(invalid(Feature::refuse_dead, "it uses a freed or consumed name"));
      plan_.objection->other_step = entry->died_at;
    }
  }

  bool expect_role(Name name, Role role) {
    return require(ledger_.find(name)->role == role, undefined("an operand is of the wrong kind"));
  }

  bool use_array(Region& region, Name name) {
    region.array = ledger_.find(name);
    if (!region.array->is_array()) return object(undefined("an operand is no array"));
    plan_.features |= region.array->traits;
    if (!plan_.type) plan_.type = region.array->shape.type;
    return true;
  }

  bool use_source(Region& region, Name name) {
    if (!use_array(region, name)) return false;
    needs(region.array->role == Role::host ? Feature::from_host : Feature::from_buffer);
    return true;
  }

  bool use_target(Name name, const std::optional<Window>& window) {
    if (!use_array(plan_.target, name) || (window && !narrow(plan_.target, *window))) return false;
    const Entry& target = *plan_.target.array;
    const Storage& storage = ledger_.storage(target.storage);
    needs(target.role == Role::host ? Feature::into_host : Feature::into_buffer);
    needs(Feature::write_shared, storage.lent);
    needs(Feature::window, window.has_value());
    if (storage.frozen) return object(undefined("the backend did not say who shares its target"));
    const SelfOverlap overlap = self_overlap(plan_.target);
    plan_.may_refuse |= overlap == SelfOverlap::interleaved;
    return require(
        overlap != SelfOverlap::certain,
        invalid(Feature::refuse_self_overlap, "the target's elements overlap each other"));
  }

  bool narrow(Region& region, Window window) {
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

  // Bytes of `source` go to `space`.
  void moves(const Entry& source, SpaceId space) {
    plan_.reads = true;
    if (source.role != Role::host) {
      needs(source.space == space ? Feature::same_space : Feature::cross_space);
    }
    needs(Feature::cross_context, !topology_.share_a_context(source.space, space));
  }

  void reads_host_until(HostUntil until) {
    if (!op_.queue || plan_.source.array->role != Role::host) return;
    plan_.reads_at_once = until == HostUntil::returned;
    needs(Feature::host_until_done, until == HostUntil::done);
  }

  bool check_shape(const Shape& shape, SpaceId space) {
    const Layout& layout = shape.layout;
    if (!has_usable_element_size(shape)) {
      return object(undefined("E(n) can only pack a type of 1, 2 or 4 bits, at its own width"));
    }
    if (!layout.minor_to_major.empty() && layout.minor_to_major.size() != shape.rank()) {
      return object(undefined("the layout's rank is not the array's"));
    }
    if (!size_fits(shape)) return object(overflow());
    plan_.features |= traits_of(shape);
    return require(!layout.color || *layout.color == topology_.space(space).color,
                   invalid(Feature::refuse_space, "the layout's S(n) contradicts the space"));
  }

  bool makes(Type type, const Dims& dims, SpaceId space, const std::optional<Layout>& layout) {
    plan_.result.emplace(Result{{type, dims, layout.value_or(Layout{})}, space, !layout});
    if (!check_shape(plan_.result->shape, space)) return false;
    needs(Feature::huge, byte_size(plan_.result->shape) > huge_bytes);
    return true;
  }

  // The result is another name for the source's elements.
  void shares(SpaceId space) {
    plan_.result.emplace(Result{plan_.source.array->shape, space});
    plan_.result->may_be_fresh = false;
    plan_.result->may_share = true;
  }

  bool result_fits_source() const {
    const Entry& source = *plan_.source.array;
    const Result& result = *plan_.result;
    return capabilities_.can_share(source.space, result.space) &&
           (result.layout_open || equivalent(result.shape, source.shape));
  }

  // In another layout, which a donation may rearrange in place.
  bool result_fills_source() const {
    const Entry& source = *plan_.source.array;
    const Result& result = *plan_.result;
    return capabilities_.can_share(source.space, result.space) &&
           source.shape.layout.strides.empty() && result.shape.layout.strides.empty() &&
           byte_size(result.shape) == byte_size(source.shape);
  }

  bool donates() {
    const Entry& source = *plan_.source.array;
    needs(Feature::donate);
    if (source.role == Role::host) return object(undefined("a host array cannot be donated"));
    const Storage& storage = ledger_.storage(source.storage);
    const bool alone = storage.names == 1 || (storage.users == 1 && source.uses_storage());
    plan_.dropped = &source;
    plan_.may_refuse |= storage.names > 1;
    plan_.result->may_take = alone && (result_fits_source() || result_fills_source());
    return true;
  }

  void place_source(SpaceId space, const std::optional<Layout>& layout, Mode mode) {
    const Entry& source = *plan_.source.array;
    moves(source, space);
    needs(Feature::layout, layout.has_value());
    needs(Feature::may_alias, mode == Mode::may_alias);
    needs(Feature::alias, mode == Mode::alias);
    needs(Feature::donate, mode == Mode::donate);
    if (!makes(source.shape.type, source.shape.dims, space, layout)) return;
    if (mode == Mode::donate) donates();
    if (mode != Mode::may_alias && mode != Mode::alias) return;
    plan_.result->may_share = result_fits_source();
    if (mode != Mode::alias) return;
    plan_.reads = false;
    plan_.may_refuse = true;
    // An empty buffer is neither shared nor distinct, so either answer is right.
    plan_.result->may_be_fresh = has(source.traits, Feature::empty);
    require(plan_.result->may_share || plan_.result->may_be_fresh,
            invalid(Feature::basic, "that space and layout cannot share the source's storage"));
  }

  bool same_type(const Entry& a, const Entry& b) {
    return require(a.shape.type == b.shape.type, invalid(Feature::refuse_type, "the types differ"));
  }

  bool keeps_order(const Shape& a, const Shape& b) {
    const Agreement agreement = same_order_and_size(a, b);
    plan_.may_refuse |= agreement == Agreement::moot;
    return require(
        agreement != Agreement::no,
        invalid(Feature::refuse_relayout, "the dimension order or element size changes"));
  }

  // The result of slice or update.
  template <typename Body>
  bool makes_from_source(const Body& body) {
    const Entry& source = *plan_.source.array;
    const SpaceId space = body.place ? space_of(*body.place, topology_) : source.space;
    moves(source, space);
    needs(Feature::layout, body.layout.has_value());
    needs(Feature::no_relayout, !body.relayout);
    if (!makes(source.shape.type, plan_.source.dims(), space, body.layout)) return false;
    if (body.relayout) return true;
    Result& result = *plan_.result;
    if (body.layout) return keeps_order(source.shape, result.shape);
    result.keeps_order = true;
    result.shape.layout.minor_to_major = dimension_order(source.shape);
    result.shape.layout.element_bits = source.shape.layout.element_bits;
    return true;
  }

  void plan(const op::Host& host) {
    plan_.type = host.shape.type;
    if (!is_plain(host.shape)) {
      object(undefined("a host array cannot be tiled or packed"));
      return;
    }
    needs(Feature::other_host, host.space != topology_.host_space());
    needs(Feature::misaligned, host.misalign % byte_width(host.shape.type) != 0);
    const bool valid = makes(host.shape.type, host.shape.dims, host.space, host.shape.layout);
    plan_.result->role = Role::host;
    if (!valid) return;
    // Strides that spell out the usual layout are no other feature, but are still beyond the core.
    needs(Feature::layout, !host.shape.layout.strides.empty() &&
                               !has(plan_.features, Feature::strided) &&
                               !has(plan_.features, Feature::permuted));
  }

  void plan(const op::Alloc& alloc) {
    plan_.type = alloc.shape.type;
    needs(Feature::layout, alloc.shape.layout.color.has_value());
    makes(alloc.shape.type, alloc.shape.dims, space_of(alloc.place, topology_), alloc.shape.layout);
  }

  void plan(const op::Put& put) {
    if (!use_source(plan_.source, put.source)) return;
    reads_host_until(put.host_until);
    place_source(space_of(put.place, topology_), put.layout, put.mode);
  }

  void plan(const op::Wrap& wrap) {
    if (!use_source(plan_.source, wrap.owner)) return;
    shares(space_of(wrap.place, topology_));
    require(capabilities_.can_share(plan_.source.array->space, plan_.result->space),
            invalid(Feature::refuse_space, "the memory is not in that space"));
  }

  void plan(const op::View& view) {
    if (!use_source(plan_.source, view.source)) return;
    needs(static_cast<Feature>(index_of(Feature::select) + view.how.index()));
    if (const auto* select = std::get_if<op::Select>(&view.how)) {
      for (const std::int64_t step : select->step) needs(Feature::negative_strides, step < 0);
    }
    const Entry& source = *plan_.source.array;
    auto viewed = view_of(source.shape, view);
    if (const auto* objection = std::get_if<Objection>(&viewed)) {
      object(*objection);
      return;
    }
    auto& [shape, offset] = std::get<Viewed>(viewed);
    if (!check_shape(shape, source.space)) return;
    needs(Feature::misaligned,
          (ledger_.storage(source.storage).skew + source.offset + offset) % byte_width(shape.type));
    plan_.result.emplace(Result{std::move(shape), source.space});
    plan_.result->may_be_fresh = false;
    plan_.result->may_share = true;
    plan_.result->offset = offset;
    plan_.result->role = source.role;
  }

  bool copy_is_valid(const op::Copy& copy) {
    if (!use_source(plan_.source, copy.source) || !use_target(copy.target, copy.to)) return false;
    if (copy.from && !narrow(plan_.source, *copy.from)) return false;
    const Entry& source = *plan_.source.array;
    const Entry& target = *plan_.target.array;
    moves(source, target.space);
    needs(Feature::no_relayout, !copy.relayout);
    if (!same_type(source, target)) return false;
    if (plan_.source.dims() != plan_.target.dims()) {
      return object(invalid(Feature::refuse_shape, "the extents differ"));
    }
    if (copy.relayout) return true;
    if (copy.from) return keeps_order(source.shape, target.shape);
    return require(equivalent(source.shape, target.shape),
                   invalid(Feature::refuse_relayout, "the layouts are not equivalent"));
  }

  void plan(const op::Copy& copy) {
    if (!copy_is_valid(copy)) return;
    reads_host_until(copy.host_until);
    const bool overlap = share_a_byte(plan_.source, plan_.target);
    needs(Feature::overlap, overlap);
    plan_.may_refuse |= overlap;
  }

  void plan(const op::Fill& fill) {
    const Entry& target = *ledger_.find(fill.target);
    if (require(fill.type == target.shape.type, undefined("the value is of another type"))) {
      use_target(fill.target, fill.window);
    }
  }

  void plan(const op::Slice& slice) {
    if (use_source(plan_.source, slice.source) && narrow(plan_.source, slice.window)) {
      makes_from_source(slice);
    }
  }

  void plan(const op::Update& update) {
    if (!use_source(plan_.source, update.base) || !use_source(plan_.patch, update.patch)) return;
    const Entry& base = *plan_.source.array;
    const Entry& patch = *plan_.patch.array;
    needs(Feature::donate, update.donate);
    if (update.donate && base.role == Role::host) {
      object(undefined("a host array cannot be donated"));
      return;
    }
    Region replaced{&base};
    if (!same_type(base, patch) || !narrow(replaced, {update.start, patch.shape.dims})) return;
    plan_.patch_start = replaced.window->start;
    if (!makes_from_source(update)) return;
    moves(patch, plan_.result->space);
    if (!update.relayout && !keeps_order(base.shape, patch.shape)) return;
    if (update.donate) donates();
  }

  void plan(const op::Compute& compute) {
    if (!use_source(plan_.source, compute.source)) return;
    const Entry& source = *plan_.source.array;
    const Type from = source.shape.type;
    const Type to = compute.widen.value_or(from);
    const SpaceId space = topology_.device(compute.device).default_space;
    needs(Feature::widen, compute.widen.has_value());
    moves(source, space);
    const bool widens = is_integer(from) && is_integer(to) && value_bits(to) > value_bits(from);
    if (require(is_integer(from) || from == Type::f32 || from == Type::f64,
                undefined("compute takes integers, f32 and f64")) &&
        require(!compute.widen || widens, undefined("only an integer widens, to a wider one")) &&
        require(
            topology_.addresses(compute.device, source.space),
            invalid(Feature::refuse_access, "the device does not address the source's space"))) {
      makes(to, source.shape.dims, space, std::nullopt);
    }
  }

  void plan(const op::Export& request) {
    if (!use_source(plan_.source, request.source)) return;
    const Entry& source = *plan_.source.array;
    needs(Feature::byte_offset, request.byte_offset);
    needs(Feature::null_pointer, request.null_pointer && has(source.traits, Feature::empty));
    shares(source.space);
    plan_.result->role = Role::descriptor;
    const bool whole_bytes = value_bits(source.shape.type) >= 8 || source.shape.type == Type::pred;
    require(is_plain(source.shape) && whole_bytes,
            invalid(Feature::refuse_view, "DLPack has no tiles, and no types under 8 bits"));
  }

  void plan(const op::Import& request) {
    if (!expect_role(request.descriptor, Role::descriptor) ||
        !require(request.mode != Mode::donate, undefined("an import cannot donate"))) {
      return;
    }
    const Entry& descriptor = *ledger_.find(request.descriptor);
    plan_.source.array = &descriptor;
    plan_.features |= descriptor.traits;
    plan_.type = descriptor.shape.type;
    plan_.dropped = &descriptor;
    needs(Feature::from_buffer);
    place_source(descriptor.space, std::nullopt, request.mode);
  }

  void plan(const op::Free& request) { plan_.dropped = ledger_.find(request.name); }
  void plan(const op::Queue& /*queue*/) {}
  void plan(const op::Record& /*record*/) {}
  void plan(const op::Wait& wait) { expect_role(wait.event, Role::event); }
  void plan(const op::Usage& /*usage*/) {}

  void plan(const op::Sync& sync) {
    require(!sync.name || !ledger_.find(*sync.name)->has_storage(),
            undefined("only a queue or an event can be waited for"));
  }

  void plan(const op::Busy& busy) {
    for (const Name held : busy.holds) {
      require(ledger_.find(held)->is_array(), undefined("an operand is no array"));
    }
  }

  void plan(const op::Read& read) {
    if (!use_source(plan_.source, read.source)) return;
    plan_.reads = true;
    needs(Feature::layout, !read.minor_to_major.empty());
    require(read.minor_to_major.empty() ||
                read.minor_to_major.size() == plan_.source.array->shape.rank(),
            undefined("the layout's rank is not the array's"));
  }

  void plan(const op::Raw& raw) { plan_.reads = use_source(plan_.source, raw.source); }

  void plan(const op::Describe& describe) {
    plan_.source.array = ledger_.find(describe.source);
    require(plan_.source.array->has_storage(), undefined("an operand is no array"));
  }

  Plan& plan_;
  const Op& op_;
  const Ledger& ledger_;
  const Topology& topology_;
  const Capabilities& capabilities_;
};

}  // namespace

Plan plan_placement(const Op& op, const Ledger& ledger, const Topology& topology,
                    const Capabilities& capabilities) {
  Plan plan;
  Planner{plan, op, ledger, topology, capabilities}.run();
  return plan;
}

Choice most_sharing(const Plan& plan) {
  if (!plan.result) return {};
  const Result& result = *plan.result;
  if (!result.may_share) return {&result.shape, Sharing::fresh};
  return {result.layout_open ? &plan.source.array->shape : &result.shape, Sharing::shared};
}

}  // namespace memspace::reference
