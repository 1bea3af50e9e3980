// put, export and import, which copy, share or hand over a whole array.
#include "backends/runtime/making.h"
#include "backends/runtime/state.h"

namespace memspace::runtime {

// What put and import have in common.
static Array place(State& s, const Array& source, SpaceId space, Mode mode,
                   const std::optional<Layout>& layout, HostUntil until,
                   std::optional<Type> convert = {}) {
  const Shape& from = source.shape;
  const Type type = convert.value_or(from.type);
  check_conversion(from.type, type);
  std::optional<Shape> asked;
  if (layout) asked = s.asked_shape(type, from.dims, *layout, space);
  if (mode == Mode::donate) {
    require(!source.host, "a host array cannot be donated");
    Shape kept = asked ? *asked : is_plain(from) ? from : Shape{from.type, from.dims};
    if (type == from.type && size_fits(kept) && s.can_take_over(source, kept, space)) {
      return sharing(source, std::move(kept), space);
    }
  }
  s.job.touch(source, false);
  const bool as_it_lies = type == from.type && !source.is_encoded();
  require(as_it_lies || mode != Mode::alias, "a conversion cannot share storage");
  if (mode == Mode::alias || (mode == Mode::may_alias && s.choices.shares && as_it_lies)) {
    const bool spaces_share = s.capabilities.can_share(source.space, space);
    if (spaces_share && (!asked || equivalent(from, *asked))) {
      return sharing(source, asked.value_or(from), space);
    }
    require(mode != Mode::alias, spaces_share ? "sharing needs a layout equivalent to the source's"
                                              : "these spaces cannot share storage");
  }
  Array result =
      s.job.new_buffer(asked ? std::move(*asked) : s.chosen_shape(type, from.dims, from), space);
  if (s.reads_host_now(source, until)) {
    s.job.clone(s.job.snapshot({source}, from.dims), result);
  } else {
    s.job.clone(source, result);
  }
  return result;
}

static void put_sharded(State& s, const op::Put& op, Outcome& outcome) {
  const Shape from = shape_of(s, op.source);
  const Type type = op.convert.value_or(from.type);
  check_conversion(from.type, type);
  Making result{s, outline_pieces(s, type, from.dims, op.place), op.layout};
  if (op.mode == Mode::donate) {
    check_donor(s, op.source);
    result.take_over(op.source);
  }
  Sharded source = operand(s, op.source);
  if (op.mode == Mode::alias || (op.mode == Mode::may_alias && s.choices.shares))
    require(result.share(source) || op.mode != Mode::alias, "a shard cannot share the source");
  const std::vector<Sharded::Piece*> blank = result.allocate();
  if (Array& first = source.pieces.front().array;
      !blank.empty() && s.reads_host_now(first, op.host_until)) {
    first = s.job.snapshot({first}, from.dims);
  }
  for (const Sharded::Piece* piece : blank) bring(s, source, piece->start, piece->array);
  result.finish(outcome);
}

void run(State& s, const op::Put& op, Outcome& outcome) {
  if (s.is_sharded({op.source})) {
    put_sharded(s, op, outcome);
  } else {
    s.deliver(place(s, s.array(op.source), s.space_at(op.place), op.mode, op.layout, op.host_until,
                    op.convert),
              outcome);
  }
  if (op.mode == Mode::donate) s.names.erase(op.source);
}

void run(State& s, const op::Export& op, Outcome& outcome) {
  const Array& source = s.array(op.source);
  std::optional<Array> resolved;
  if (source.is_lazy()) {
    require(is_plain(source.shape), "a tiled or packed array cannot be exported");
    resolved = place(s, source, source.space, Mode::copy, std::nullopt, HostUntil::done);
  }
  Descriptor made = export_array(resolved ? *resolved : source, op, s.result, s.topology);
  // Feature::export_order.
  if (s.job.queue() != nullptr) s.queues.follow(*s.job.queue(), source.block(), true);
  const Array described = described_array(made);
  s.job.touch(described, resolved.has_value());
  s.job.commit();
  s.describe(described, outcome);
  s.names.emplace(s.result, std::move(made));
}

void run(State& s, const op::Import& op, Outcome& outcome) {
  const Array source = described_array(s.find<Descriptor>(op.descriptor, "a descriptor"));
  require(op.mode != Mode::donate, "an import cannot donate");
  s.deliver(place(s, source, source.space, op.mode, std::nullopt, HostUntil::done), outcome);
  s.names.erase(op.descriptor);
}

}  // namespace memspace::runtime
