// Faults in which elements a copy or a fill reads and writes.
#include <algorithm>
#include <iterator>

#include "model/reference/traits.h"
#include "proptests/faults/areas.h"

namespace memspace::faults {
namespace {

bool is_view(const Object& array) { return array.maker.kind() == OpKind::view; }

Outcome uploads_without_strides(InnerBackend& inner, const Op& op) {
  const Transfer t = as_put(inner, op, Role::host);
  Outcome outcome = inner.pass(op);
  if (!t || !outcome.ok() || is_row_major(t.source->shape)) return outcome;
  if (const Object* result = fresh_result(inner, op)) {
    const Part consecutive{{result->shape.type, result->shape.dims}, t.source->address};
    inner.overwrite(*result, Memory{inner, *t.source->block}.load(consecutive));
  }
  return outcome;
}

Outcome copies_from_the_start(InnerBackend& inner, const Op& op) {
  const Copying c = as_copy(inner, op);
  if (!c.between_buffers() || !is_view(*c.source) || !is_dense(c.source->shape)) {
    return inner.pass(op);
  }
  const std::uint64_t offset = c.source->address - c.source->block->base;
  auto from = part_of(*c.source, c.copy->from);
  if (offset == 0 || !from) return inner.pass(op);
  const Memory before{inner, *c.source->block};
  Outcome outcome = inner.pass(op);
  from->address -= offset;
  if (outcome.ok()) inner.overwrite(*c.target, before.load(*from), c.copy->to);
  return outcome;
}

Outcome writes_without_strides(InnerBackend& inner, const Op& op) {
  const Copying c = as_copy(inner, op);
  if (!c || c.copy->to || !is_view(*c.target) || !is_plain(c.target->shape)) return inner.pass(op);
  const Shape dense{c.target->shape.type, c.target->shape.dims};
  if (!size_fits(dense) || byte_size(c.target->shape) <= byte_size(dense)) return inner.pass(op);
  Memory memory{inner, *c.target->block};
  Outcome outcome = inner.pass(op);
  if (outcome.ok()) {
    memory.store({dense, c.target->address}, inner.values(*c.target));
    memory.write_back();
  }
  return outcome;
}

bool overlap_in_part(std::vector<std::uint64_t> a, std::vector<std::uint64_t> b) {
  std::ranges::sort(a);
  std::ranges::sort(b);
  std::vector<std::uint64_t> common;
  std::ranges::set_intersection(a, b, std::back_inserter(common));
  return !common.empty() && common.size() < b.size();
}

Outcome overlaps_unbuffered(InnerBackend& inner, const Op& op) {
  const auto scattered = [](const Object& array) {
    return is_view(array) && is_plain(array.shape) && !is_dense(array.shape);
  };
  const Copying c = as_copy(inner, op);
  if (!c || c.copy->to || c.source->block != c.target->block || !scattered(*c.source) ||
      !scattered(*c.target) || c.source->shape.dims != c.target->shape.dims) {
    return inner.pass(op);
  }
  const auto from = part_of(*c.source)->addresses(), to = part_of(*c.target)->addresses();
  if (!overlap_in_part(from, to)) return inner.pass(op);
  Memory memory{inner, *c.target->block};
  Outcome outcome = inner.pass(op);
  if (!outcome.ok()) return outcome;
  const Shape one{c.target->shape.type};
  for (std::size_t i = 0; i < to.size(); ++i)
    memory.store({one, to[i]}, memory.load({one, from[i]}));
  memory.write_back();
  return outcome;
}

Outcome fills_whole_words(InnerBackend& inner, const Op& op) {
  Outcome outcome = inner.pass(op);
  const auto* fill = op.as<op::Fill>();
  const Object* target = fill != nullptr && outcome.ok() ? inner.array(fill->target) : nullptr;
  const auto part = target != nullptr ? part_of(*target, fill->window) : std::nullopt;
  if (!part || byte_width(fill->type) != 1 || !is_dense(part->shape)) return outcome;
  const std::int64_t size = byte_size(part->shape), extra = -size & 3;
  if (extra == 0) return outcome;
  Memory memory{inner, *target->block};
  memory.store({{fill->type, {extra}}, part->address + size}, Bytes(extra, fill->value[0]));
  memory.write_back();
  return outcome;
}

Outcome compares_only_widths(InnerBackend& inner, const Op& op) {
  const Copying c = as_copy(inner, op);
  if (!c) return inner.pass(op);
  const Type from = c.source->shape.type, to = c.target->shape.type;
  if (from == to || value_bits(from) != value_bits(to) || value_bits(to) < 8) {
    return inner.pass(op);
  }
  const Object* retyped = inner.make(op::View{c.source->name, op::Retype{to}});
  if (retyped == nullptr) return inner.pass(op);
  op::Copy copy = *c.copy;
  copy.source = retyped->name;
  return inner.prefer(op, copy);
}

// The length is that of the storage, and not of what is filled.
Outcome zeroes_to_the_end(InnerBackend& inner, const Op& op) {
  Outcome outcome = inner.pass(op);
  const auto* fill = op.as<op::Fill>();
  const Object* target = fill != nullptr && outcome.ok() ? inner.array(fill->target) : nullptr;
  if (!on_a_device(inner, target) || fill->value != Value{}) return outcome;
  const auto part = part_of(*target, fill->window);
  const std::int64_t size = byte_size(target->block->first->shape);
  if (!part || !is_row_major(part->shape) || size > reference::huge_bytes) return outcome;
  const std::uint64_t end = part->address + byte_size(part->shape);
  const auto extra = static_cast<std::int64_t>(target->block->base + size - end);
  if (extra <= 0) return outcome;
  Memory memory{inner, *target->block};
  memory.store({{Type::u8, {extra}}, end}, Bytes(extra));
  memory.write_back();
  return outcome;
}

Outcome ignores_windows(InnerBackend& inner, const Op& op) {
  const Copying c = as_copy(inner, op);
  if (!c.between_buffers() || !c.copy->to || c.source->shape.rank() != 1 ||
      c.source->shape.dims != c.target->shape.dims || c.copy->from->size != c.copy->to->size ||
      !part_of(*c.source, c.copy->from) || !part_of(*c.target, c.copy->to) ||
      (is_dense(c.source->shape) && is_dense(c.target->shape)) ||
      c.source->shape.dims[0] > reference::huge_bytes) {
    return inner.pass(op);
  }
  op::Copy whole = *c.copy;
  whole.from = whole.to = std::nullopt;
  return inner.prefer(op, whole);
}

bool runs_backwards(const Object* array) {
  return array != nullptr && array->shape.rank() == 1 && array->shape.dims[0] > 1 &&
         !array->shape.layout.strides.empty() && array->shape.layout.strides[0] < 0;
}

Outcome assigns_one_element(InnerBackend& inner, const Op& op) {
  const Copying c = inner.in_a_group() && !inner.is_newer(op) ? as_copy(inner, op) : Copying{};
  if (!c || c.copy->to || !runs_backwards(c.target) || c.source->maker.kind() != OpKind::compute ||
      !runs_backwards(c.source->source) || c.source->shape.dims != c.target->shape.dims ||
      !c.copy->relayout) {
    return inner.pass(op);
  }
  op::Copy first = *c.copy;
  first.from = first.to = Window{{0}, {1}};
  return inner.prefer(op, first);
}

}  // namespace

std::vector<Fault> copy_faults() {
  return {
      {"strided-upload-read-dense", Rule::copy_values,
       "An upload of a host array that is not row-major takes consecutive elements.",
       uploads_without_strides},
      {"copy-drops-source-offset", Rule::copy_values,
       "A copy from a dense view with an offset reads from the start of the allocation.",
       copies_from_the_start},
      {"strided-destination-written-dense", Rule::copy_values,
       "A copy into a view with gaps writes consecutive elements.", writes_without_strides},
      {"overlapping-copy-unbuffered", Rule::copy_overlap,
       "A copy between scattered views that overlap in part goes one element at a time.",
       overlaps_unbuffered},
      with_culprits({"fill"}, {"zero-fill-runs-to-end-of-storage", Rule::copy_bounds,
                               "A fill of a dense part of a device buffer with zeros goes on to "
                               "the end of its storage.",
                               zeroes_to_the_end}),
      with_culprits(
          {"copy"},
          {"strided-copy-ignores-windows", Rule::copy_bounds,
           "A windowed copy between buffers of one length copies it all, if either has gaps.",
           ignores_windows}),
      // A compiler does the copy's work when the group ends.
      with_culprits({"copy", "end"},
                    at_level_2({"compiled-reversed-copy-writes-one", Rule::compile_same,
                                "A compiled copy into a reversed view, of what was computed from "
                                "one, writes one element.",
                                assigns_one_element})),
      invented({"byte-fill-rounds-up", Rule::copy_bounds,
                "A dense fill of one-byte elements writes a multiple of four bytes.",
                fills_whole_words}),
      invented({"copy-compares-only-widths", Rule::error_refused,
                "A copy between two types of one width is accepted.", compares_only_widths}),
  };
}

}  // namespace memspace::faults
