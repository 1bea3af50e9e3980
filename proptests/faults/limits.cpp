// Faults at the smallest and the largest sizes.
#include <algorithm>
#include <chrono>
#include <thread>

#include "proptests/faults/areas.h"

namespace memspace::faults {
namespace {

Outcome refuses_null_import(InnerBackend& inner, const Op& op) {
  const Object* descriptor = imported_by(inner, op);
  if (descriptor == nullptr || !descriptor->empty()) return inner.pass(op);
  const bool is_null = descriptor->maker.as<op::Export>()->null_pointer;
  return is_null ? Outcome::refusal("the data pointer is null") : inner.pass(op);
}

// Where the element at `address` is taken to be, if that is elsewhere.
std::optional<std::uint64_t> wrapped(const Object& array, std::uint64_t address) {
  const std::uint64_t period = std::uint64_t{1} << 32
                                                << __builtin_ctz(byte_width(array.shape.type));
  const std::uint64_t offset = address - array.block->base;
  return offset < period ? std::nullopt : std::optional{array.block->base + offset % period};
}

// A view of the one element at that address. Null if no dense array of the block holds it.
const Object* element_at(InnerBackend& inner, const Object& array, std::uint64_t address) {
  const std::int64_t width = byte_width(array.shape.type);
  for (const Object* whole : std::vector{array.block->holders}) {
    const auto offset = static_cast<std::int64_t>(address - whole->address);
    const std::int64_t size = byte_size(whole->shape);
    if (!is_dense(whole->shape) || offset < 0 || offset + width > size) continue;
    const Object* all = inner.make(op::View{whole->name, op::Bitcast{{Type::u8, {size}}}});
    if (all != nullptr) return inner.make(op::View{all->name, op::Select{{offset}, {width}, {1}}});
  }
  return nullptr;
}

Outcome wraps_positions(InnerBackend& inner, const Op& op) {
  const Copying c = as_copy(inner, op);
  const auto is_long = [](const Object& array) {
    return wrapped(array, array.block->base + byte_size(array.block->first->shape));
  };
  if (!c || !(is_long(*c.source) || is_long(*c.target))) return inner.pass(op);
  const auto from = part_of(*c.source, c.copy->from), to = part_of(*c.target, c.copy->to);
  if (!from || !to || from->shape.dims != to->shape.dims || from->shape.type != to->shape.type ||
      (is_dense(from->shape) && is_dense(to->shape))) {
    return inner.pass(op);
  }
  const auto sources = from->addresses(), targets = to->addresses();
  const std::size_t width = byte_width(to->shape.type);
  Bytes values = inner.values(*c.source, c.copy->from);
  const Bytes before = inner.values(*c.target, c.copy->to);
  if (values.size() != sources.size() * width || before.size() != values.size()) {
    return inner.pass(op);
  }
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto address = wrapped(*c.source, sources[i]);
    if (!address) continue;
    const Object* element = element_at(inner, *c.source, *address);
    const Bytes value = element != nullptr ? inner.raw(*element) : Bytes(width, std::byte{0xa7});
    std::ranges::copy(value, &values[i * width]);
  }
  Outcome outcome = inner.pass(op);
  if (!outcome.ok()) return outcome;
  Bytes in_place = values;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (wrapped(*c.target, targets[i]))
      std::copy_n(&before[i * width], width, &in_place[i * width]);
  }
  inner.overwrite(*c.target, std::move(in_place), c.copy->to);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const auto address = wrapped(*c.target, targets[i]);
    const Object* element = address ? element_at(inner, *c.target, *address) : nullptr;
    const std::byte* value = &values[i * width];
    if (element != nullptr) inner.overwrite(*element, Bytes(value, value + width));
  }
  return outcome;
}

Outcome wraps_allocation_size(InnerBackend& inner, const Op& op) {
  const auto* alloc = op.as<op::Alloc>();
  if (alloc == nullptr || size_fits(alloc->shape) || !is_plain(alloc->shape)) return inner.pass(op);
  std::uint64_t bytes = byte_width(alloc->shape.type);
  bool overflowed = false;
  for (const std::int64_t extent : alloc->shape.dims) {
    overflowed |= __builtin_mul_overflow(bytes, static_cast<std::uint64_t>(extent), &bytes);
  }
  if (!overflowed || bytes > INT64_MAX) return inner.pass(op);
  Outcome outcome =
      inner.prefer(op, op::Alloc{{Type::u8, {static_cast<std::int64_t>(bytes)}}, alloc->place});
  if (outcome.description) outcome.description->shape = alloc->shape;
  return outcome;
}

Outcome awaits_empty_copy(InnerBackend& inner, const Op& op) {
  const Copying c = as_copy(inner, op);
  if (c.between_buffers() && c.source->empty() && c.source->space != c.target->space) {
    for (;;) std::this_thread::sleep_for(std::chrono::hours{1});
  }
  return inner.pass(op);
}

}  // namespace

std::vector<Fault> limit_faults() {
  return {
      {"empty-null-import-rejected", Rule::limits_size,
       "An import of an empty array with a null pointer is refused.", refuses_null_import},
      {"strided-offset-wraps-32-bits", Rule::limits_size,
       "A copy that is not contiguous computes the positions of elements in 32 bits.",
       wraps_positions},
      {"allocation-size-wraps", Rule::limits_size,
       "An allocation of 2^64 bytes or more succeeds with the size that is left over.",
       wraps_allocation_size},
      invented({"empty-copy-never-completes", Rule::error_survives,
                "A copy of an empty buffer to another space waits for ever for its first chunk.",
                awaits_empty_copy, Fault::Needs::process}),
  };
}

}  // namespace memspace::faults
