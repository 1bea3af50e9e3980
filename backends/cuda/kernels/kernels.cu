// The kernels. This file is compiled twice: by nvcc, and as C++ for the simulated runtime. The
// unnamed namespace keeps the linker from merging the two.
#include "backends/cuda/kernels/kernels.h"

#include <cstring>
#include <type_traits>

#include "backends/cuda/kernels/device.h"
#include "backends/runtime/convert.h"

namespace memspace::cuda {
namespace {

using device::load;
using device::store;
using Bits = __uint128_t;

struct alignas(16) Vector {
  std::uint32_t words[4];
};

template <typename To, typename From>
MEMSPACE_DEVICE To low_bytes_as(const From& from) {
  static_assert(sizeof(To) <= sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Where an index leads on each side. Sums wrap, and are read as signed.
template <typename Index>
struct Cursor {
  Index rest, source, target;

  MEMSPACE_DEVICE void advance(const Axis& axis, Index steps) {
    source += steps * static_cast<Index>(axis.source_step);
    target += steps * static_cast<Index>(axis.target_step);
  }
  // Takes the index along one axis out of `rest`.
  MEMSPACE_DEVICE Index take(const Axis& axis) {
    const Index outer =
        (device::multiply_high(rest, static_cast<Index>(axis.magic)) + rest) >> axis.shift;
    const Index inner = rest - outer * static_cast<Index>(axis.extent);
    rest = outer;
    advance(axis, inner);
    return inner;
  }
  MEMSPACE_DEVICE std::make_signed_t<Index> source_offset() const { return source; }
  MEMSPACE_DEVICE std::make_signed_t<Index> target_offset() const { return target; }
};

// Calls visit(cursors, live) for each batch of this thread's share of the walk. Only the first
// `live` cursors are within it. Neighbouring threads get neighbouring indices.
template <typename Index, unsigned Batch, typename Visit>
MEMSPACE_DEVICE void for_each_batch(const Walk& walk, Visit visit) {
  const Index count = static_cast<Index>(walk.count);
  const Index threads = device::thread_count();
  for (Index first = device::block_index() * threads * Batch + device::thread_index();
       first < count; first += device::block_count() * threads * Batch) {
    Cursor<Index> cursors[Batch];
    unsigned live = 0;
    MEMSPACE_UNROLL
    for (unsigned i = 0; i < Batch; ++i) {
      cursors[i] = {first + i * threads, 0, 0};
      live += cursors[i].rest < count;
    }
    for (int level = 0; level + 1 < walk.rank; ++level) {
      MEMSPACE_UNROLL
      for (Cursor<Index>& cursor : cursors) cursor.take(walk.axes[level]);
    }
    MEMSPACE_UNROLL
    for (Cursor<Index>& cursor : cursors) cursor.advance(walk.axes[walk.rank - 1], cursor.rest);
    visit(cursors, live);
  }
}

template <typename Unit, typename Index>
MEMSPACE_KERNEL(max_unit_threads, 4)
move_units(MEMSPACE_PARAMETERS(Walk) walk) {
  for_each_batch<Index, units_per_thread>(walk, [&](const Cursor<Index>* cursors, unsigned live) {
    Unit units[units_per_thread] = {};
    MEMSPACE_UNROLL
    for (unsigned i = 0; i < units_per_thread; ++i) {
      if (i < live) units[i] = load<Unit>(walk.source + cursors[i].source_offset());
    }
    MEMSPACE_UNROLL
    for (unsigned i = 0; i < units_per_thread; ++i) {
      if (i < live) store(walk.target + cursors[i].target_offset(), units[i]);
    }
  });
}

template <typename Unit, typename Index>
MEMSPACE_KERNEL(max_unit_threads, 4)
fill_units(MEMSPACE_PARAMETERS(FillParameters) fill) {
  const Bits pattern = Bits{fill.pattern[1]} << 64 | fill.pattern[0];
  for_each_batch<Index, units_per_thread>(
      fill.walk, [&](const Cursor<Index>* cursors, unsigned live) {
        MEMSPACE_UNROLL
        for (unsigned i = 0; i < units_per_thread; ++i) {
          if (i >= live) continue;
          const Bits piece = pattern >> (8 * cursors[i].source);
          store(fill.walk.target + cursors[i].target_offset(), low_bytes_as<Unit>(piece));
        }
      });
}

// One thread's part in moving a tile. It handles one Unit, of one or more elements, in every few
// lines: rows of the source on the way in, and columns on the way out.
template <typename Element, typename Unit>
struct TileWorker {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the two types may be the same.
  static constexpr unsigned lanes = sizeof(Unit) / sizeof(Element);
  static constexpr unsigned side = TileShape{sizeof(Element), (lanes > 1)}.side;
  static constexpr unsigned pitch = TileShape{sizeof(Element), (lanes > 1)}.pitch;
  static constexpr unsigned units_across = side / lanes;
  static constexpr unsigned lines_at_once = tile_threads / units_across;
  static constexpr unsigned rounds = side / lines_at_once;

  struct Elements {
    Element at[lanes];
  };

  unsigned first_line = device::thread_index() / units_across;
  unsigned along = device::thread_index() % units_across * lanes;

  template <typename Offset>
  MEMSPACE_DEVICE void read(const std::byte* corner, Offset row_step, unsigned rows,
                            unsigned columns) const {
    if (along >= columns) return;
    Unit units[rounds] = {};
    MEMSPACE_UNROLL
    for (unsigned round = 0; round < rounds; ++round) {
      const unsigned row = first_line + round * lines_at_once;
      if (row >= rows) continue;
      units[round] =
          load<Unit>(corner + static_cast<Offset>(row) * row_step + along * sizeof(Element));
    }
    // With the same condition here, the compiler would join the loops and wait for each load.
    MEMSPACE_UNROLL
    for (unsigned round = 0; round < rounds; ++round) {
      const unsigned row = first_line + round * lines_at_once;
      const auto elements = low_bytes_as<Elements>(units[round]);
      MEMSPACE_UNROLL
      for (unsigned lane = 0; lane < lanes; ++lane) {
        device::store_shared(row * pitch + (along + lane) * sizeof(Element), elements.at[lane]);
      }
    }
  }

  template <typename Offset>
  MEMSPACE_DEVICE void write(std::byte* corner, Offset column_step, unsigned rows,
                             unsigned columns) const {
    if (along >= rows) return;
    MEMSPACE_UNROLL
    for (unsigned round = 0; round < rounds; ++round) {
      const unsigned column = first_line + round * lines_at_once;
      if (column >= columns) continue;
      Elements elements;
      MEMSPACE_UNROLL
      for (unsigned lane = 0; lane < lanes; ++lane) {
        elements.at[lane] =
            device::load_shared<Element>((along + lane) * pitch + column * sizeof(Element));
      }
      store(corner + static_cast<Offset>(column) * column_step + along * sizeof(Element),
            low_bytes_as<Unit>(elements));
    }
  }

  // How much of the `index`th tile lies within an extent.
  template <typename Index>
  static MEMSPACE_DEVICE unsigned within(std::uint64_t extent, Index index) {
    const Index left = static_cast<Index>(extent) - index * side;
    return left < side ? static_cast<unsigned>(left) : side;
  }
};

template <typename Element, typename Unit, typename Index>
MEMSPACE_KERNEL(tile_threads, 12)
transpose_tiles(MEMSPACE_PARAMETERS(TileParameters) tiles) {
  using Offset = std::make_signed_t<Index>;
  const Walk& walk = tiles.walk;
  const TileWorker<Element, Unit> worker{};
  for (Index tile = device::block_index(); tile < static_cast<Index>(walk.count);
       tile += device::block_count()) {
    Cursor<Index> cursor{tile, 0, 0};
    const unsigned rows = worker.within(tiles.rows, cursor.take(walk.axes[0]));
    const unsigned columns = worker.within(tiles.columns, cursor.take(walk.axes[1]));
    for (int level = 2; level < walk.rank; ++level) cursor.take(walk.axes[level]);

    worker.read(walk.source + cursor.source_offset(), static_cast<Offset>(tiles.source_row_step),
                rows, columns);
    device::sync_threads();
    worker.write(walk.target + cursor.target_offset(),
                 static_cast<Offset>(tiles.target_column_step), rows, columns);
    device::sync_threads();
  }
}

MEMSPACE_DEVICE Bits keep_low(Bits value, int bits) {
  return bits >= 128 ? value : value & ((Bits{1} << bits) - 1);
}

MEMSPACE_DEVICE Bits load_word(const std::byte* address, int bits) {
  if (bits == 8) return load<std::uint8_t>(address);
  if (bits == 16) return load<std::uint16_t>(address);
  if (bits == 32) return load<std::uint32_t>(address);
  return load<std::uint64_t>(address);
}

MEMSPACE_DEVICE void store_word(std::byte* address, int bits, Bits value) {
  if (bits == 8) return store(address, static_cast<std::uint8_t>(value));
  if (bits == 16) return store(address, static_cast<std::uint16_t>(value));
  if (bits == 32) return store(address, static_cast<std::uint32_t>(value));
  store(address, static_cast<std::uint64_t>(value));
}

// The bits from bit `skip` of the byte at `address`, with whatever follows them in their last byte.
MEMSPACE_DEVICE Bits load_field(const std::byte* address, int skip, int bits) {
  Bits value = load<std::uint8_t>(address) >> skip;
  for (int have = 8 - skip; have < bits; have += 8) {
    value |= Bits{load<std::uint8_t>(++address)} << have;
  }
  return value;
}

MEMSPACE_DEVICE void store_field(std::byte* address, int skip, int bits, Bits value) {
  for (; bits > 0; ++address, skip = 0) {
    const int here = bits < 8 - skip ? bits : 8 - skip;
    const unsigned mask = ((1U << here) - 1) << skip;
    const unsigned kept = here == 8 ? 0 : load<std::uint8_t>(address) & ~mask;
    store(address, static_cast<std::uint8_t>(kept | (static_cast<unsigned>(value) << skip & mask)));
    value >>= here;
    bits -= here;
  }
}

MEMSPACE_DEVICE Bits mapped(const ElementParameters& map, Bits value) {
  if (map.action == Nest::Action::copy) return value;
  if (map.action == Nest::convert)
    return runtime::convert_element(map.source_format, map.target_format, value);
  if (map.action == Nest::Action::add_float) {
    if (map.value_bits == 32) return low_bytes_as<std::uint32_t>(low_bytes_as<float>(value) + 1.0F);
    return low_bytes_as<std::uint64_t>(low_bytes_as<double>(value) + 1.0);
  }
  const bool negative =
      map.action == Nest::Action::add_signed && value >> (map.value_bits - 1) != 0;
  if (negative) value |= ~keep_low(~Bits{0}, map.value_bits);
  return keep_low(value + 1, map.result_bits);
}

template <typename Index>
MEMSPACE_KERNEL(max_unit_threads, 4)
map_elements(MEMSPACE_PARAMETERS(ElementParameters) map) {
  for_each_batch<Index, 1>(map.walk, [&](const Cursor<Index>* cursor, unsigned) {
    const auto from = cursor->source_offset() + map.source_bit;
    const auto to = cursor->target_offset() + map.target_bit;
    if ((static_cast<unsigned>(to) & map.pass_mask) != map.pass) return;

    Bits value = Bits{map.value[1]} << 64 | map.value[0];
    if (map.action != Nest::Action::fill) {
      const std::byte* source = map.walk.source + (from >> 3);
      value = map.aligned ? load_word(source, map.source_bits)
                          : load_field(source, from & 7, map.value_bits);
      value = mapped(map, keep_low(value, map.value_bits));
    }
    std::byte* target = map.walk.target + (to >> 3);
    if (map.aligned) return store_word(target, map.target_bits, value);
    store_field(target, to & 7, map.target_bits, value);
  });
}

MEMSPACE_KERNEL(1, 1) spin(MEMSPACE_PARAMETERS(SpinParameters) wait) {
  const std::uint64_t start = device::nanoseconds();
  while (wait.gate.flag == nullptr || device::load_afresh(wait.gate.flag) == wait.gate.ticket) {
    if (device::nanoseconds() - start >= wait.nanoseconds) return;
  }
}

template <typename Unit, typename Index>
void list_kernels(Kernels& kernels, std::size_t width, std::size_t index) {
  using device::kernel_handle;
  kernels.move_units[width][index] = kernel_handle<Walk, move_units<Unit, Index>>();
  kernels.fill_units[width][index] = kernel_handle<FillParameters, fill_units<Unit, Index>>();
  kernels.transpose_elements[width][index] =
      kernel_handle<TileParameters, transpose_tiles<Unit, Unit, Index>>();
  kernels.transpose_vectors[width][index] =
      kernel_handle<TileParameters, transpose_tiles<Unit, Vector, Index>>();
}

template <typename Index>
void list_kernels(Kernels& kernels, std::size_t index) {
  list_kernels<std::uint8_t, Index>(kernels, 0, index);
  list_kernels<std::uint16_t, Index>(kernels, 1, index);
  list_kernels<std::uint32_t, Index>(kernels, 2, index);
  list_kernels<std::uint64_t, Index>(kernels, 3, index);
  list_kernels<Vector, Index>(kernels, 4, index);
  kernels.map_elements[index] = device::kernel_handle<ElementParameters, map_elements<Index>>();
}

}  // namespace

#ifdef __CUDACC__
Kernels gpu_kernels() {
#else
Kernels simulated_kernels() {
#endif
  Kernels kernels{};
  list_kernels<std::uint32_t>(kernels, 0);
  list_kernels<std::uint64_t>(kernels, 1);
  kernels.spin = device::kernel_handle<SpinParameters, spin>();
  return kernels;
}

}  // namespace memspace::cuda
