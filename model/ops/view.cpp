// view: other elements of the source's storage. reference/views.cpp says which.
#include "model/ops/planner.h"
#include "model/reference/views.h"

namespace memspace {

using namespace reference;

static bool take_part(Planner& p, op::ComplexPart part, Viewed& view, Features& traits) {
  Shape& shape = view.shape;
  if (!p.require(is_complex(shape.type) && is_plain(shape),
                 invalid(Feature::refuse_view, "only a complex array without tiles has parts")))
    return false;
  const bool empty = element_count(shape.dims) == 0;
  Dims strides = empty ? Dims{} : strides_of(shape);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (shape.dims[axis] > 1) strides[axis] *= 2;
  }
  shape = {type_of_part(shape.type), shape.dims, {.strides = strides}};
  if (part == op::ComplexPart::imag) {
    view.offset += empty ? 0 : byte_width(shape.type);
    if (has(traits, Feature::lazy_conj)) traits.flip(index_of(Feature::lazy_neg));
  }
  traits.reset(index_of(Feature::lazy_conj));
  return true;
}

static bool make_lazy(Planner& p, op::Lazy lazy, Type type, Features& traits) {
  const bool conjugates = lazy == op::Lazy::conj;
  traits.flip(index_of(conjugates ? Feature::lazy_conj : Feature::lazy_neg));
  return p.require(conjugates ? is_complex(type) : value_bits(type) >= (is_integer(type) ? 8 : 16),
                   invalid(Feature::refuse_view, "the type has no such conjugate or negation"));
}

static std::variant<Viewed, Objection> selected_by(Planner& p, const op::View& view) {
  const Entry& source = p.source();
  if (is_encoded(source.traits)) return undefined("an encoded host array has no views");
  if (view.whole) {
    if (view.part || view.lazy || view.readonly) return Viewed{source.shape};
    return undefined("the view selects nothing");
  }
  const auto kind = static_cast<Feature>(index_of(Feature::select) + view.how.index());
  p.needs(kind);
  if (const auto* select = std::get_if<op::Select>(&view.how)) {
    for (const std::int64_t step : select->step) p.needs(Feature::negative_strides, step < 0);
  }
  if (is_lazy(source.traits) && (kind == Feature::retype || kind == Feature::bitcast))
    return invalid(Feature::refuse_view, "its bytes are not those of its values");
  return view_of(source.shape, view.how);
}

static void plan_view(Planner& p, const Op& op) {
  const op::View& view = *op.as<op::View>();
  if (!p.use_source(view.source)) return;
  const Entry& source = p.source();
  auto viewed = selected_by(p, view);
  if (const auto* objection = std::get_if<Objection>(&viewed)) {
    p.object(*objection);
    return;
  }
  auto& [shape, offset] = std::get<Viewed>(viewed);
  Features traits = inherited_from(source.traits);
  add(traits, Feature::readonly, view.readonly);
  if ((view.part && !take_part(p, *view.part, std::get<Viewed>(viewed), traits)) ||
      (view.lazy && !make_lazy(p, *view.lazy, shape.type, traits)) ||
      !p.check_shape(shape, source.space)) {
    return;
  }
  p.plan.features |= traits;
  p.needs(Feature::misaligned, (p.ledger.storage(source.storage).skew + source.offset + offset) %
                                   byte_width(shape.type));
  p.shares(std::move(shape), source.space, offset);
  p.result().role = source.role;
  p.result().traits = traits;
}

OpSpec specify(Of<op::View>) {
  return {.name = "view",
          .action = Action::view,
          .makes = Role::buffer,
          .label = 'v',
          .fields = {word<&op::View::source>("source", "its source"),
                     option<&op::View::how, &op::View::whole>("how", ""),
                     option<&op::View::part>("part", "part").with(Feature::complex_part),
                     option<&op::View::lazy>("lazy", "lazy").with(Feature::lazy_conj),
                     option<&op::View::readonly>("readonly", "readonly").with(Feature::readonly)},
          .plan = plan_view};
}

const std::vector<ViewSpec>& view_specs() {
  using namespace op;
  using Kind = Field::Kind;
  static const std::vector<ViewSpec> specs{
      {"select",
       Select{},
       {option<&Select::start>("start", "start", Kind::starts),
        option<&Select::size>("size", "size", Kind::extents),
        option<&Select::step>("step", "step", Kind::steps)}},
      {"transpose", Transpose{}, {option<&Transpose::axes>("axes", "transpose", Kind::axes)}},
      {"reshape", Reshape{}, {option<&Reshape::dims>("dims", "reshape", Kind::extents)}},
      {"broadcast", Broadcast{}, {option<&Broadcast::dims>("dims", "broadcast", Kind::extents)}},
      {"retype", Retype{}, {option<&Retype::type>("type", "bitcast")}},
      {"bitcast", Bitcast{}, {option<&Bitcast::shape>("", "bitcast")}}};
  return specs;
}

}  // namespace memspace
