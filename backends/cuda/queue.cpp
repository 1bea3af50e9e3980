#include "backends/cuda/queue.h"

#include <memspace/driver.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/cuda/launcher.h"

namespace memspace::cuda {
namespace {

// However small the chunks are tuned, a large copy takes no more of them than this, or than it
// ordinarily would.
constexpr std::uint64_t most_small_chunks = 8;
constexpr std::uint64_t least_chunk_block = 256;

Nest dense_copy_nest(const std::byte* source, std::byte* target, std::uint64_t bytes) {
  return {.source = source,
          .target = target,
          .action = Nest::Action::copy,
          .source_bits = 8,
          .target_bits = 8,
          .value_bits = 8,
          .result_bits = 8,
          .rank = bytes > 1 ? 1 : 0,
          .loops = {{static_cast<std::int64_t>(bytes), 1, 1}}};
}

// The bytes that the nest writes if it is a dense copy or fill; otherwise 0.
std::uint64_t dense_bytes_of(const Nest& nest) {
  const bool fills = nest.action == Nest::Action::fill;
  if (nest.packed || nest.rank > 1 || (!fills && nest.action != Nest::Action::copy)) return 0;
  const std::int64_t width = nest.target_bits / 8;
  if (nest.rank == 0) return width;
  const Nest::Loop& loop = nest.loops[0];
  return loop.target_step == width && (fills || loop.source_step == width) ? loop.count * width : 0;
}

bool fills_with_one_byte(const Nest& nest) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(nest.value);
  return std::memcmp(bytes, bytes + 1, nest.target_bits / 8 - 1) == 0;
}

}  // namespace

Queue::Queue(Stock& stock, Allocator& allocator, HostCopier& copier, const Tuning& tuning,
             std::optional<Gpu> gpu)
    : gpus_{stock.gpus},
      handles_{stock.handles},
      allocator_{allocator},
      copier_{copier},
      tuning_{tuning},
      gpu_{gpu} {
  lane(gpu.value_or(0), 0);
}

Queue::~Queue() {
  for (const Lane& lane : lanes_) handles_.put_back(lane.gpu, lane.stream);
  for (std::byte* chunk : chunks_) allocator_.release(chunk);
}

bool Queue::idle() {
  return !gpus_.is_error(cudaErrorNotReady, gpus_.api().cudaStreamQuery(main().stream),
                         "cudaStreamQuery");
}

Queue::Lane& Queue::lane(Gpu gpu, int number) {
  for (Lane& lane : lanes_) {
    if (lane.gpu == gpu && lane.number == number) return lane;
  }
  return lanes_.emplace_back(Lane{gpu, number, handles_.take_stream(gpu)});
}

void Queue::wait(cudaEvent_t event) {
  gpus_.select(main().gpu);
  MEMSPACE_CUDA(gpus_, cudaStreamWaitEvent, main().stream, event, cudaEventWaitDefault);
}

// Leaves the GPU of `then` selected.
void Queue::order(const Lane& first, const Lane& then) {
  if (&first == &then) return gpus_.select(then.gpu);
  const GpuEvent event = handles_.record(first.gpu, first.stream);
  gpus_.select(then.gpu);
  MEMSPACE_CUDA(gpus_, cudaStreamWaitEvent, then.stream, event.handle, cudaEventWaitDefault);
  handles_.put_back(event);
}

template <typename Work>
void Queue::on_gpu(Gpu gpu, Work work) {
  const Lane& there = lane(gpu, 0);
  order(main(), there);
  work(there.stream);
  order(there, main());
}

void Queue::busy(double seconds, SpinGate gate) {
  launch_spin(gpus_, main().gpu, main().stream, seconds, gate);
}

void Queue::copy(const std::byte* source, std::byte* target, std::uint64_t bytes) {
  const Home &from = allocator_.home_of(source), &to = allocator_.home_of(target);
  // cudaMemcpyAsync would block the caller here, even for pinned memory.
  if (from.on_host() && to.on_host()) {
    return run_on_host(main(), dense_copy_nest(source, target, bytes));
  }
  // A GPU that owns one end does the copy: another may have no mapping of pool memory.
  const Gpu gpu = to.kind == MemoryKind::device     ? to.gpu
                  : from.kind == MemoryKind::device ? from.gpu
                                                    : main().gpu;
  // And here it could read or write at the time of the call, out of the stream's order.
  if (from.kind == MemoryKind::pageable || to.kind == MemoryKind::pageable) {
    return copy_through_pinned(source, target, bytes, gpu, from.on_host());
  }
  on_gpu(gpu, [&](cudaStream_t stream) {
    if (from.kind == MemoryKind::device && from.gpu != gpu) {
      MEMSPACE_CUDA(gpus_, cudaMemcpyPeerAsync, target, gpu, source, from.gpu, bytes, stream);
    } else {
      MEMSPACE_CUDA(gpus_, cudaMemcpyAsync, target, source, bytes, cudaMemcpyDefault, stream);
    }
  });
}

