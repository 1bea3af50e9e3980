// Faults in what shares storage with what.
#include <chrono>
#include <thread>

#include "proptests/faults/areas.h"

namespace memspace::faults {
namespace {

constexpr std::uint64_t zero_copy_alignment = 64;

Outcome put_in_mode(InnerBackend& inner, const Op& op, Mode mode) {
  op::Put put = *op.as<op::Put>();
  put.mode = mode;
  return inner.prefer(op, put);
}

Outcome aliases_same_space_copy(InnerBackend& inner, const Op& op) {
  const Transfer t = as_put(inner, op, Role::buffer);
  if (!t || t.put->mode != Mode::copy || t.space != t.source->space || t.source->empty()) {
    return inner.pass(op);
  }
  return put_in_mode(inner, op, Mode::alias);
}

Outcome adopts_host_array(InnerBackend& inner, const Op& op) {
  const Transfer t = as_put(inner, op, Role::host);
  if (!t || t.put->mode != Mode::copy || !cpu_addresses(inner.topology(), t.space) ||
      t.source->empty() || !is_row_major(t.source->shape) ||
      t.source->address % zero_copy_alignment != 0) {
    return inner.pass(op);
  }
  return put_in_mode(inner, op, Mode::alias);
}

Outcome copies_misaligned_import(InnerBackend& inner, const Op& op) {
  const Object* descriptor = imported_by(inner, op);
  if (descriptor == nullptr || op.as<op::Import>()->mode != Mode::alias || descriptor->empty() ||
      descriptor->address % zero_copy_alignment == 0 || byte_size(descriptor->shape) > (1 << 24) ||
      element_count(descriptor->shape.dims) > (1 << 24)) {
    return inner.pass(op);
  }
  return inner.prefer(op, op::Import{descriptor->name, Mode::copy});
}

bool can_reuse(const Object& source, SpaceId space, const std::optional<Layout>& layout) {
  if (space != source.space) return false;
  if (!layout) return true;
  const Shape asked{source.shape.type, source.shape.dims, *layout};
  const std::size_t axes = layout->minor_to_major.size();
  return (axes == 0 || axes == asked.rank()) && size_fits(asked) && equivalent(asked, source.shape);
}

Outcome keeps_unused_donation(InnerBackend& inner, const Op& op) {
  const Transfer t = as_put(inner, op, Role::buffer);
  if (!t || t.put->mode != Mode::donate || can_reuse(*t.source, t.space, t.put->layout)) {
    return inner.pass(op);
  }
  return put_in_mode(inner, op, Mode::copy);
}

Outcome donates_regardless(InnerBackend& inner, const Op& op) {
  const auto* update = op.as<op::Update>();
  const Object* base = update != nullptr ? inner.find(update->base, Role::buffer) : nullptr;
  const Object* patch = update != nullptr ? inner.array(update->patch) : nullptr;
  op::Put put;
  if (base != nullptr && patch != nullptr && update->donate && update->relayout) {
    put = {base->name, update->place.value_or(base->space), Mode::donate, update->layout};
  } else if (const auto* asked = op.as<op::Put>()) {
    put = *asked;
  }
  const Object* source = put.mode == Mode::donate ? inner.find(put.source, Role::buffer) : nullptr;
  if (source == nullptr || source->empty() || op.fail != 0 ||
      (source->block->holders.size() == 1 && !source->block->queued) ||
      source->shape != source->block->first->shape ||
      !can_reuse(*source, space_of(put.place, inner.topology()), put.layout)) {
    return inner.pass(op);
  }

  put.mode = Mode::alias;
  const Object* taken = inner.make(put, op.queue);
  if (taken == nullptr) return inner.pass(op);
  if (update != nullptr) {
    const Dims& size = patch->shape.dims;
    const Window from{Dims(size.size(), 0), size}, to{update->start, size};
    const op::Copy in_place{patch->name, source->name, from, to, true, HostUntil::done};
    if (!inner.pass({in_place, {}, op.queue}).ok()) return inner.pass(op);
  }
  inner.pass({op::Free{source->name}});
  return inner.replace(*op.result, *taken);
}

Outcome copies_on_write(InnerBackend& inner, const Op& op) {
  const auto* fill = op.as<op::Fill>();
  const Object* target = fill != nullptr ? inner.array(fill->target) : nullptr;
  const auto* put = target != nullptr ? target->maker.as<op::Put>() : nullptr;
  if (put == nullptr || put->mode != Mode::may_alias || !target->shares() || fill->window ||
      !is_dense(target->shape)) {
    return inner.pass(op);
  }
  Bytes before = inner.values(*target);
  Outcome outcome = inner.pass(op);
  const Object* own =
      outcome.ok() ? inner.make(op::Put{target->name, target->space}, op.queue) : nullptr;
  if (own == nullptr) return outcome;
  inner.overwrite(*target, std::move(before));
  inner.replace(target->name, *own);
  return outcome;
}

// The donation waits for the buffer's other user, which is the same op.
Outcome waits_for_itself(InnerBackend& inner, const Op& op) {
  const auto* update = op.as<op::Update>();
  if (update != nullptr && update->donate && update->base == update->patch &&
      inner.find(update->base, Role::buffer) != nullptr) {
    for (;;) std::this_thread::sleep_for(std::chrono::seconds{1});
  }
  return inner.pass(op);
}

}  // namespace

std::vector<Fault> alias_faults() {
  return {
      {"same-space-copy-aliases", Rule::copy_fresh,
       "A forced copy of a buffer to its own space shares the source's storage.",
       aliases_same_space_copy},
      {"forced-upload-aliases-host", Rule::copy_fresh,
       "A forced upload of a dense, aligned array to a space that the host addresses shares it.",
       adopts_host_array},
      {"misaligned-no-copy-import-copies", Rule::alias_required,
       "An import with mode=alias copies, unless the address is a multiple of 64.",
       copies_misaligned_import},
      {"unused-donation-leaves-source-live", Rule::alias_donate,
       "A donated buffer whose storage does not suit the result stays alive.",
       keeps_unused_donation},
      {"donation-ignores-other-holders", Rule::alias_donate,
       "A donation takes over storage that another name or a pending op still uses.",
       donates_regardless},
      with_culprits({"update"}, {"donated-operand-twice-hangs", Rule::error_survives,
                                 "An update never returns if its donated base is also its patch.",
                                 waits_for_itself, Fault::Needs::process}),
      invented({"may-alias-copies-on-write", Rule::alias_honest,
                "A may-alias result has its source's address, but a fill goes to a private copy.",
                copies_on_write}),
  };
}

}  // namespace memspace::faults
