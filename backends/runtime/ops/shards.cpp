// shard and assemble, which go between a sharded array and its buffers.
#include "backends/runtime/shards.h"

#include <algorithm>

namespace memspace::runtime {

void run(State& s, const op::Shard& op, Outcome& outcome) {
  const auto& pieces = s.find<Sharded>(op.source, "a sharded array").pieces;
  const auto piece = std::ranges::find(pieces, op.device, &Sharded::Piece::device);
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
