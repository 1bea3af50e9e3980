#include "backends/opencl/mover.h"

#include <memspace/driver.h>

#include <cstring>

#include "backends/runtime/planner.h"

namespace memspace::opencl {

// An implementation may move a whole buffer to the device that uses it, which would lose another
// queue's writes to other bytes. So only devices that share memory use each other's buffers.
bool Mover::reaches(Site site, const Spot& spot) const {
  if (spot.site.context != site.context) return false;
  if (spot.on_host()) return spot.kind == MemoryKind::shared;
  return spot.site == site || (Platform::get().unified_memory && tuning_.shares_buffers);
}

std::byte* Mover::temporary(const Home& home, std::uint64_t bytes) {
  retire();
  std::byte* block = allocator_.allocate(home, bytes, 16);
  if (block == nullptr) throw DriverError{"no memory is left to stage a copy in"};
  return block;
}

void Mover::retire() {
  std::erase_if(temporaries_, [&](const Temporary& held) {
    if (!held.until.is_reached()) return false;
    allocator_.release(held.block);
    return true;
  });
}

void Mover::copy(Queue& queue, const std::byte* source, std::byte* target, std::uint64_t bytes) {
  const Spot from = allocator_.find(source), to = allocator_.find(target);
  if (from.on_host() && to.on_host())
    return queue.on_host([=] { std::memcpy(target, source, bytes); });
  if (!from.on_host() && !to.on_host() && !reaches(to.site, from)) {
    std::byte* between = temporary({}, bytes);
    copy(queue, source, between, bytes);
    copy(queue, between, target, bytes);
    return temporaries_.push_back({between, queue.tail()});
  }
  queue.enqueue(to.on_host() ? from.site : to.site, [&](const Queue::Slot& slot) {
    if (from.on_host()) {
      MEMSPACE_CL(clEnqueueWriteBuffer, slot.queue, to.buffer, CL_FALSE, to.offset, bytes, source,
                  slot.count, slot.waits, slot.made);
    } else if (to.on_host()) {
      MEMSPACE_CL(clEnqueueReadBuffer, slot.queue, from.buffer, CL_FALSE, from.offset, bytes,
                  target, slot.count, slot.waits, slot.made);
    } else {
      MEMSPACE_CL(clEnqueueCopyBuffer, slot.queue, from.buffer, to.buffer, from.offset, to.offset,
                  bytes, slot.count, slot.waits, slot.made);
    }
  });
}

void Mover::run(Queue& queue, const Nest& nest) {
  if (runtime::is_dense_copy(nest))
    return copy(queue, nest.source, nest.target, visit_count(nest) * (nest.target_bits / 8));
  const Spot to = allocator_.find(nest.target);
  const Spot from = nest.action == Nest::Action::fill ? to : allocator_.find(nest.source);
  if (fill_in_bulk(queue, nest, to) || copy_rectangle(queue, nest, from, to)) return;
  for (const Site site : {queue.site(), to.site, from.site}) {
    if (reaches(site, from) && reaches(site, to))
      return launch_nest(queue, site, nest, from, to, tuning_);
  }
  if (from.on_host() && to.on_host()) return queue.on_host([nest] { run_on_host(nest); });
  run_on_gathered(queue, nest, from, to);
}

bool Mover::fill_in_bulk(Queue& queue, const Nest& nest, const Spot& to) {
  if (nest.action != Nest::Action::fill || nest.packed || to.on_host()) return false;
  const std::int64_t width = nest.target_bits / 8, bytes = visit_count(nest) * width;
  if (target_extent(nest).end != bytes || to.offset % width != 0) return false;
  queue.enqueue(to.site, [&](const Queue::Slot& slot) {
    MEMSPACE_CL(clEnqueueFillBuffer, slot.queue, to.buffer, nest.value, width, to.offset, bytes,
                slot.count, slot.waits, slot.made);
  });
  return true;
}

bool Mover::copy_rectangle(Queue& queue, const Nest& nest, const Spot& from, const Spot& to) {
  if (nest.action != Nest::Action::copy || nest.packed || (from.on_host() && to.on_host()))
    return false;
  int loops = nest.rank;
  std::int64_t row = nest.target_bits / 8;
  if (const Nest::Loop& inner = nest.loops[loops - 1];
      inner.source_step == row && inner.target_step == row) {
    row *= nest.loops[--loops].count;
  }
  if (loops > 2 || row < tuning_.row_bytes || from.base == to.base) return false;
  if (!from.on_host() && !to.on_host() && !reaches(to.site, from)) return false;
  const Nest::Loop rows = nest.loops[loops - 1];
  const Nest::Loop slices = loops == 2 ? nest.loops[0] : Nest::Loop{1, 0, 0};
  for (const auto step : {&Nest::Loop::source_step, &Nest::Loop::target_step}) {
    if (rows.*step < row) return false;
    if (loops == 2 && (slices.*step < rows.count * rows.*step || slices.*step % rows.*step != 0))
      return false;
  }
  const std::size_t zero[3]{}, source[3]{from.offset}, target[3]{to.offset};
  const std::size_t region[]{static_cast<std::size_t>(row), static_cast<std::size_t>(rows.count),
                             static_cast<std::size_t>(slices.count)};
  queue.enqueue(to.on_host() ? from.site : to.site, [&](const Queue::Slot& slot) {
    if (from.on_host()) {
      MEMSPACE_CL(clEnqueueWriteBufferRect, slot.queue, to.buffer, CL_FALSE, target, zero, region,
                  rows.target_step, slices.target_step, rows.source_step, slices.source_step,
                  nest.source, slot.count, slot.waits, slot.made);
    } else if (to.on_host()) {
      MEMSPACE_CL(clEnqueueReadBufferRect, slot.queue, from.buffer, CL_FALSE, source, zero, region,
                  rows.source_step, slices.source_step, rows.target_step, slices.target_step,
                  nest.target, slot.count, slot.waits, slot.made);
    } else {
      MEMSPACE_CL(clEnqueueCopyBufferRect, slot.queue, from.buffer, to.buffer, source, target,
                  region, rows.source_step, slices.source_step, rows.target_step,
                  slices.target_step, slot.count, slot.waits, slot.made);
    }
  });
  return true;
}

// Nothing reaches both ends: the source's elements are gathered, and sent to the target's side.
void Mover::run_on_gathered(Queue& queue, const Nest& nest, const Spot& from, const Spot& to) {
  Nest gather = nest, rest = nest;
  const int width = (nest.source_bits + 7) / 8, unit = nest.packed ? 8 : 1;
  gather.action = Nest::Action::copy;
  gather.target_bit = rest.source_bit = 0;
  gather.target_bits = rest.source_bits = 8 * width;
  gather.result_bits = nest.value_bits;
  std::int64_t bytes = width;
  for (int level = nest.rank - 1; level >= 0; --level) {
    gather.loops[level].target_step = rest.loops[level].source_step = bytes * unit;
    bytes *= nest.loops[level].count;
  }
  std::byte* const near = temporary(from.on_host() ? Home{} : Home{from}, bytes);
  std::byte* const far = temporary(to.on_host() ? Home{} : Home{to}, bytes);
  gather.target = near;
  rest.source = far;
  run(queue, gather);
  copy(queue, near, far, bytes);
  run(queue, rest);
  temporaries_.insert(temporaries_.end(), {{near, queue.tail()}, {far, queue.tail()}});
}

}  // namespace memspace::opencl
