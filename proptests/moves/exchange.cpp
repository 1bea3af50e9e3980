// Memory that changes hands without a copy: wrap, export and import.
#include "model/reference/traits.h"
#include "proptests/moves/parts.h"

namespace memspace::generating {
namespace {

constexpr double wrapped_in_place = 0.85, with_byte_offset = 0.5, with_null_pointer = 0.7;
constexpr double exporter_freed = 1. / 6, imported_at_once = 0.85, descriptor_reused = 1. / 3;
// An import may have a layout that the backend would never choose, and then forgets to pass on.
constexpr double odd_import_put = 0.7;

Op draw_wrap(ProgramBuilder& b, const Entry& owner) {
  return {op::Wrap{owner.name, b.chance(wrapped_in_place) ? owner.space : some_place(b)}};
}

void add_wrap(ProgramBuilder& b, const Entry& owner) { b.propose(draw_wrap(b, owner)); }

void invalidate_wrap(ProgramBuilder& b, Op& op) {
  op.as<op::Wrap>()->place = SpaceId(b.dice.below(b.topology().spaces().size()));
}

void import_from(ProgramBuilder& b, const Entry* descriptor, std::optional<Name> queue) {
  using reference::has;
  if (descriptor == nullptr) return;
  const Entry* made = b.propose({op::Import{descriptor->name, some_mode(b, false)}, {}, queue});
  if (b.chance(descriptor_reused)) use_after_free(b, *descriptor);
  const bool odd = made != nullptr &&
                   (has(made->traits, Feature::permuted) || has(made->traits, Feature::strided));
  if (odd && b.chance(odd_import_put)) add_put(b, *made);
}

void add_import(ProgramBuilder& b) { import_from(b, b.recent(Role::descriptor), {}); }

void add_export(ProgramBuilder& b, const Entry& source) {
  Op op = export_of(b, source);
  if (b.chance(b.profile.queued)) op.queue = b.queue_for(op);
  const Entry* descriptor = b.propose(op);
  if (b.chance(exporter_freed)) add_free(b, source);
  if (b.chance(imported_at_once)) import_from(b, descriptor, op.queue);
  disturb_source(b, source);
}

// A chain stays on its storage, so most of its imports share.
Op draw_import(ProgramBuilder& b, const Entry& descriptor) {
  return import_of(descriptor, b.dice.any_of({Mode::alias, Mode::alias, Mode::may_alias,
                                              Mode::may_alias, Mode::copy}));
}

}  // namespace

Op export_of(ProgramBuilder& b, const Entry& source) {
  const bool empty = element_count(source.shape.dims) == 0;
  return {op::Export{source.name, b.chance(Feature::byte_offset, with_byte_offset),
                     empty && b.chance(Feature::null_pointer, with_null_pointer)}};
}

Op import_of(const Entry& descriptor, Mode mode) { return {op::Import{descriptor.name, mode}}; }

const Entry& another_name_for(ProgramBuilder& b, const Entry& array) {
  const Entry* name = nullptr;
  if (b.profile.crosses) {
    name = b.propose(put_in(b.dice.pick(b.profile.spaces), array, Mode::may_alias));
    return name != nullptr ? *name : array;
  }
  const unsigned way = b.dice.below(3);
  if (way == 0) name = b.propose({op::Wrap{array.name, array.space}});
  if (way == 1) name = b.propose(put_in(array.space, array, Mode::alias));
  if (const Entry* descriptor = way == 2 ? b.propose({op::Export{array.name}}) : nullptr) {
    name = b.propose({op::Import{descriptor->name, Mode::alias}});
  }
  return name != nullptr ? *name : array;
}

Move move_for(Of<op::Wrap>) {
  return {.weight = 4,
          .add = on_operand<add_wrap>,
          .invalidate = invalidate_wrap,
          .links = {{.weight = 2, .draw = link_to<draw_wrap>, .shares = true}}};
}
Move move_for(Of<op::Import>) {
  return {.weight = 2,
          .add = add_import,
          .links = {{.weight = 6,
                     .draw = link_to<draw_import>,
                     .takes = Link::Takes::descriptor,
                     .shares = true}}};
}
Move move_for(Of<op::Export>) {
  return {.weight = 7,
          .add = on_operand<add_export, Operand::any>,
          .exports = true,
          .exchange_weight = 30,
          .links = {{.weight = 4, .draw = link_to<export_of>, .shares = true}}};
}

}  // namespace memspace::generating
