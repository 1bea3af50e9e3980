#include "backends/cuda/launcher.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "backends/runtime/method.h"

namespace memspace::cuda {
namespace {

constexpr std::uint64_t widest_unit = 16;
constexpr double longest_spin_seconds = 1;

std::uint64_t divide_up(std::uint64_t value, std::uint64_t divisor) {
  return (value + divisor - 1) / divisor;
}

// The largest power of two that divides everything or-ed into `bits`, which is not zero.
std::uint64_t common_power(std::uint64_t bits) { return bits & -bits; }

std::uint64_t address_bits(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address);
}

Axis axis_of(std::uint64_t extent, std::int64_t source_step, std::int64_t target_step) {
  return {.extent = extent, .source_step = source_step, .target_step = target_step};
}

void add_axis(Walk& walk, const Axis& axis) { walk.axes[walk.rank++] = axis; }

// Adds the nest's first `loops` loops as the walk's slowest axes.
void add_loops(Walk& walk, const Nest& nest, int loops, std::int64_t scale = 1) {
  for (int level = loops - 1; level >= 0; --level) {
    const Nest::Loop& loop = nest.loops[level];
    add_axis(walk, axis_of(loop.count, loop.source_step * scale, loop.target_step * scale));
  }
  if (walk.rank == 0) add_axis(walk, axis_of(1, 0, 0));
}

// Division by multiplication (Granlund and Montgomery), exact for indices under 2^(bits - 1).
void prepare_division(Walk& walk, bool wide) {
  walk.count = 1;
  for (int level = 0; level < walk.rank; ++level) {
    Axis& axis = walk.axes[level];
    walk.count *= axis.extent;
    axis.shift = std::bit_width(axis.extent - 1);
    const __uint128_t excess = (std::uint64_t{1} << axis.shift) - axis.extent;
    axis.magic = static_cast<std::uint64_t>((excess << (wide ? 64 : 32)) / axis.extent) + 1;
  }
}

// A copy or fill of whole bytes, cut into the widest units that its addresses and steps allow.
struct Units {
  Walk walk{};
  std::uint64_t width = 0;
};

Units units_of(const Nest& nest) {
  const bool fills = nest.action == Nest::Action::fill;
  const std::int64_t element = nest.target_bits / 8;
  Units units{{.source = fills ? nullptr : nest.source, .target = nest.target}};
  std::uint64_t bits = widest_unit | address_bits(units.walk.source) | address_bits(nest.target);
  const auto widest_for = [&](int loops, std::uint64_t run) {
    std::uint64_t all = bits | run;
    for (int i = 0; i < loops; ++i) all |= nest.loops[i].source_step | nest.loops[i].target_step;
    return common_power(all);
  };

  int loops = nest.rank;
  std::uint64_t run = element;
  if (loops > 0) {
    const Nest::Loop& inner = nest.loops[loops - 1];
    const bool dense = inner.target_step == element && (fills || inner.source_step == element);
    // A fill in pieces of an element keeps an axis for the piece.
    if (dense && widest_for(loops - 1, inner.count * run) >= (fills ? run : 1)) {
      run *= inner.count;
      --loops;
    }
  }
  units.width = widest_for(loops, run);
  const auto step = static_cast<std::int64_t>(units.width);
  if (run > units.width) {
    add_axis(units.walk, axis_of(run / units.width, fills && step >= element ? 0 : step, step));
  }
  add_loops(units.walk, nest, loops);
  return units;
}

// Elements whose first bits agree under `mask` share no byte. Those bits are `step` apart.
struct Passes {
  unsigned mask, step;
};

Passes passes_of(const Walk& walk, int first_bit, int bits) {
  std::uint64_t steps = 0;
  for (int level = 0; level < walk.rank; ++level) steps |= walk.axes[level].target_step;
  if (steps == 0 || (steps | first_bit | bits) % 8 == 0) return {0, 1};
  const auto grid = static_cast<int>(common_power(steps | 8));
  const bool straddles = first_bit % grid + bits > grid;
  const unsigned period = straddles ? std::bit_ceil(static_cast<unsigned>(bits) + 7) : 8;
  return {period - 1, static_cast<unsigned>(common_power(steps | period))};
}

class Launcher {
 public:
  Launcher(Gpus& gpus, Gpu gpu, cudaStream_t stream, const Tuning& tuning)
      : gpus_{gpus},
        kernels_{gpus.api().kernels},
        traits_{gpus.traits(gpu)},
        stream_{stream},
        tuning_{tuning} {
    gpus.select(gpu);
  }

