#include "backends/runtime/making.h"

#include <algorithm>
#include <span>

#include "backends/runtime/geometry.h"

namespace memspace::runtime {

Making::Making(State& s, Sharded outline, const std::optional<Layout>& layout)
    : s_{s}, made_{std::move(outline)}, layout_open_{!layout} {
  for (Sharded::Piece& piece : made_.pieces) {
    Array& array = piece.array;
    if (layout) array.shape = s.asked_shape(made_.type, array.shape.dims, *layout, array.space);
  }
}

std::vector<Sharded::Piece*> Making::take_over(Name donor) {
  std::vector<Sharded::Piece*> taken;
  const auto* sharded = s_.find_as<Sharded>(donor);
  if (sharded == nullptr || sharded->type != made_.type) return taken;
  for (Sharded::Piece& piece : made_.pieces) {
    for (const Sharded::Piece& old : sharded->pieces) {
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

bool Making::share(const Sharded& source) {
  bool all = true;
  for (Sharded::Piece& piece : made_.pieces) {
    all &= is_empty(piece.array.shape.dims) ||
           std::ranges::any_of(source.pieces,
                               [&](const Sharded::Piece& old) { return view(old, piece); });
  }
  return all;
}

std::vector<Sharded::Piece*> Making::allocate() {
  std::vector<Sharded::Piece*> blank;
  for (std::size_t i = 0; i < made_.pieces.size(); ++i) {
    Array& array = made_.pieces[i].array;
    if (array.lease) continue;
    const auto replicas = std::span{made_.pieces}.subspan(i - i % made_.replicas, made_.replicas);
    const auto twin = std::ranges::find_if(replicas, [&](const Sharded::Piece& other) {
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

void Making::finish(Outcome& outcome) {
  for (const auto& [original, clone] : clones_) s_.job.clone(*original, *clone);
  finish_blank(outcome);
}

void Making::finish_blank(Outcome& outcome) { deliver(s_, std::move(made_), outcome); }

bool Making::view(const Sharded::Piece& old, Sharded::Piece& piece) const {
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

}  // namespace memspace::runtime
