// view: other elements of the source's storage. reference/views.cpp says which.
#include "model/ops/planner.h"
#include "model/reference/views.h"

namespace memspace {

using namespace reference;

static void plan_view(Planner& p, const Op& op) {
  const op::View& view = *op.as<op::View>();
  if (!p.use_source(view.source)) return;
  p.needs(static_cast<Feature>(index_of(Feature::select) + view.how.index()));
  if (const auto* select = std::get_if<op::Select>(&view.how)) {
    for (const std::int64_t step : select->step) p.needs(Feature::negative_strides, step < 0);
  }
  const Entry& source = p.source();
  auto viewed = view_of(source.shape, view.how);
  if (const auto* objection = std::get_if<Objection>(&viewed)) {
    p.object(*objection);
    return;
  }
  auto& [shape, offset] = std::get<Viewed>(viewed);
  if (!p.check_shape(shape, source.space)) return;
  p.needs(Feature::misaligned, (p.ledger.storage(source.storage).skew + source.offset + offset) %
                                   byte_width(shape.type));
  p.shares(std::move(shape), source.space, offset);
  p.result().role = source.role;
}

OpSpec specify(Of<op::View>) {
  return {.name = "view",
          .action = Action::view,
          .makes = Role::buffer,
          .label = 'v',
          .fields = {word<&op::View::source>("source", "its source"),
                     option<&op::View::how>("how", "")},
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