  void copy(const Nest& nest) {
    Units units = units_of(nest);
    const bool wide = needs_wide_indices(units.walk);
    const runtime::Method method = runtime::choose_method(nest, 2 * widest_unit);
    if (tiles_pay(method, units)) return transpose(units, method, wide);
    prepare_division(units.walk, wide);
    launch_flat(kernels_.move_units[std::countr_zero(units.width)][wide], &units.walk,
                divide_up(units.walk.count, units_per_thread));
  }

  void fill(const Nest& nest) {
    const Units units = units_of(nest);
    FillParameters fill{units.walk};
    const std::size_t element = nest.target_bits / 8;
    for (std::size_t at = 0; at < sizeof fill.pattern; at += element) {
      std::memcpy(reinterpret_cast<std::byte*>(fill.pattern) + at, nest.value, element);
    }
    const bool wide = needs_wide_indices(fill.walk);
    prepare_division(fill.walk, wide);
    launch_flat(kernels_.fill_units[std::countr_zero(units.width)][wide], &fill,
                divide_up(fill.walk.count, units_per_thread));
  }

  void map(const Nest& nest) {
    ElementParameters map{.walk = {.source = nest.source, .target = nest.target},
                          .action = nest.action,
                          .aligned = words_are_aligned(nest),
                          .source_bit = nest.source_bit,
                          .target_bit = nest.target_bit,
                          .source_bits = nest.source_bits,
                          .target_bits = nest.target_bits,
                          .value_bits = nest.value_bits,
                          .result_bits = nest.result_bits,
                          .value = {nest.value[0], nest.value[1]},
                          .source_format = nest.source_format,
                          .target_format = nest.target_format};
    add_loops(map.walk, nest, nest.rank, nest.packed ? 1 : 8);
    const bool wide = needs_wide_indices(map.walk);
    prepare_division(map.walk, wide);
    const Passes passes = passes_of(map.walk, nest.target_bit, nest.target_bits);
    map.pass_mask = passes.mask;
    for (map.pass = nest.target_bit % passes.step; map.pass <= passes.mask;
         map.pass += passes.step) {
      launch_flat(kernels_.map_elements[wide], &map, map.walk.count);
    }
  }

  void launch(const void* kernel, void* parameters, std::uint64_t blocks, unsigned threads,
              std::size_t shared_bytes) {
    // Every kernel loops over what its grid does not cover.
    const dim3 grid{static_cast<unsigned>(std::min<std::uint64_t>(blocks, traits_.max_blocks))};
    MEMSPACE_CUDA(gpus_, cudaLaunchKernel, kernel, grid, dim3{threads}, &parameters, shared_bytes,
                  stream_);
  }

 private:
  void launch_flat(const void* kernel, void* parameters, std::uint64_t threads_wanted) {
    const auto threads = static_cast<unsigned>(
        std::min<std::uint64_t>({threads_wanted, max_unit_threads, traits_.max_threads}));
    launch(kernel, parameters, divide_up(threads_wanted, threads), threads, 0);
  }

  // The margin is for the bit at which a packed element starts.
  bool needs_wide_indices(const Walk& walk) const {
    std::uint64_t count = 1, source_reach = 8, target_reach = 8;
    for (int level = 0; level < walk.rank; ++level) {
      const Axis& axis = walk.axes[level];
      count *= axis.extent;
      source_reach += (axis.extent - 1) * std::abs(axis.source_step);
      target_reach += (axis.extent - 1) * std::abs(axis.target_step);
    }
    return std::max({count, source_reach, target_reach}) >= tuning_.wide_index;
  }

