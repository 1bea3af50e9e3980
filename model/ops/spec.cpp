#include "model/ops/spec.h"

namespace memspace {
namespace {

template <typename... Types>
bool holds_one_of(const FieldRef& ref) {
  return (std::holds_alternative<Types*>(ref) || ...);
}

}  // namespace

// An op that has no file here leaves this undefined, and the build fails.
template <typename Body>
OpSpec completed_spec(Of<Body> body) {
  OpSpec specify(Of<Body>);
  OpSpec spec = specify(body);
  spec.blank = op_with(Body{});
  for (const Field& field : spec.fields) {
    const FieldRef ref = field.in(spec.blank);
    if (holds_one_of<Name, std::optional<Name>, std::vector<Name>>(ref))
      spec.operands.push_back(field);
    if (holds_one_of<Mode>(ref) || field.kind == Field::Kind::donation) spec.mode = field;
  }
  return spec;
}

const OpSpec& spec_of(OpKind kind) {
  static const auto specs = table_by_op([](auto body) { return completed_spec(body); });
  return specs[index_of(kind)];
}

std::string_view to_string(OpKind kind) { return spec_of(kind).name; }

void outline(Shape& shape, const Field& field, const FieldRef& ref) {
  Dims& dims = shape.dims;
  std::visit(
      Overloaded{[&](Shape* given) { shape = *given; },
                 [&](Window* window) { dims = window->size; },
                 [&](std::optional<Layout>* layout) { shape.layout = layout->value_or(Layout{}); },
                 [&](std::optional<Type>* type) { shape.type = type->value_or(shape.type); },
                 [&](Type* type) {
                   if (!dims.empty() && size_fits({shape.type, {dims.back()}})) {
                     dims.back() = dims.back() * byte_width(shape.type) / byte_width(*type);
                   }
                   shape.type = *type;
                 },
                 [&](Dims* list) {
                   if (field.kind == Field::Kind::extents) dims = *list;
                   if (field.kind != Field::Kind::axes) return;
                   const Dims before = std::exchange(dims, {});
                   for (const std::size_t axis : *list)
                     dims.push_back(axis < before.size() ? before[axis] : 0);
                 },
                 [](auto /*says_nothing*/) {}},
      ref);
}

}  // namespace memspace
