// New buffers, also at the limit of a space and beyond what a size can hold.
#include "proptests/moves/parts.h"

namespace memspace::generating {
namespace {

// The rest are uploaded, which gives them values. An allocated buffer has none until it is written.
constexpr double by_alloc = 0.35, written_at_once = 0.7, upload_frees_host = 0.4;
constexpr double at_capacity = 0.5, overflowing_alloc = 0.7, only_padding_overflows = 0.2;
constexpr std::int64_t largest_filler = 4096;  // in bytes, unless the case has huge arrays

// A buffer that just fits in what is left of a space, or just does not, or leaves room for one
// more.
void add_buffer_at_capacity(ProgramBuilder& b) {
  const SpaceId space = b.dice.pick(b.profile.spaces);
  const auto capacity = b.topology().space(space).capacity;
  if (!capacity || *capacity >> 62 != 0) return;
  const auto left = static_cast<std::int64_t>(*capacity - b.machine().in_use(space));
  const std::int64_t usual = byte_size({b.profile.types.front(), b.profile.shapes.front()});
  const std::int64_t bytes = left + b.dice.any_of<std::int64_t>({-usual, -16, 0, 0, 1, 1, 4096});
  if (bytes <= 0 || (bytes <= left && bytes > largest_filler && !b.profile.uses(Feature::huge)))
    return;
  const Op request{op::Alloc{{Type::u8, {bytes}}, space}};
  const Entry* filler = b.propose(request);
  if (filler == nullptr || b.coin()) return;
  // The room comes back, however many requests were refused meanwhile.
  b.add(request);
  b.free(filler->name);
  b.add({op::Usage{}});
  b.add(request);
}

void add_alloc(ProgramBuilder& b) {
  if (b.chance(Feature::refuse_capacity, at_capacity)) return add_buffer_at_capacity(b);
  const Dims& dims = b.dice.pick(b.profile.shapes);
  new_buffer(b, b.dice.pick(b.profile.types), dims);
}

Shape overflowing_shape(Dice& dice, Type type) {
  if (!dice.chance(only_padding_overflows)) return {type, overflowing_dims(dice)};
  const std::int64_t most = INT64_MAX / byte_width(type);
  if (dice.coin()) return {type, {most}, {.tail_alignment = 16}};
  return {type, {most / 16, 1}, {.tiles = {{1, dice.any_of({32, 128})}}}};
}

void invalidate_alloc(ProgramBuilder& b, Op& op) {
  Shape& shape = op.as<op::Alloc>()->shape;
  if (!b.chance(overflowing_alloc)) return miscolor(b.dice, shape.layout);
  shape = overflowing_shape(b.dice, shape.type);
}

}  // namespace

const Entry* new_buffer(ProgramBuilder& b, Type type, const Dims& dims,
                        const std::optional<Layout>& layout) {
  const Place place = some_place(b);
  if (b.profile.uses(OpKind::alloc) && b.chance(by_alloc)) {
    const Layout chosen = layout ? *layout : layout_for(b, type, dims, place);
    if (const Entry* made = b.propose({op::Alloc{{type, dims, chosen}, place}})) {
      if (b.chance(written_at_once)) overwrite(b, *made);
      return made;
    }
  }
  const Entry* host = new_host_array(b, type, dims);
  if (host == nullptr) return nullptr;
  const auto asked = layout ? layout : some_layout(b, host->shape, dims, place);
  const Entry* made = b.propose(put_in(place, *host, Mode::copy, asked));
  if (b.chance(upload_frees_host)) b.free(host->name);
  return made;
}

// A block that is freed is likely to be handed out again, if its size is asked for.
const Entry* reallocate(ProgramBuilder& b, const Entry& freed) {
  Shape shape = freed.shape;
  shape.layout.strides.clear();
  if (freed.role == Role::host) return new_host_array(b, shape.type, shape.dims);
  const Entry* made = b.propose({op::Alloc{shape, freed.space}});
  if (made != nullptr) overwrite(b, *made);
  return made;
}

void ask_too_much(ProgramBuilder& b, SpaceId space) {
  const auto capacity = b.topology().space(space).capacity;
  if (capacity && *capacity >> 62 == 0)
    b.add_refused({op::Alloc{{Type::u8, {static_cast<std::int64_t>(*capacity) + 1}}, space}});
}

bool add_without_room(ProgramBuilder& b, const Op& op) {
  const reference::Plan plan = b.plan(op);
  const reference::Result* result = plan.result();
  if (plan.objection || result == nullptr || result->may_share || result->may_take) return false;
  const auto capacity = b.topology().space(result->space).capacity;
  if (!capacity || *capacity > largest_filler || byte_size(result->shape) == 0) return false;
  const auto left = static_cast<std::int64_t>(*capacity - b.machine().in_use(result->space));
  const Entry* filler = nullptr;
  const std::int64_t bytes = left - byte_size(result->shape) + 1;
  if (bytes <= 0 || !b.add({op::Alloc{{Type::u8, {bytes}}, result->space}}, &filler)) return false;
  const bool added = b.add_refused(op);
  b.free(filler->name);
  return added;
}

Move move_for(Of<op::Alloc>) {
  return {.weight = 4,
          .add = add_alloc,
          .invalidate = invalidate_alloc,
          .swaps_operands = false,
          .allocates = true};
}

}  // namespace memspace::generating
