// shard and assemble; and the other ops, where an operand or the result is sharded.
#include "backends/runtime/shards.h"

#include <algorithm>
#include <span>

#include "backends/runtime/geometry.h"

namespace memspace::runtime {
namespace {

using Piece = Sharded::Piece;

bool is_same_tile(const Piece& a, const Piece& b) {
  return a.start == b.start && a.array.shape.dims == b.array.shape.dims;
}

// A result on its way. A tile is brought once to each space that needs it, and any other replica
// there is made from that one.
class Making {
 public:
  Making(State& s, Sharded outline, const std::optional<Layout>& layout)
      : s_{s}, made_{std::move(outline)}, layout_open_{!layout} {
    for (Piece& piece : made_.pieces) {
      Array& array = piece.array;
      if (layout) array.shape = s.asked_shape(made_.type, array.shape.dims, *layout, array.space);
    }
  }

  // Before anything else holds the donor. Returns the pieces that have taken over one of its own.
  std::vector<Piece*> take_over(Name donor) {
    std::vector<Piece*> taken;
    const auto* sharded = s_.find_as<Sharded>(donor);
    if (sharded == nullptr || sharded->type != made_.type) return taken;
    for (Piece& piece : made_.pieces) {
      for (const Piece& old : sharded->pieces) {
        const Shape& shape = layout_open_ ? old.array.shape : piece.array.shape;
        if (!is_same_tile(old, piece) || is_empty(shape.dims) ||
            !s_.can_take_over(old.array, shape, piece.array.space)) {
          continue;
        }
        piece.array = sharing(old.array, shape, piece.array.space);
        taken.push_back(&piece);
        break;
      }
    }
    return taken;
  }

  // Lets each piece that can be one be a view of the source. Returns whether all can.
  bool share(const Sharded& source) {
    bool all = true;
    for (Piece& piece : made_.pieces) {
      all &= is_empty(piece.array.shape.dims) ||
             std::ranges::any_of(source.pieces, [&](const Piece& old) { return view(old, piece); });
    }
    return all;
  }

  // Gives the other pieces memory. Returns those that the caller has to write.
  std::vector<Piece*> allocate() {
    std::vector<Piece*> blank;
    for (std::size_t i = 0; i < made_.pieces.size(); ++i) {
      Array& array = made_.pieces[i].array;
      if (array.lease) continue;
      const auto replicas = std::span{made_.pieces}.subspan(i - i % made_.replicas, made_.replicas);
      const auto twin = std::ranges::find_if(replicas, [&](const Piece& other) {
        return other.array.lease && other.array.space == array.space;
      });
      if (twin != replicas.end() && s_.choices.shares) {
        array = twin->array;
        continue;
      }
      array = s_.job.new_buffer(
          layout_open_ ? s_.chosen_shape(made_.type, array.shape.dims, array.shape) : array.shape,
          array.space);
      if (twin == replicas.end()) {
        blank.push_back(&made_.pieces[i]);
      } else {
        clones_.emplace_back(&twin->array, &array);
      }
    }
    return blank;
  }

  void finish(Outcome& outcome) {
    for (const auto& [original, clone] : clones_) s_.job.clone(*original, *clone);
    deliver(s_, std::move(made_), outcome);
  }

 private:
  bool view(const Piece& old, Piece& piece) const {
    const Shape& from = old.array.shape;
    const Dims& size = piece.array.shape.dims;
    if (from.type != made_.type || !old.array.bytes_are_values() ||
        !s_.capabilities.can_share(old.array.space, piece.array.space)) {
      return false;
    }
    Array shared = sharing(old.array, from, piece.array.space);
    if (!is_same_tile(old, piece)) {
      if (!is_plain(from) || is_empty(from.dims)) return false;
      const Dims steps = steps_of(from);
      for (std::size_t axis = 0; axis < size.size(); ++axis) {
        const std::int64_t within = piece.start[axis] - old.start[axis];
        if (within < 0 || within + size[axis] > from.dims[axis]) return false;
        shared.origin += within * steps[axis] * byte_width(from.type);
      }
      shared.shape = strided_shape(from.type, size, steps);
    }
    if (!layout_open_ && !equivalent(shared.shape, piece.array.shape)) return false;
    if (!layout_open_) shared.shape = piece.array.shape;
    piece.array = std::move(shared);
    return true;
  }

