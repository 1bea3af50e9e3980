// Streams and events, which are made once and used again.
#pragma once

#include <map>
#include <vector>

#include "backends/cuda/gpus.h"

namespace memspace::cuda {

struct GpuEvent {
  Gpu gpu = 0;
  cudaEvent_t handle = nullptr;
};

class Handles {
 public:
  explicit Handles(Gpus& gpus) : gpus_{gpus} {}
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  // Destroys those that were put back.
  ~Handles();

  cudaStream_t take_stream(Gpu gpu);
  // Waits for its work, so that the next user inherits no order.
  void put_back(Gpu gpu, cudaStream_t stream);

  // An event for all that the stream, which is that GPU's, holds so far.
  GpuEvent record(Gpu gpu, cudaStream_t stream);
  // Its work may be pending: a wait keeps the record that it was issued on.
  void put_back(GpuEvent event) { spare_[event.gpu].events.push_back(event.handle); }

 private:
  struct Spare {
    std::vector<cudaStream_t> streams;
    std::vector<cudaEvent_t> events;
  };

  Gpus& gpus_;
  std::map<Gpu, Spare> spare_;
};

}  // namespace memspace::cuda
