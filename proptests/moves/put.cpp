// Puts, in every mode.
#include "proptests/moves/parts.h"

namespace memspace::generating {

constexpr double may_alias_mode = 0.25, alias_mode = 0.25, donate_mode = 0.4, held_until_done = 0.4;
// By Mode. Storage can seldom be shared or taken over outside its own space.
constexpr std::array stays_in_space{0.2, 0.5, 0.75, 0.5};
// Puts are so common that contending for each would leave room for little else.
constexpr double contended_put = 0.25;
// A conversion takes a path of its own through a backend, which has to wait its turn as well.
constexpr double converted_while_pending = 0.5;
constexpr double passed_on = 0.8, viewed_first = 0.25;

Mode some_mode(ProgramBuilder& b, bool may_donate) {
  if (b.chance(Feature::may_alias, may_alias_mode)) return Mode::may_alias;
  if (b.chance(Feature::alias, alias_mode)) return Mode::alias;
  return may_donate && b.chance(Feature::donate, donate_mode) ? Mode::donate : Mode::copy;
}

HostUntil some_host_until(ProgramBuilder& b) {
  return b.chance(Feature::host_until_done, held_until_done) ? HostUntil::done
                                                             : HostUntil::returned;
}

Op put_in(const Place& place, const Entry& source, Mode mode, const std::optional<Layout>& layout) {
  return {op::Put{source.name, place, mode, layout}};
}

// Hands a buffer, or a view of it, from one space to the next, and so from library to library.
static void pass_on(ProgramBuilder& b, const Entry* buffer) {
  while (buffer != nullptr && buffer->alive && b.is_small(*buffer) && b.chance(passed_on)) {
    const Entry* source = b.chance(viewed_first) ? any_view_of(b, *buffer) : nullptr;
    if (source == nullptr) source = buffer;
    const SpaceId space = b.dice.pick(b.profile.spaces);
    if (space == source->space || !source->alive) continue;
    buffer = b.propose(put_in(space, *source, b.coin() ? Mode::may_alias : some_mode(b, false)));
    disturb_source(b, *source);
  }
}

static Op draw_put(ProgramBuilder& b, const Entry& source, Mode mode) {
  const Place place = b.chance(stays_in_space[index_of(mode)]) ? source.space : some_place(b);
  const std::optional<Type> type = some_conversion(b);
  const Dims& dims = source.shape.dims;
  const auto layout = some_layout(b, type ? Shape{*type, dims} : source.shape, dims, place);
  return {op::Put{source.name, place, mode, layout, some_host_until(b), type}};
}

template <Mode mode>
static std::optional<Op> put_in_a_chain(ProgramBuilder& b, const Entry& source) {
  if (mode == Mode::copy || b.coin()) return draw_put(b, source, mode);
  return put_in(source.space, source, mode);
}

void add_put(ProgramBuilder& b, const Entry& source) {
  const Mode mode = b.is_small(source) ? some_mode(b, source.role == Role::buffer) : Mode::alias;
  Op op = draw_put(b, source, mode);
  if (op.as<op::Put>()->convert && b.profile.queued > 0 && !b.machine().group() &&
      b.is_small(source) && b.chance(converted_while_pending)) {
    op.queue = b.queue_for(op);
    Op earlier = whole_fill(b, source);
    earlier.queue = op.queue;
    b.propose(earlier);
    // Otherwise the caller would have to wait for the write to its host array.
    if (b.profile.uses(Feature::host_until_done)) op.as<op::Put>()->host_until = HostUntil::done;
  }
  const Entry* made = b.propose(op);
  disturb_source(b, source);
  if (b.profile.crosses) pass_on(b, made);
}

static void invalidate_put(ProgramBuilder& b, Op& op) {
  miscolor(b.dice, op.as<op::Put>()->layout);
}

Move move_for(Of<op::Put>) {
  constexpr auto any = Link::Takes::any_array;
  return {.weight = 14,
          .add = on_operand<add_put, Operand::any>,
          .invalidate = invalidate_put,
          .contended = contended_put,
          .core = true,
          .matrix_weight = 40,
          .sharded_weight = 25,
          .group_weight = 5,
          .favoured_by = {Feature::convert},
          .links = {{5, put_in_a_chain<Mode::copy>, Feature::basic, any},
                    {.weight = 2,
                     .draw = put_in_a_chain<Mode::may_alias>,
                     .needs = Feature::may_alias,
                     .takes = any,
                     .shares = true},
                    {.weight = 3,
                     .draw = put_in_a_chain<Mode::alias>,
                     .needs = Feature::alias,
                     .takes = any,
                     .shares = true},
                    {.weight = 5,
                     .draw = put_in_a_chain<Mode::donate>,
                     .needs = Feature::donate,
                     .takes = any,
                     .wants_a_buffer = true}}};
}

}  // namespace memspace::generating
