// Work of the host among a queue's commands, which OpenCL has no call for: a thread waits for an
// event, does the work, and sets a user event.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "backends/opencl/platform.h"

namespace memspace::opencl {

// A point in a stream. Without an event, it has been reached.
struct Mark {
  Mark() = default;
  Mark(cl_event owned, int context_number);

  bool is_reached() const;
  void await() const;

  std::shared_ptr<_cl_event> event;
  int context = 0;
};

class HostThread {
 public:
  // Finishes its work.
  ~HostThread();
  // The result is a user event of `context`, which need not be that of `after`.
  Mark push(const Mark& after, std::function<void()> work, int context);
  static bool any_user_event_unset();

 private:
  struct Task {
    Mark after, done;
    std::function<void()> work;
  };
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  bool ending_ = false;
  std::thread thread_;  // started by the first task
};

}  // namespace memspace::opencl