  static bool words_are_aligned(const Nest& nest) {
    if (nest.packed || nest.source_bits > 64 || nest.target_bits > 64) return false;
    std::uint64_t source = address_bits(nest.source), target = address_bits(nest.target);
    for (int level = 0; level < nest.rank; ++level) {
      source |= nest.loops[level].source_step;
      target |= nest.loops[level].target_step;
    }
    return source % (nest.source_bits / 8) == 0 && target % (nest.target_bits / 8) == 0;
  }

  // Tiles need a dense loop on each side, and elements that are single units.
  bool tiles_pay(const runtime::Method& method, const Units& units) const {
    if (method.rows.rank == 0 || method.columns.rank == 0) return false;
    const std::int64_t shorter = std::min(method.rows.at[0].count, method.columns.at[0].count);
    return traits_.max_threads >= tile_threads && std::cmp_equal(method.width, units.width) &&
           std::cmp_greater_equal(shorter, tuning_.tile_extent);
  }

  // A tile's rows are those of the source, and so the method's columns.
  void transpose(const Units& units, const runtime::Method& method, bool wide) {
    const Walk& walk = units.walk;
    const auto axis_for = [](const Nest::Loop& loop) {
      return axis_of(loop.count, loop.source_step, loop.target_step);
    };
    const Axis rows = axis_for(method.columns.at[0]), columns = axis_for(method.rows.at[0]);
    TileParameters tiles{.walk = {.source = walk.source, .target = walk.target, .rank = 2},
                         .rows = rows.extent,
                         .columns = columns.extent,
                         .source_row_step = rows.source_step,
                         .target_column_step = columns.target_step};
    std::uint64_t bits = address_bits(walk.source) | address_bits(walk.target) | rows.source_step |
                         columns.target_step | (rows.extent | columns.extent) * units.width;
    for (const runtime::Loops* loops : {&method.columns, &method.rows, &method.outer}) {
      for (int level = loops == &method.outer ? 0 : 1; level < loops->rank; ++level) {
        add_axis(tiles.walk, axis_for(loops->at[level]));
        bits |= loops->at[level].source_step | loops->at[level].target_step;
      }
    }
    const bool vectors = bits % widest_unit == 0;
    const TileShape shape{static_cast<unsigned>(units.width), vectors};
    const auto by_tiles = [side = std::int64_t{shape.side}](const Axis& axis) {
      return axis_of(divide_up(axis.extent, side), axis.source_step * side,
                     axis.target_step * side);
    };
    tiles.walk.axes[0] = by_tiles(rows);
    tiles.walk.axes[1] = by_tiles(columns);
    prepare_division(tiles.walk, wide);
    const auto& family = vectors ? kernels_.transpose_vectors : kernels_.transpose_elements;
    launch(family[std::countr_zero(units.width)][wide], &tiles, tiles.walk.count, tile_threads,
           std::size_t{shape.side} * shape.pitch);
  }

  Gpus& gpus_;
  const Kernels& kernels_;
  const GpuTraits& traits_;
  cudaStream_t stream_;
  Tuning tuning_;
};

}  // namespace

void launch_nest(Gpus& gpus, Gpu gpu, cudaStream_t stream, const Nest& nest, const Tuning& tuning) {
  Launcher launcher{gpus, gpu, stream, tuning};
  if (!nest.packed && nest.action == Nest::Action::copy) return launcher.copy(nest);
  if (!nest.packed && nest.action == Nest::Action::fill) return launcher.fill(nest);
  launcher.map(nest);
}

void launch_spin(Gpus& gpus, Gpu gpu, cudaStream_t stream, double seconds, SpinGate gate) {
  const double bounded = seconds > 0 ? std::min(seconds, longest_spin_seconds) : 0;
  SpinParameters spin{static_cast<std::uint64_t>(bounded * 1e9), gate};
  Launcher{gpus, gpu, stream, {}}.launch(gpus.api().kernels.spin, &spin, 1, 1, 0);
}

}  // namespace memspace::cuda
