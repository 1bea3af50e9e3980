// The kernels, on the simulated runtime: what they write, and what it would cost.
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <set>
#include <sstream>
#include <utility>
#include <vector>

#include "backends/cuda/launcher.h"
#include "backends/cuda/sim/machine.h"
#include "backends/runtime/planner.h"

namespace memspace::cuda {
namespace {

std::set<const void*> launched_kernels;

// One GPU, and a source and a target in managed memory, which the test can reach too.
class Rig {
 public:
  Rig(const sim::Hardware& hardware, std::uint64_t seed, std::size_t bytes)
      : machine{hardware, seed}, bytes_{bytes} {
    api_.cudaLaunchKernel = [](const void* kernel, dim3 grid, dim3 block, void** arguments,
                               std::size_t shared, cudaStream_t stream) {
      launched_kernels.insert(kernel);
      return sim::simulated_api().cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
    };
    MEMSPACE_CUDA(gpus_, cudaStreamCreateWithFlags, &stream_, cudaStreamNonBlocking);
    for (std::byte** block : {&source, &target}) {
      MEMSPACE_CUDA(gpus_, cudaMallocManaged, reinterpret_cast<void**>(block), bytes,
                    cudaMemAttachGlobal);
      sim::scramble(*block, bytes, machine.dice);
    }
  }

  // Whether the kernels leave in the whole target what the host's plain loops would.
  bool agrees_with_host(const Nest& nest, const Tuning& tuning) {
    std::vector<std::byte> expected{target, target + bytes_};
    Nest on_host = nest;
    on_host.target = expected.data() + (nest.target - target);
    run_on_host(on_host);
    launch_nest(gpus_, 0, stream_, nest, tuning);
    MEMSPACE_CUDA(gpus_, cudaStreamSynchronize, stream_);
    return std::equal(expected.begin(), expected.end(), target);
  }

  sim::Machine machine;
  std::byte *source = nullptr, *target = nullptr;

