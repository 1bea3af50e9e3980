// One in-order stream of the runtime: a command queue for each site that it uses, and a thread.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "backends/opencl/host_thread.h"

namespace memspace::opencl {

class Queue {
 public:
  // The last arguments of every clEnqueue call, and its first.
  struct Slot {
    cl_command_queue queue;
    cl_uint count;
    const cl_event* waits;
    cl_event* made;
  };

  explicit Queue(Site site) : site_{site} {}
  Site site() const { return site_; }
  const Mark& tail() const { return tail_; }

  void enqueue(Site site, const std::function<void(const Slot&)>& command);
  // At once, if the queue is idle.
  void on_host(std::function<void()> work);
  // On the queue's thread, in any case.
  void stall(std::function<void()> work);
  void wait(const Mark& mark);
  // Waits for its work, and for its user events to be set.
  void drain();

 private:
  Mark in_context(const Mark& mark, int context);

  Site site_;
  std::map<Site, std::shared_ptr<_cl_command_queue>> lanes_;
  Mark tail_;
  cl_command_queue tail_lane_ = nullptr;  // null after work of the host
  std::unique_ptr<HostThread> thread_ = std::make_unique<HostThread>();
};

}  // namespace memspace::opencl