// Chunks take turns on two lanes, so that the host fills one while the GPU empties the other.
void Queue::copy_through_pinned(const std::byte* source, std::byte* target, std::uint64_t bytes,
                                Gpu gpu, bool uploads) {
  const std::uint64_t chunk =
      std::min({bytes, std::max(tuning_.chunk_bytes, bytes / most_small_chunks),
                std::max(tuning_.chunk_bytes, Tuning{}.chunk_bytes)});
  const int lanes = bytes > chunk ? 2 : 1;
  for (int number = 0; number < lanes; ++number) {
    reserve_chunk(lane(gpu, number), chunk);
    order(main(), lane(gpu, number));
  }
  for (std::uint64_t at = 0; at < bytes; at += chunk) {
    const Lane& turn = lane(gpu, static_cast<int>(at / chunk % 2));
    const std::uint64_t now = std::min(chunk, bytes - at);
    if (uploads) run_on_host(turn, dense_copy_nest(source + at, turn.chunk, now));
    MEMSPACE_CUDA(gpus_, cudaMemcpyAsync, uploads ? target + at : turn.chunk,
                  uploads ? turn.chunk : source + at, now, cudaMemcpyDefault, turn.stream);
    if (!uploads) run_on_host(turn, dense_copy_nest(turn.chunk, target + at, now));
  }
  for (int number = 0; number < lanes; ++number) order(lane(gpu, number), main());
}

void Queue::reserve_chunk(Lane& lane, std::uint64_t bytes) {
  if (lane.chunk_bytes >= bytes) return;
  const std::uint64_t size = std::max(least_chunk_block, std::bit_ceil(bytes));
  std::byte* chunk = allocator_.allocate_staging(size, 1);
  if (chunk == nullptr) throw DriverError{"no pinned memory is left to stage a copy in"};
  chunks_.push_back(chunk);
  lane.chunk = chunk;
  lane.chunk_bytes = size;
}

void Queue::run(const Nest& nest) {
  const bool fills = nest.action == Nest::Action::fill;
  const Home& to = allocator_.home_of(nest.target);
  const Home& from = fills ? to : allocator_.home_of(nest.source);
  const auto reaches = [&](Gpu gpu) { return from.reached_by(gpu) && to.reached_by(gpu); };

  const bool own_gpu_reaches = gpu_ && reaches(*gpu_);
  if (!own_gpu_reaches && from.host_reaches() && to.host_reaches()) {
    return run_on_host(main(), nest);
  }
  if (run_in_bulk(nest, to)) return;
  const Gpu gpu = own_gpu_reaches ? *gpu_ : reaches(to.gpu) ? to.gpu : from.gpu;
  if (!reaches(gpu)) throw DriverError{"neither a GPU nor the host reaches both ends of a nest"};

  Nest mapped = nest;
  mapped.target = allocator_.for_kernels(nest.target, gpu);
  if (!fills) mapped.source = allocator_.for_kernels(nest.source, gpu);
  on_gpu(gpu, [&](cudaStream_t stream) { launch_nest(gpus_, gpu, stream, mapped, tuning_); });
}

bool Queue::run_in_bulk(const Nest& nest, const Home& to) {
  const std::uint64_t bytes = dense_bytes_of(nest);
  if (bytes < tuning_.bulk_bytes) return false;
  if (nest.action == Nest::Action::copy) {
    copy(nest.source, nest.target, bytes);
    return true;
  }
  if (to.kind != MemoryKind::device || !fills_with_one_byte(nest)) return false;
  on_gpu(to.gpu, [&](cudaStream_t stream) {
    MEMSPACE_CUDA(gpus_, cudaMemsetAsync, nest.target, static_cast<int>(nest.value[0] & 0xff),
                  bytes, stream);
  });
  return true;
}

void Queue::run_on_host(const Lane& lane, const Nest& nest) {
  while (!host_tasks_.empty() && host_tasks_.front().done) host_tasks_.pop_front();
  HostTask& task = host_tasks_.emplace_back();
  task.nest = nest;
  task.copier = &copier_;
  const cudaHostFn_t function = [](void* pointer) {
    HostTask& started = *static_cast<HostTask*>(pointer);
    started.copier->run(started.nest);
    started.done = true;
  };
  gpus_.select(lane.gpu);
  MEMSPACE_CUDA(gpus_, cudaLaunchHostFunc, lane.stream, function, &task);
}

}  // namespace memspace::cuda
