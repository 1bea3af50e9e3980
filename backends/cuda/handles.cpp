#include "backends/cuda/handles.h"

namespace memspace::cuda {
namespace {

// Null if there is none.
template <typename Handle>
Handle take_last(std::vector<Handle>& spare) {
  if (spare.empty()) return nullptr;
  Handle last = spare.back();
  spare.pop_back();
  return last;
}

}  // namespace

Handles::~Handles() {
  for (const auto& [gpu, spare] : spare_) {
    for (cudaStream_t stream : spare.streams)
      MEMSPACE_CUDA_RELEASE(gpus_, cudaStreamDestroy, stream);
    for (cudaEvent_t event : spare.events) MEMSPACE_CUDA_RELEASE(gpus_, cudaEventDestroy, event);
  }
}

cudaStream_t Handles::take_stream(Gpu gpu) {
  cudaStream_t stream = take_last(spare_[gpu].streams);
  if (stream == nullptr) {
    gpus_.select(gpu);
    MEMSPACE_CUDA(gpus_, cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
  }
  return stream;
}

void Handles::put_back(Gpu gpu, cudaStream_t stream) {
  MEMSPACE_CUDA_RELEASE(gpus_, cudaStreamSynchronize, stream);
  spare_[gpu].streams.push_back(stream);
}

GpuEvent Handles::record(Gpu gpu, cudaStream_t stream) {
  gpus_.select(gpu);
  cudaEvent_t event = take_last(spare_[gpu].events);
  if (event == nullptr) {
    MEMSPACE_CUDA(gpus_, cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
  }
  MEMSPACE_CUDA(gpus_, cudaEventRecord, event, stream);
  return {gpu, event};
}

}  // namespace memspace::cuda
