#include "tools/gpu/tests/spy.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "backends/cuda/driver.h"
#include "backends/cuda/sim/machine.h"
#include "backends/cuda/tuning.h"

namespace memspace::gpu {
namespace {

using namespace cuda;

// clang-format off
#define MEMSPACE_PATHS(X)                                                          \
  X(copy_under_bulk,  "dense copy under bulk_bytes, by a kernel")                  \
  X(copy_at_bulk,     "dense copy from bulk_bytes on, by cudaMemcpyAsync")         \
  X(fill_under_bulk,  "dense fill just under bulk_bytes, by a kernel")             \
  X(fill_at_bulk,     "dense fill of exactly bulk_bytes, by cudaMemsetAsync")      \
  X(turn_under_tiles, "transposition one under tile_extent, by units")             \
  X(turn_at_tiles,    "transposition of exactly tile_extent, by tiles")            \
  X(many_tiles,       "transposition of several tiles along an axis")              \
  X(far_offsets,      "offsets of 2^31 or more")                                   \
  X(unit_grid_loop,   "more units than the grid covers")                           \
  X(tile_grid_loop,   "more tiles than the grid covers")                           \
  X(words,            "elements as aligned words")                                 \
  X(fields,           "elements byte by byte")                                     \
  X(passes,           "packed elements, in a later pass")                          \
  X(plain_transfer,   "transfer by cudaMemcpyAsync")                               \
  X(peer_transfer,    "transfer by cudaMemcpyPeerAsync")                           \
  X(first_chunk_up,   "first chunk from pageable memory")                          \
  X(later_chunk_up,   "later chunk from pageable memory")                          \
  X(first_chunk_down, "first chunk to pageable memory")                            \
  X(later_chunk_down, "later chunk to pageable memory")                            \
  X(host_work,        "host function")
// clang-format on
#define MEMSPACE_PATH(name, text) constexpr std::string_view name = text;
MEMSPACE_PATHS(MEMSPACE_PATH)
#undef MEMSPACE_PATH

const Api& simulated() { return sim::simulated_api(); }

// Notes the path if it applies, and says whether the fault is planted in it.
bool takes(std::string_view path, bool applies = true) {
  if (applies) spy().taken.insert(path);
  return applies && path == spy().off_by_one;
}

// The driver's call that is under way, and what it has asked of CUDA so far.
struct DriverCall {
  enum class Kind : std::uint8_t { other, transfer, run } kind = Kind::other;
  int copies = 0, host_functions = 0;
} call;
Tuning tuning;

struct KernelName {
  enum class Family : std::uint8_t { move, fill, transpose, map } family;
  std::int64_t width;
  std::string path;
};

std::map<const void*, KernelName> name_kernels() {
  using enum KernelName::Family;
  const Kernels& kernels = simulated().kernels;
  std::map<const void*, KernelName> names;
  const auto add = [&](const Kernels::ByIndex& pair, const KernelName& name) {
    for (const int wide : {0, 1}) {
      names.emplace(pair[wide], KernelName{name.family, name.width,
                                           fmt::format("{}, {}-bit", name.path, 32 << wide)});
    }
  };
  const auto add_all = [&](const Kernels::ByWidth& all, KernelName::Family family,
                           const char* name) {
    for (int i = 0; i < 5; ++i)
      add(all[i], {family, 1 << i, fmt::format("{} of {}", name, 1 << i)});
  };
  add_all(kernels.move_units, move, "move_units");
  add_all(kernels.fill_units, fill, "fill_units");
  add_all(kernels.transpose_vectors, transpose, "transpose_tiles by vectors");
  add_all(kernels.transpose_elements, transpose, "transpose_tiles by elements");
  add(kernels.map_elements, {map, 0, "map_elements"});
  return names;
}

const std::map<const void*, KernelName>& kernel_names() {
  static const auto names = name_kernels();
  return names;
}

bool reaches_far(const Walk& walk) {
  return std::any_of(walk.axes, walk.axes + walk.rank, [](const Axis& axis) {
    const std::int64_t step = std::max(std::abs(axis.source_step), axis.target_step);
    return (axis.extent - 1) * step >= Tuning{}.wide_index;
  });
}

bool takes_in_units(const KernelName& kernel, const Walk& walk, std::uint64_t threads) {
  const Axis& first = walk.axes[0];
  const bool fills = kernel.family == KernelName::Family::fill;
  const bool writes_rows = first.target_step == kernel.width;
  const bool reads_rows = first.source_step == kernel.width;
  const bool dense = walk.rank == 1 && writes_rows && (fills || reads_rows);
  const std::uint64_t bytes = walk.count * kernel.width;
  const bool nearly_turns =
      !fills && writes_rows && !reads_rows &&
      std::any_of(walk.axes + 1, walk.axes + walk.rank, [&](const Axis& axis) {
        return axis.source_step == kernel.width &&
               std::min(axis.extent, first.extent) + 1 == tuning.tile_extent;
      });
  bool planted =
      takes(fills ? fill_under_bulk : copy_under_bulk,
            dense && bytes < tuning.bulk_bytes && (!fills || 2 * bytes >= tuning.bulk_bytes));
  planted |= takes(turn_under_tiles, nearly_turns);
  planted |= takes(far_offsets, reaches_far(walk));
  return takes(unit_grid_loop, walk.count > threads * units_per_thread) || planted;
}

bool takes_in_tiles(const TileParameters& tiles, unsigned blocks) {
  bool planted = takes(turn_at_tiles, std::min(tiles.rows, tiles.columns) == tuning.tile_extent);
  planted |= takes(many_tiles, tiles.walk.axes[0].extent * tiles.walk.axes[1].extent > 1);
  return takes(tile_grid_loop, tiles.walk.count > blocks) || planted;
}

bool takes_in_elements(const ElementParameters& map) {
  const bool planted = takes(passes, map.pass > static_cast<unsigned>(map.target_bit));
  return takes(map.aligned ? words : fields) || planted;
}

template <typename Parameters, typename Sabotage>
cudaError_t launch_copy_of(const void* kernel, dim3 grid, dim3 block, void** arguments,
                           std::size_t shared, cudaStream_t stream, Sabotage sabotage) {
  Parameters parameters = *static_cast<Parameters*>(arguments[0]);
  sabotage(parameters);
  void* changed = &parameters;
  return simulated().cudaLaunchKernel(kernel, grid, block, &changed, shared, stream);
}

cudaError_t spy_on_launch(const void* kernel, dim3 grid, dim3 block, void** arguments,
                          std::size_t shared, cudaStream_t stream) {
  using enum KernelName::Family;
  if (kernel == simulated().kernels.spin) {
    return simulated().cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
  }
  const KernelName& name = kernel_names().at(kernel);
  const bool planted = takes(name.path);
  const auto shorten = [&](Walk& walk) {
    walk.count -= takes_in_units(name, walk, std::uint64_t{grid.x} * block.x) || planted;
  };
  switch (name.family) {
    case move:
      return launch_copy_of<Walk>(kernel, grid, block, arguments, shared, stream, shorten);
    case fill:
      return launch_copy_of<FillParameters>(kernel, grid, block, arguments, shared, stream,
                                            [&](FillParameters& own) { shorten(own.walk); });
    case transpose:
      return launch_copy_of<TileParameters>(
          kernel, grid, block, arguments, shared, stream,
          [&](TileParameters& own) { own.columns -= takes_in_tiles(own, grid.x) || planted; });
    default:
      return launch_copy_of<ElementParameters>(
          kernel, grid, block, arguments, shared, stream,
          [&](ElementParameters& own) { own.walk.count -= takes_in_elements(own) || planted; });
  }
}

// A copy of no bytes would be flagged, and so be found without the judge.
std::size_t shortened(std::size_t bytes, bool planted) { return bytes - (planted && bytes > 1); }

// A chunk on its way up is a host function and then a copy; on its way down, the reverse.
cudaError_t spy_on_copy(void* target, const void* source, std::size_t bytes, cudaMemcpyKind kind,
                        cudaStream_t stream) {
  bool planted = false;
  if (call.host_functions > call.copies) {
    planted = takes(call.copies == 0 ? first_chunk_up : later_chunk_up);
  } else if (call.copies == 0) {
    planted = call.kind == DriverCall::Kind::run
                  ? takes(copy_at_bulk)
                  : takes(plain_transfer, call.kind == DriverCall::Kind::transfer);
  }
  ++call.copies;
  return simulated().cudaMemcpyAsync(target, source, shortened(bytes, planted), kind, stream);
}

cudaError_t spy_on_host_function(cudaStream_t stream, cudaHostFn_t function, void* task) {
  const bool planted = call.copies > call.host_functions
                           ? takes(call.copies == 1 ? first_chunk_down : later_chunk_down)
                           : takes(host_work, call.kind == DriverCall::Kind::run);
  ++call.host_functions;
  Nest& nest = *static_cast<Nest*>(task);  // a task's first member
  if (planted && nest.rank > 0) --nest.loops[0].count;
  return simulated().cudaLaunchHostFunc(stream, function, task);
}

Api make_spying_api() {
  Api api = simulated();
  api.cudaLaunchKernel = spy_on_launch;
  api.cudaMemcpyAsync = spy_on_copy;
  api.cudaLaunchHostFunc = spy_on_host_function;
  api.cudaMemcpyPeerAsync = [](void* target, int to, const void* source, int from,
                               std::size_t bytes, cudaStream_t stream) {
    return simulated().cudaMemcpyPeerAsync(target, to, source, from,
                                           shortened(bytes, takes(peer_transfer)), stream);
  };
  api.cudaMemsetAsync = [](void* target, int value, std::size_t bytes, cudaStream_t stream) {
    const bool planted = takes(fill_at_bulk, bytes == tuning.bulk_bytes);
    return simulated().cudaMemsetAsync(target, value, shortened(bytes, planted), stream);
  };
  return api;
}

class SpiedDriver final : public Driver {
 public:
  explicit SpiedDriver(std::unique_ptr<Driver> inner) : inner_{std::move(inner)} {}