  State& s_;
  Sharded made_;
  bool layout_open_;
  std::vector<std::pair<const Array*, const Array*>> clones_;
};

Sharded operand(State& s, Name name) {
  Sharded array = pieces_of(s, name);
  touch(s, array, false);
  return array;
}

// The type and the extents of an array, without a hold on it.
Shape shape_of(State& s, Name name) {
  const Sharded array = pieces_of(s, name);
  return {array.type, array.dims};
}

Place place_of(State& s, const std::optional<Place>& asked, Name source) {
  if (asked || s.sharding != nullptr) return asked.value_or(Place{});
  return s.array(source).space;
}

Dims moved(Dims start, const Dims& by, int sign) {
  for (std::size_t axis = 0; axis < start.size(); ++axis) start[axis] += sign * by[axis];
  return start;
}

void check_donor(State& s, Name name) {
  const auto* array = s.find_as<Array>(name);
  require(array == nullptr || !array->host, "a host array cannot be donated");
}

}  // namespace

void alloc_sharded(State& s, const Shape& shape, Outcome& outcome) {
  Making result{s, outline_pieces(s, shape.type, shape.dims, {}), shape.layout};
  result.allocate();
  result.finish(outcome);
}

void put_sharded(State& s, const op::Put& op, Outcome& outcome) {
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
  const std::vector<Piece*> blank = result.allocate();
  if (Array& first = source.pieces.front().array;
      !blank.empty() && s.reads_host_now(first, op.host_until)) {
    first = s.job.snapshot({first}, from.dims);
  }
  for (const Piece* piece : blank) bring(s, source, piece->start, piece->array);
  result.finish(outcome);
}

void slice_sharded(State& s, const op::Slice& op, Outcome& outcome) {
  require(!op.at && op.relayout, "a sharded slice has a window, and may change the layout");
  const Sharded source = operand(s, op.source);
  const Dims start = clamped_start(source.dims, op.window.start, op.window.size);
  Making result{s, outline_pieces(s, source.type, op.window.size, place_of(s, op.place, op.source)),
                op.layout};
  for (const Piece* piece : result.allocate())
    bring(s, source, moved(piece->start, start, 1), piece->array);
  result.finish(outcome);
}

void update_sharded(State& s, const op::Update& op, Outcome& outcome) {
  require(op.relayout, "a sharded update may change the layout");
  const Shape shape = shape_of(s, op.base);
  const Sharded patch = operand(s, op.patch);
  require(shape.type == patch.type, "the types differ");
  const Dims start = clamped_start(shape.dims, op.start, patch.dims);
  Making result{s, outline_pieces(s, shape.type, shape.dims, place_of(s, op.place, op.base)),
                op.layout};
  std::vector<Piece*> patched;
  if (op.donate) {
    check_donor(s, op.base);
    patched = result.take_over(op.base);
  }
  // All of the base is read before any of it is patched in place.
  const Sharded base = operand(s, op.base);
  for (Piece* piece : result.allocate()) {
    bring(s, base, piece->start, piece->array);
    patched.push_back(piece);
  }
  for (const Piece* piece : patched) bring(s, patch, moved(piece->start, start, -1), piece->array);
  result.finish(outcome);
  if (op.donate) s.names.erase(op.base);
}

void compute_sharded(State& s, const op::Compute& op, Outcome& outcome) {
  const Sharded source = operand(s, op.source);
  check_computation(source.type, op.widen);
  require(s.sharding == nullptr || s.sharding->kind == SpaceKind::device,
          "compute leaves its shards in the kind of space `device`");
  Making result{s, outline_pieces(s, op.widen.value_or(source.type), source.dims, op.device), {}};
  for (const Piece& piece : source.pieces) {
    require(s.sharding != nullptr || s.topology.addresses(op.device, piece.array.space),
            "the device does not address the source's space");
  }
  for (const Piece* piece : result.allocate()) {
    const Array& target = piece->array;
    const auto tile = std::ranges::find_if(
        source.pieces, [&](const Piece& old) { return is_same_tile(old, *piece); });
    if (tile != source.pieces.end()) {
      const Piece& near = nearest_replica(s, source, tile - source.pieces.begin(), target.space);
      s.job.compute(near.array, target, piece->device);
      continue;
    }
    const Array brought = s.job.temporary({source.type, target.shape.dims}, target.space);
    bring(s, source, piece->start, brought);
    s.job.compute(brought, target, piece->device);
  }
  result.finish(outcome);
}

void read_sharded(State& s, const Sharded& array, const Dims& minor_to_major, Outcome& outcome) {
  const Array whole = s.job.temporary({array.type, array.dims, {.minor_to_major = minor_to_major}},
                                      s.topology.host_space());
  bring(s, array, Dims(array.dims.size(), 0), whole);
  s.job.commit();
  outcome.bytes = s.job.read_span(whole);
  for (const Piece& piece : array.pieces)
    outcome.shards.push_back(
        {.device = piece.device, .bytes = s.job.read_elements(piece.array, {})});
}

void run(State& s, const op::Shard& op, Outcome& outcome) {
  const auto& pieces = s.find<Sharded>(op.source, "a sharded array").pieces;
  const auto piece = std::ranges::find(pieces, op.device, &Piece::device);
  require(piece != pieces.end(), "the device holds no shard of the array");
  s.deliver(Array{piece->array}, outcome);
}

void run(State& s, const op::Assemble& op, Outcome& outcome) {
  require(s.sharding != nullptr, "the op needs a sharding");
  Sharded whole = outline_pieces(s, op.shape.type, op.shape.dims, {});
  require(op.buffers.size() == whole.pieces.size(), "there is not one buffer for each device");
  for (std::size_t i = 0; i < op.buffers.size(); ++i) {
    const Array& buffer = s.array(op.buffers[i]);
    Array& shard = whole.pieces[i].array;
    require(!buffer.host && buffer.bytes_are_values(), "a shard is a buffer, and is not lazy");
    require(buffer.shape.type == whole.type, "the types differ");
    require(buffer.shape.dims == shard.shape.dims, "a buffer's extents are not its tile's");
    require(buffer.space == shard.space, "a buffer is not in its shard's space");
    shard = buffer;
  }
  deliver(s, std::move(whole), outcome);
}

}  // namespace memspace::runtime
