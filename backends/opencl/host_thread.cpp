#include "backends/opencl/host_thread.h"

#include <atomic>

namespace memspace::opencl {
namespace {

std::atomic<int> unset_user_events = 0;

}  // namespace

Mark::Mark(cl_event owned, int context_number)
    : event{owned, api().clReleaseEvent}, context{context_number} {}

bool Mark::is_reached() const {
  if (!event) return true;
  cl_int status = CL_COMPLETE;
  MEMSPACE_CL(clGetEventInfo, event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
              &status, nullptr);
  if (status > CL_COMPLETE) return false;
  await();  // a query alone is no synchronisation point, and this reports a failed command
  return true;
}

void Mark::await() const {
  if (cl_event handle = event.get()) MEMSPACE_CL(clWaitForEvents, 1, &handle);
}

HostThread::~HostThread() {
  {
    const std::lock_guard lock{mutex_};
    ending_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

bool HostThread::any_user_event_unset() { return unset_user_events != 0; }

Mark HostThread::push(const Mark& after, std::function<void()> work, int context) {
  Mark done{MEMSPACE_CL_MAKE(clCreateUserEvent, Platform::get().context(context).handle), context};
  if (!thread_.joinable()) thread_ = std::thread{[this] { serve(); }};
  ++unset_user_events;
  const std::lock_guard lock{mutex_};
  tasks_.push_back({after, done, std::move(work)});
  changed_.notify_one();
  return done;
}

void HostThread::serve() {
  for (;;) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return ending_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    cl_event after = task.after.event.get();
    const cl_int status = after != nullptr ? api().clWaitForEvents(1, &after) : CL_SUCCESS;
    if (status == CL_SUCCESS && task.work) task.work();
    api().clSetUserEventStatus(task.done.event.get(), status == CL_SUCCESS ? CL_COMPLETE : status);
    --unset_user_events;
  }
}

}  // namespace memspace::opencl
