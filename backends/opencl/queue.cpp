#include "backends/opencl/queue.h"

#include <utility>

namespace memspace::opencl {

// A command can wait only for events of its own context.
Mark Queue::in_context(const Mark& mark, int context) {
  if (mark.is_reached()) return {};
  return mark.context == context ? mark : thread_->push(mark, {}, context);
}

void Queue::enqueue(Site site, const std::function<void(const Slot&)>& command) {
  auto& lane = lanes_[site];
  if (!lane) {
    Platform& platform = Platform::get();
    lane = {MEMSPACE_CL_MAKE(clCreateCommandQueue, platform.context(site.context).handle,
                             platform.devices[site.device], 0),
            api().clReleaseCommandQueue};
  }
  const Mark before = lane.get() == tail_lane_ ? Mark{} : in_context(tail_, site.context);
  cl_event first = before.event.get(), made = nullptr;
  command({lane.get(), first != nullptr ? 1U : 0U, first != nullptr ? &first : nullptr, &made});
  tail_ = {made, site.context};
  tail_lane_ = lane.get();
  // Another queue may wait only for a command that has been flushed.
  MEMSPACE_CL(clFlush, lane.get());
}

void Queue::on_host(std::function<void()> work) {
  if (tail_.is_reached()) return work();
  stall(std::move(work));
}

void Queue::stall(std::function<void()> work) {
  tail_ = thread_->push(tail_, std::move(work), site_.context);
  tail_lane_ = nullptr;
}

void Queue::wait(const Mark& mark) {
  const Mark local = in_context(mark, site_.context);
  if (!local.event) return;
  enqueue(site_, [&](const Slot& slot) {
    const cl_event waits[]{local.event.get(), slot.count > 0 ? *slot.waits : nullptr};
    MEMSPACE_CL(clEnqueueBarrierWithWaitList, slot.queue, slot.count + 1, waits, slot.made);
  });
}

void Queue::drain() {
  thread_.reset();
  if (tail_lane_ != nullptr) api().clFinish(tail_lane_);
}

}  // namespace memspace::opencl
