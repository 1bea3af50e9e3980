#include "backends/opencl/launcher.h"

#include <algorithm>
#include <bit>
#include <optional>

namespace memspace::opencl {
namespace {

#include "backends/opencl/kernels/parameters.h"

static_assert(sizeof(long) == 8 && max_axes == Nest::max_rank + 1);
static_assert(4 * narrow_tile_side * (narrow_tile_side + 1) <=
              16 * wide_tile_side * (wide_tile_side + 1));
static_assert(action_copy == static_cast<int>(Nest::Action::copy) &&
              action_fill == static_cast<int>(Nest::Action::fill) &&
              action_add_signed == static_cast<int>(Nest::Action::add_signed) &&
              action_add_float == static_cast<int>(Nest::Action::add_float) &&
              action_convert == static_cast<int>(Nest::convert));

// Kernels loop over what their grid does not cover. PoCL compiles anew for 65,535 items or more.
constexpr long most_cpu_groups = 1 << 10, most_groups = 1 << 16;

Format kernel_format(const Nest::Format& format) {
  using Kind = Nest::Format::Kind;
  return {format.kind == Kind::truth,
          format.kind == Kind::floating,
          format.kind != Kind::unsigned_integer,
          format.bits,
          format.is_complex,
          format.negates_real,
          format.negates_imaginary,
          format.has_infinity,
          format.has_minus_zero,
          format.mantissa_bits,
          format.bias,
          format.largest};
}

// With a first axis for the `pieces` of an element, of `width` each.
Walk walk_over(const Nest& nest, long scale, long pieces, long width) {
  Walk walk{.count = visit_count(nest) * pieces};
  if (pieces > 1 || nest.rank == 0) walk.axes[walk.rank++] = {pieces, width, width};
  for (int level = nest.rank - 1; level >= 0; --level) {
    const Nest::Loop& loop = nest.loops[level];
    walk.axes[walk.rank++] = {loop.count, loop.source_step * scale, loop.target_step * scale};
  }
  return walk;
}

// The same units as transpose_tiles takes them, if the sides are dense along two long axes.
std::optional<Walk> in_squares(Walk walk, long width, const Tuning& tuning) {
  Axis *const axes = walk.axes, *const end = axes + walk.rank;
  Axis* const read =
      std::find_if(axes + 1, end, [&](const Axis& axis) { return axis.source_step == width; });
  if (axes[0].target_step != width || axes[0].source_step == width || read == end ||
      std::min(axes[0].extent, read->extent) < tuning.tile_extent) {
    return std::nullopt;
  }
  std::rotate(axes, read, read + 1);
  walk.run = std::min<long>(tuning.tile_side, width <= 4 ? narrow_tile_side : wide_tile_side);
  for (const Axis& axis : {axes[0], axes[1]})
    walk.count = walk.count / axis.extent * (1 + (axis.extent - 1) / walk.run);
  return walk;
}

void set_memory(cl_kernel kernel, cl_uint index, const Spot& spot) {
  if (spot.kind == MemoryKind::shared)
    return MEMSPACE_CL(clSetKernelArgSVMPointer, kernel, index, spot.base);
  MEMSPACE_CL(clSetKernelArg, kernel, index, sizeof(cl_mem), &spot.buffer);
}

void set_arguments(cl_kernel kernel, const Spot& from, const Spot& to, const Walk& walk,
                   const Mapping& map) {
  set_memory(kernel, 0, from);
  set_memory(kernel, 1, to);
  MEMSPACE_CL(clSetKernelArg, kernel, 2, sizeof walk, &walk);
  MEMSPACE_CL(clSetKernelArg, kernel, 3, sizeof map, &map);
}

}  // namespace

void launch_nest(Queue& queue, Site site, const Nest& nest, const Spot& from, const Spot& to,
                 const Tuning& tuning) {
  Platform& platform = Platform::get();
  const Context& context = platform.context(site.context);
  const bool fills = nest.action == Nest::Action::fill;
  Mapping map{.action = static_cast<long>(nest.action),
              .target_bits = nest.target_bits,
              .value_bits = nest.value_bits,
              .result_bits = nest.result_bits,
              .value = {nest.value[0], nest.value[1]},
              .from = kernel_format(nest.source_format),
              .to = kernel_format(nest.target_format)};
  const auto launch = [&](cl_kernel kernel, Walk walk, long source, long target) {
    walk.source = fills ? 0 : source;
    walk.target = target;
    long groups = walk.count;
    if (kernel != context.transpose_tiles) {
      walk.run = platform.cpus ? tuning.cpu_run : 1;
      groups = 1 + (walk.count - 1) / (walk.run * static_cast<long>(platform.group_size));
    }
    set_arguments(kernel, from, to, walk, map);
    const std::size_t items =
        platform.group_size * std::min(groups, platform.cpus ? most_cpu_groups : most_groups);
    queue.enqueue(site, [&](const Queue::Slot& slot) {
      MEMSPACE_CL(clEnqueueNDRangeKernel, slot.queue, kernel, 1, nullptr, &items,
                  &platform.group_size, slot.count, slot.waits, slot.made);
    });
  };

  if (!nest.packed && (fills || nest.action == Nest::Action::copy)) {
    const long element = nest.target_bits / 8;
    std::uint64_t bits = element | from.offset | to.offset;
    for (int level = 0; level < nest.rank; ++level)
      bits |= nest.loops[level].source_step | nest.loops[level].target_step;
    map.width = 1 << std::countr_zero(bits);
    const Walk units = walk_over(nest, 1, element / map.width, map.width);
    if (const auto squares = in_squares(units, map.width, tuning))
      return launch(context.transpose_tiles, *squares, from.offset, to.offset);
    return launch(context.move_units, units, from.offset, to.offset);
  }

  // Elements that may share a byte go in separate launches, by where their first bit lies within
  // a period that is longer than an element and a byte together.
  const Walk walk = walk_over(nest, nest.packed ? 1 : 8, 1, 0);
  std::uint64_t steps = 0;
  for (int level = 0; level < walk.rank; ++level) steps |= walk.axes[level].target_step;
  const bool apart = steps == 0 || (steps | nest.target_bit | nest.target_bits) % 8 == 0;
  const long period = apart ? 1 : std::bit_ceil(static_cast<unsigned>(nest.target_bits) + 7);
  const long step = 1L << std::countr_zero(steps | period), first = 8 * to.offset + nest.target_bit;
  map.pass_mask = period - 1;
  for (map.pass = first % step; map.pass < period; map.pass += step)
    launch(context.map_elements, walk, 8 * from.offset + nest.source_bit, first);
}

void warm_up(const Context& context, cl_command_queue queue, std::size_t group_size) {
  for (cl_kernel kernel : {context.move_units, context.transpose_tiles, context.map_elements}) {
    set_arguments(kernel, {}, {}, {.run = 1}, {});
    MEMSPACE_CL(clEnqueueNDRangeKernel, queue, kernel, 1, nullptr, &group_size, &group_size, 0,
                nullptr, nullptr);
  }
  MEMSPACE_CL(clFinish, queue);
}

}  // namespace memspace::opencl
