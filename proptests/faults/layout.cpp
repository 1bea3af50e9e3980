// Faults in how layouts are compared, converted and read.
#include <algorithm>
#include <numeric>

#include "model/offsets.h"
#include "model/reference/traits.h"
#include "proptests/faults/areas.h"

namespace memspace::faults {
namespace {

Outcome compares_spaces_too(InnerBackend& inner, const Op& op) {
  const Object *a = nullptr, *b = nullptr;
  if (const auto* copy = op.as<op::Copy>(); copy != nullptr && !copy->relayout) {
    a = inner.find(copy->source, Role::buffer);
    b = inner.find(copy->target, Role::buffer);
  } else if (const auto* update = op.as<op::Update>(); update != nullptr && !update->relayout) {
    a = inner.find(update->base, Role::buffer);
    b = inner.find(update->patch, Role::buffer);
  }
  if (a == nullptr || b == nullptr) return inner.pass(op);
  const Space &one = inner.topology().space(a->space), &other = inner.topology().space(b->space);
  if (is_host(one.kind) == is_host(other.kind) || one.color == other.color) return inner.pass(op);
  return Outcome::refusal("the layouts differ");
}

Outcome forgets_imported_order(InnerBackend& inner, const Op& op) {
  const Object* descriptor = imported_by(inner, op);
  Outcome outcome = inner.pass(op);
  const Object* result = descriptor != nullptr ? inner.array(*op.result) : nullptr;
  if (result == nullptr || !is_dense(descriptor->shape) || is_row_major(descriptor->shape)) {
    return outcome;
  }
  Dims axes = reference::dimension_order(descriptor->shape);
  std::ranges::reverse(axes);
  const Object* as_stored = inner.make(op::View{result->name, op::Transpose{axes}});
  if (as_stored == nullptr) return outcome;
  if (!result->shares()) {
    inner.overwrite(*result, inner.values(*as_stored));
    return outcome;
  }
  const Object* wrong = inner.make(op::View{as_stored->name, op::Reshape{result->shape.dims}});
  return wrong != nullptr ? inner.replace(*op.result, *wrong) : outcome;
}

Outcome widens_without_sign(InnerBackend& inner, const Op& op) {
  Outcome outcome = inner.pass(op);
  const auto* compute = op.as<op::Compute>();
  const Object* source = compute != nullptr ? inner.find(compute->source, Role::buffer) : nullptr;
  if (source == nullptr || !outcome.ok() || source->shape.type != Type::s4 ||
      value_bits(compute->widen.value_or(Type::s4)) != 8 || source->maker.kind() != OpKind::put ||
      source->source == nullptr || source->source->role != Role::host) {
    return outcome;
  }
  Bytes values = inner.values(*source);
  for (std::byte& value : values)
    value = static_cast<std::byte>((static_cast<int>(value) & 15) + 1);
  if (const Object* result = fresh_result(inner, op)) inner.overwrite(*result, std::move(values));
  return outcome;
}

bool repeats_an_axis(const Shape& shape) {
  for (std::size_t axis = 0; axis < shape.layout.strides.size(); ++axis) {
    if (shape.dims[axis] > 1 && shape.layout.strides[axis] == 0) return true;
  }
  return false;
}

Outcome scrambles_broadcast(InnerBackend& inner, const Op& op) {
  const Transfer t = as_put(inner, op, Role::host);
  Outcome outcome = inner.pass(op);
  const Object* result = t && repeats_an_axis(t.source->shape) ? fresh_result(inner, op) : nullptr;
  if (result == nullptr) return outcome;
  const Shape& shape = t.source->shape;
  Dims column_major(shape.rank());
  std::iota(column_major.begin(), column_major.end(), 0);
  inner.pass({op::Sync{}});
  const Bytes sent = inner.pass({op::Read{t.source->name, column_major}}).bytes;
  const std::uint64_t width = byte_width(shape.type);
  Bytes values;
  for (const std::uint64_t at : Part{shape, -lowest_offset(shape) * width}.addresses()) {
    for (std::uint64_t i = at; i < at + width; ++i) {
      values.push_back(i < sent.size() ? sent[i] : std::byte{0xa7});
    }
  }
  inner.overwrite(*result, std::move(values));
  return outcome;
}

// As the program wrote them, which a backend may have tidied.
Dims written_strides(const Object& array) {
  const Object* origin = &array;
  while (origin->shares() && origin->maker.kind() != OpKind::view) origin = origin->source;
  const auto* host = origin->maker.as<op::Host>();
  return host != nullptr ? host->shape.layout.strides : Dims{};
}

Outcome heeds_unit_strides(InnerBackend& inner, const Op& op) {
  const Copying c = as_copy(inner, op);
  if (!c || c.copy->to || c.target->empty() || !is_dense(c.target->shape)) return inner.pass(op);
  Dims from = written_strides(*c.source), to = written_strides(*c.target);
  if (std::ranges::count(to, 0) > 0) return Outcome::refusal("the target overlaps itself");
  if (c.copy->relayout || (from.empty() && to.empty()) || !is_plain(c.source->shape) ||
      c.source->empty()) {
    return inner.pass(op);
  }
  if (from.empty()) from = strides_of(c.source->shape);
  if (to.empty()) to = strides_of(c.target->shape);
  return from == to ? inner.pass(op) : Outcome::refusal("the layouts differ");
}

Outcome moves_unpacked_bytes(InnerBackend& inner, const Op& op) {
  const Copying c = as_copy(inner, op);
  const Object* source =
      c.between_buffers() && !c.copy->to ? c.source : as_put(inner, op, Role::buffer).source;
  if (source == nullptr || value_bits(source->shape.type) >= 8) return inner.pass(op);
  Outcome outcome = inner.pass(op);
  if (!outcome.ok()) return outcome;
  const Object* target = c ? c.target : fresh_result(inner, op);
  const auto pinned = [&](const Object& array) {
    return inner.topology().space(array.space).kind == SpaceKind::pinned_host;
  };
  if (target == nullptr || pinned(*source) == pinned(*target)) return outcome;
  const int bits = element_bits((pinned(*source) ? target : source)->shape);
  if (bits >= 8) return outcome;

  const Bytes right = inner.values(*target);
  const std::size_t per_byte = 8 / bits;
  Bytes wrong(right.size());
  for (std::size_t i = 0; i < right.size(); ++i) {
    const auto shift = static_cast<int>(i % per_byte) * bits;
    if (pinned(*target)) {
      wrong[i / per_byte] |= right[i] << shift;
    } else {
      wrong[i] = right[i / per_byte] >> shift;
    }
  }
  inner.overwrite(*target, std::move(wrong));
  return outcome;
}

Outcome ignores_strides(InnerBackend& inner, const Op& op) {
  const Copying c = as_copy(inner, op);
  if (!c.between_buffers() || c.copy->to || c.source->shape.dims != c.target->shape.dims ||
      !is_dense(c.source->shape) || !is_dense(c.target->shape) ||
      equivalent(c.source->shape, c.target->shape)) {
    return inner.pass(op);
  }
  const Memory before{inner, *c.source->block};
  op::Copy copy = *c.copy;
  copy.relayout = true;
  Outcome outcome = inner.prefer(op, copy);
  if (outcome.ok()) inner.overwrite(*c.target, before.load({c.target->shape, c.source->address}));
  return outcome;
}

Outcome counts_from_the_end(InnerBackend& inner, const Op& op) {
  const auto* asked = op.as<op::Slice>();
  const Object* source = asked != nullptr ? inner.array(asked->source) : nullptr;
  if (source == nullptr || asked->window.start.size() != source->shape.rank()) {
    return inner.pass(op);
  }
  Op changed = op;
  Dims& start = changed.as<op::Slice>()->window.start;
  for (std::size_t axis = 0; axis < start.size(); ++axis) {
    if (start[axis] < 0) start[axis] += source->shape.dims[axis];
  }
  return inner.pass(changed);
}

}  // namespace

std::vector<Fault> layout_faults() {
  return {
      {"layout-compare-includes-space", Rule::layout_offload,
       "With relayout=no, a copy or update between a host and a device space is refused.",
       compares_spaces_too},
      {"transposed-import-read-row-major", Rule::layout_honest,
       "An import of dense memory in another order treats it as row-major.",
       forgets_imported_order},
      {"int4-sign-lost-on-widening", Rule::data_values,
       "Uploaded s4 elements are widened to bytes without their sign.", widens_without_sign},
      {"broadcast-upload-scrambled", Rule::copy_values,
       "An upload with a zero stride is expanded by columns, then read with that stride.",
       scrambles_broadcast},
      {"unit-axis-stride-significant", Rule::layout_equivalent,
       "A copy's checks of layout and overlap heed the stride of an axis of length 1.",
       heeds_unit_strides},
      {"sub-byte-unpacked-in-pinned-space", Rule::copy_values,
       "Pinned buffers are never packed, yet bytes move as they are to and from packed ones.",
       moves_unpacked_bytes},
      {"layout-compare-ignores-strides", Rule::copy_values,
       "A copy between dense buffers of one shape moves raw bytes, whatever their orders.",
       ignores_strides},
      invented({"negative-start-counts-from-end", Rule::layout_clamp,
                "A slice counts a negative start from the end before it clamps it.",
                counts_from_the_end}),
  };
}

}  // namespace memspace::faults