 private:
  std::size_t bytes_;
  sim::Machine::Entered entered_{machine};
  Api api_ = sim::simulated_api();
  Gpus gpus_{api_, 1};
  cudaStream_t stream_ = nullptr;
};

void choose_elements(Nest& nest, Dice& dice) {
  using enum Nest::Action;
  constexpr Nest::Action actions[]{copy, copy,         copy,       copy,
                                   fill, add_unsigned, add_signed, add_float};
  nest.action = actions[dice.below(8)];
  nest.packed = nest.action != add_float && dice.one_in(4);
  const bool adds = nest.action != copy && nest.action != fill;
  const auto room = [&]() -> int {
    return nest.packed ? 1 + dice.below(12) : 8 << dice.below(adds ? 4 : 5);
  };
  nest.source_bits = nest.action == add_float ? 32 << dice.below(2) : room();
  nest.target_bits = nest.source_bits;
  if (nest.action != add_float && (adds || nest.packed)) {
    nest.target_bits = std::max(nest.source_bits, room());
  }
  nest.value_bits = nest.source_bits;
  nest.result_bits = nest.target_bits;
  nest.value[0] = nest.packed ? dice.below(1U << nest.value_bits) : dice.next();
  nest.value[1] = nest.packed ? 0 : dice.next();
}

// Loops over a box in each of two arrays, whose orders of axes differ, as may their padding.
void choose_loops(Nest& nest, Dice& dice) {
  nest.rank = static_cast<int>(dice.below(4));
  const bool round = dice.one_in(2);
  const int unit = nest.packed ? 1 : 8;
  const auto next_step = [&](std::int64_t& step, std::int64_t count) {
    if (!round && dice.one_in(4)) step += dice.one_in(2) ? step : 1;
    return std::exchange(step, step * count);
  };
  std::int64_t target_step = nest.target_bits / unit, source_step = nest.source_bits / unit;
  std::vector<int> order;
  for (int level = nest.rank - 1; level >= 0; --level) {
    const std::uint32_t most = order.size() < 2 ? 5 : 1;
    Nest::Loop& loop = nest.loops[level];
    loop.count = round && most > 1 ? 16 * (1 + dice.below(most))
                                   : 2 + dice.below(dice.one_in(8) ? 8 * most : 3);
    loop.target_step = next_step(target_step, loop.count);
    order.insert(order.begin() + dice.below(order.size() + 1), level);
  }
  for (const int level : order) {
    const std::int64_t sign = dice.one_in(8) ? -static_cast<int>(dice.below(2)) : 1;
    const std::int64_t step = sign * next_step(source_step, nest.loops[level].count);
    nest.loops[level].source_step = nest.action == Nest::Action::fill ? 0 : step;
  }
  if (nest.packed) {
    nest.source_bit = dice.below(8);
    nest.target_bit = dice.below(8);
  }
}

TEST(CudaKernels, EveryOneAgreesWithTheHostOnRandomNests) {
  launched_kernels.clear();
  for (std::uint64_t seed = 1; seed <= 8000; ++seed) {
    Dice dice{seed};
    Nest nest{};
    choose_elements(nest, dice);
    choose_loops(nest, dice);
    const Extent from = source_extent(nest), to = target_extent(nest);
    sim::Hardware hardware = sim::Hardware::of(seed, 1);
    hardware.concurrent_managed = true;
    Rig rig{hardware, seed, static_cast<std::size_t>(std::max(from.end - from.begin, to.end)) + 48};
    const auto misalignment = [&] { return dice.one_in(4) ? dice.below(16) : 0; };
    nest.source = rig.source + round_up(-from.begin, 16) + misalignment();
    nest.target = rig.target + 16 + misalignment();
    Tuning tuning = Tuning::of(seed);
    tuning.wide_index = dice.one_in(2) ? 0 : Tuning{}.wide_index;
    ASSERT_TRUE(rig.agrees_with_host(nest, tuning)) << "seed " << seed;
  }
  const Kernels& kernels = sim::simulated_api().kernels;
  kernels.for_each([&](const void* kernel) {
    EXPECT_TRUE(kernel == kernels.spin || launched_kernels.contains(kernel));
  });
}

// The two axes that are innermost in the source or the target keep their extents modulo 64, and the
// others shrink to 2.
std::pair<Shape, Shape> scaled_down(const std::string& extents, const std::string& order) {
  Shape source = parse_shape("f32[" + extents + "]");
  const Dims axes = parse_shape("f32[" + order + "]").dims;
  for (std::size_t axis = 0; axis < source.rank(); ++axis) {
    std::int64_t& extent = source.dims[axis];
    const bool innermost = axis + 1 == source.rank() || std::cmp_equal(axis, axes.back());
    extent = innermost ? std::min(extent, 64 + extent % 64) : 2;
  }
  Shape target = source;
  target.layout.minor_to_major.assign(axes.rbegin(), axes.rend());
  return {source, target};
}

TEST(CudaKernels, TouchFewSectorsAndNoBankTwiceOnTheTranspositionBenchmark) {
  std::ifstream table{"tools/bench/transposes.tsv"};
  int cases = 0, tiled = 0;
  double worst = 0;
  for (std::string line; std::getline(table, line);) {
    std::string id, rank, order, extents;
    std::istringstream{line} >> id >> rank >> order >> extents;
    if (id.starts_with('#') || id == "id") continue;
    const auto [source, target] = scaled_down(extents, order);
    const auto bytes = static_cast<std::uint64_t>(byte_size(source));
    Rig rig{{}, 0, bytes};
    const sim::Traffic& traffic = rig.machine.traffic.emplace();
    std::vector<Nest> nests;
    runtime::plan_copy({&source, rig.source}, {&target, rig.target}, source.dims, nests);
    for (const Nest& nest : nests) EXPECT_TRUE(rig.agrees_with_host(nest, {})) << id;

    EXPECT_EQ(traffic.bytes, 2 * bytes) << id;
    EXPECT_EQ(traffic.bank_conflicts, 0) << id;
    worst = std::max(worst, static_cast<double>(traffic.sectors * sim::Traffic::sector_bytes) /
                                static_cast<double>(2 * bytes));
    ++cases;
    tiled += traffic.shared_requests > 0 ? 1 : 0;
  }
  std::printf("%d cases, %d by tiles; at worst %.3f times the fewest sectors\n", cases, tiled,
              worst);
  EXPECT_EQ(cases, 57);
  EXPECT_GT(tiled, 0);
  EXPECT_LE(worst, 1.1);
}

}  // namespace
}  // namespace memspace::cuda