  void transfer(Stream stream, const Transfer& transfer) override {
    during(DriverCall::Kind::transfer).transfer(stream, transfer);
  }
  void run(Stream stream, const Nest& nest, SpaceId from, SpaceId to) override {
    during(DriverCall::Kind::run).run(stream, nest, from, to);
  }
  void upload(SpaceId space, std::byte* to, const std::byte* from, std::uint64_t bytes) override {
    during(DriverCall::Kind::other).upload(space, to, from, bytes);
  }
  void download(SpaceId space, const std::byte* from, std::byte* to, std::uint64_t bytes) override {
    during(DriverCall::Kind::other).download(space, from, to, bytes);
  }
  void reset(std::uint64_t schedule) override {
    tuning = Tuning::of(schedule);
    inner_->reset(schedule);
  }

  std::byte* allocate(const Allocation& request) override { return inner_->allocate(request); }
  void release(std::byte* block, const Allocation& was) override { inner_->release(block, was); }
  void busy(Stream stream, double seconds) override { inner_->busy(stream, seconds); }
  Stream create_stream(DeviceId device) override { return inner_->create_stream(device); }
  void destroy_stream(Stream stream) override { inner_->destroy_stream(stream); }
  Event record(Stream stream) override { return inner_->record(stream); }
  void destroy_event(Event event) override { inner_->destroy_event(event); }
  void wait(Stream stream, Event event) override { inner_->wait(stream, event); }
  bool poll(Event event) override { return inner_->poll(event); }
  void finish(Event event) override { inner_->finish(event); }
  bool can_share(SpaceId from, SpaceId to) const override { return inner_->can_share(from, to); }

 private:
  Driver& during(DriverCall::Kind kind) {
    call = {kind};
    return *inner_;
  }

  std::unique_ptr<Driver> inner_;
};

}  // namespace

Spy& spy() {
  static Spy only;
  return only;
}

const std::vector<std::string>& all_paths() {
  static const auto paths = [] {
    std::vector<std::string> all;
    for (const auto& [kernel, name] : kernel_names()) all.push_back(name.path);
    std::sort(all.begin(), all.end());
#define MEMSPACE_PATH(name, text) all.emplace_back(name);
    MEMSPACE_PATHS(MEMSPACE_PATH)
#undef MEMSPACE_PATH
    return all;
  }();
  return paths;
}

std::unique_ptr<Driver> make_spied_driver(const Topology& topology) {
  static const Api api = make_spying_api();
  return std::make_unique<SpiedDriver>(make_simulated_driver_on(api, topology));
}

}  // namespace memspace::gpu
