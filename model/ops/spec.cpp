#include "model/ops/spec.h"

#include "model/values.h"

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
    if (field.feature) spec.gated.push_back(field);
    if (holds_one_of<Mode>(ref) || field.kind == Field::Kind::donation) spec.mode = field;
  }
  return spec;
}

const OpSpec& spec_of(OpKind kind) {
  static const auto specs = table_by_op([](auto body) { return completed_spec(body); });
  return specs[index_of(kind)];
}

std::string_view to_string(OpKind kind) { return spec_of(kind).name; }

bool is_set(const Field& option, const Op& op) {
  return std::visit(
      Overloaded{[](bool* flag) { return *flag; }, [](Dims* list) { return !list->empty(); },
                 []<typename T>(std::optional<T>* value) { return value->has_value(); },
                 [](auto /*never_gated*/) { return false; }},
      option.in(const_cast<Op&>(op)));
}

std::optional<Name> name_bound_by(const Op& op) {
  const OpSpec& spec = spec_of(op.kind());
  if (!spec.in_place) return op.result;
  return *std::get<Name*>(spec.operands.front().in(const_cast<Op&>(op)));
}

void outline_selection(Dims& dims, const Shape& at, std::size_t axis) {
  if (at.rank() == 0 || axis + at.rank() > dims.size()) return;
  const auto first = dims.begin() + static_cast<int>(axis);
  *first = at.type == Type::pred ? -1 : at.dims.front();
  dims.erase(first + 1, first + static_cast<int>(at.rank()));
}

void outline(Shape& shape, const Field& field, const FieldRef& ref) {
  Dims& dims = shape.dims;
  std::visit(
      Overloaded{
          [&](Shape* given) { shape = *given; },
          [&](Window* window) {
            // One that positions have replaced is empty, as is that of a scalar.
            if (!window->size.empty()) dims = window->size;
          },
          [&](std::optional<op::ComplexPart>* part) {
            if (*part && is_complex(shape.type)) shape.type = type_of_part(shape.type);
          },
          [&](std::optional<Layout>* layout) { shape.layout = layout->value_or(Layout{}); },
          [&](std::optional<Type>* type) { shape.type = type->value_or(shape.type); },
          [&](Type* type) {
            if (!dims.empty() && dims.back() >= 0 && size_fits({shape.type, {dims.back()}})) {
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
