// Faults in copies whose values are not simply their source's bytes, and in reading at positions.
#include <algorithm>

#include "proptests/faults/areas.h"

namespace memspace::faults {
namespace {

// A put or a copy that changes the type.
struct Conversion {
  const Object* source = nullptr;
  Type to{};
  explicit operator bool() const { return source != nullptr && source->shape.type != to; }
};

Conversion as_conversion(const InnerBackend& inner, const Op& op) {
  if (const auto* put = op.as<op::Put>(); put != nullptr && put->convert)
    return {inner.array(put->source), *put->convert};
  const Copying c = as_copy(inner, op);
  return c && c.copy->convert ? Conversion{c.source, c.target->shape.type} : Conversion{};
}

// The op, from a stand-in for its source.
Outcome convert_from(InnerBackend& inner, const Op& op, const Object* stand_in) {
  if (stand_in == nullptr) return inner.pass(op);
  if (const auto* asked = op.as<op::Put>()) {
    op::Put put = *asked;
    put.source = stand_in->name;
    return put.mode == Mode::copy ? inner.prefer(op, put) : inner.pass(op);
  }
  op::Copy copy = *op.as<op::Copy>();
  copy.source = stand_in->name;
  return inner.prefer(op, copy);
}

bool is_modest(const Object& array) {
  return !array.empty() && element_count(array.shape.dims) <= 4096;
}

Outcome converts_the_byte(InnerBackend& inner, const Op& op) {
  const Conversion c = as_conversion(inner, op);
  if (!c || c.source->shape.type != Type::pred || !is_modest(*c.source)) return inner.pass(op);
  const Data bytes{Data::Kind::values, 0, inner.values(*c.source)};
  return convert_from(
      inner, op,
      inner.make(op::Host{{Type::u8, c.source->shape.dims}, inner.topology().host_space(), bytes}));
}

Outcome converts_on_the_host_at_once(InnerBackend& inner, const Op& op) {
  const Conversion c = as_conversion(inner, op);
  if (!c || !op.queue || c.source->role != Role::host || !is_modest(*c.source))
    return inner.pass(op);
  const Data early{Data::Kind::values, 0, inner.pass({op::Read{c.source->name}}).bytes};
  return convert_from(
      inner, op,
      inner.make(op::Host{{c.source->shape.type, c.source->shape.dims}, c.source->space, early}));
}

Outcome refuses_widening_gather(InnerBackend& inner, const Op& op) {
  const Conversion c = as_conversion(inner, op);
  const auto* copy = op.as<op::Copy>();
  if (c && copy != nullptr && copy->gather && value_bits(c.to) > value_bits(c.source->shape.type))
    return Outcome::refusal("cannot cast the output safely to the input's type");
  return inner.pass(op);
}

Outcome uploads_unswapped(InnerBackend& inner, const Op& op) {
  const Transfer t = as_put(inner, op, Role::host);
  const auto* host = t ? t.source->maker.as<op::Host>() : nullptr;
  Outcome outcome = inner.pass(op);
  if (host == nullptr || !host->big_endian || t.put->convert || !outcome.ok()) return outcome;
  if (const Object* result = fresh_result(inner, op)) {
    Bytes values = inner.values(*result);
    const int width = byte_width(result->shape.type);
    for (auto at = values.begin(); at != values.end(); at += width) std::reverse(at, at + width);
    inner.overwrite(*result, values);
  }
  return outcome;
}

// It looks at where the elements are, and not at what they stand for.
Outcome skips_copy_to_same_bytes(InnerBackend& inner, const Op& op) {
  const Copying c = as_copy(inner, op);
  const bool same = c && !c.copy->from && !c.copy->at && c.copy->relayout && !c.source->empty() &&
                    c.source->address == c.target->address &&
                    c.source->shape.type == c.target->shape.type &&
                    equivalent(c.source->shape, c.target->shape);
  Outcome outcome = inner.pass(op);
  // Changing the signs once more leaves them as they were.
  if (same && outcome.ok()) inner.pass({op.body, {}, op.queue});
  return outcome;
}

Outcome counts_from_the_start(InnerBackend& inner, const Op& op) {
  const auto* asked = op.as<op::Slice>();
  const Object* at = asked != nullptr && asked->at ? inner.array(*asked->at) : nullptr;
  const Object* right = at != nullptr && is_signed_integer(at->shape.type) && !at->empty()
                            ? inner.make(*asked, op.queue)
                            : nullptr;
  if (right == nullptr) return inner.pass(op);
  Data indices{Data::Kind::values, 0, inner.values(*at)};
  const int width = byte_width(at->shape.type);
  for (auto index = indices.values.begin(); index != indices.values.end(); index += width) {
    if (index[width - 1] >= std::byte{0x80}) std::fill_n(index, width, std::byte{0});
  }
  const Object* clamped = inner.make(
      op::Host{{at->shape.type, at->shape.dims}, inner.topology().host_space(), indices});
  op::Slice slice = *asked;
  if (clamped != nullptr) slice.at = clamped->name;
  return inner.prefer(op, slice);
}

}  // namespace

std::vector<Fault> conversion_faults() {
  return {
      {"true-byte-converts-to-255", Rule::copy_convert,
       "A true pred converts to the number that its byte is, and not to 1.", converts_the_byte},
      {"gather-into-wider-type-refused", Rule::copy_convert,
       "A copy of the elements at some positions into a wider type is refused.",
       refuses_widening_gather},
      invented({"big-endian-upload-unswapped", Rule::copy_convert,
                "An upload of a big-endian array keeps the order of its bytes.",
                uploads_unswapped}),
      {"converting-upload-jumps-queue", Rule::order_queue,
       "A queued conversion reads its host array at once, before earlier ops have written it.",
       converts_on_the_host_at_once, Fault::Needs::runtime},
      {"copy-from-own-conjugate-skipped", Rule::view_elements,
       "A copy between an array and a lazy view of the same elements changes nothing.",
       skips_copy_to_same_bytes},
      invented({"negative-position-clamped", Rule::copy_values,
                "A slice at a negative position takes the first element.", counts_from_the_start}),
  };
}

}  // namespace memspace::faults
