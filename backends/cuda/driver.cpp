#include "backends/cuda/driver.h"

#include <memspace/error.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "backends/cuda/allocator.h"
#include "backends/cuda/gates.h"
#include "backends/cuda/mapping.h"
#include "backends/cuda/queue.h"

namespace memspace::cuda {
namespace {

// Other workers and other programs may share the card.
constexpr std::uint64_t real_headroom = std::uint64_t{32} << 20;

class CudaDriver final : public Driver {
 public:
  CudaDriver(std::shared_ptr<Stock> stock, const Topology& topology)
      : topology_{topology}, stock_{std::move(stock)}, mapping_{topology, gpus_} {}
  // The queues wait for their work.
  ~CudaDriver() override { gates_.open_all(); }

  std::byte* allocate(const Allocation& request) override {
    if (request.use == Allocation::Use::staging) {
      return allocator_.allocate_staging(request.bytes, request.alignment);
    }
    return allocator_.allocate(mapping_.home(request.space), request.bytes, request.alignment);
  }
  void release(std::byte* block, const Allocation&) override { allocator_.release(block); }

  void upload(SpaceId, std::byte* target, const std::byte* source, std::uint64_t bytes) override {
    copy_now(allocator_.home_of(target), source, target, bytes);
  }
  void download(SpaceId, const std::byte* source, std::byte* target, std::uint64_t bytes) override {
    copy_now(allocator_.home_of(source), source, target, bytes);
  }

  void transfer(Stream stream, const Transfer& transfer) override {
    queue(stream).copy(transfer.source, transfer.target, transfer.bytes);
  }
  void run(Stream stream, const Nest& nest, SpaceId, SpaceId) override { queue(stream).run(nest); }
  void busy(Stream stream, double seconds) override { queue(stream).busy(seconds); }

  bool has_gates() const override { return true; }
  Gate close_gate(Stream stream, double seconds) override {
    return gates_.close(queue(stream), seconds);
  }
  void open_gate(Gate gate) override { gates_.open(gate); }

  // A queue is kept for reuse, with its pinned chunks. Only an idle one is free of old orderings.
  Stream create_stream(DeviceId device) override {
    const std::optional<Gpu> gpu = mapping_.gpu_of(device);
    const auto spare = std::ranges::find_if(
        spare_, [&](Stream stream) { return queue(stream).gpu() == gpu && queue(stream).idle(); });
    if (spare != spare_.end()) {
      const Stream stream = *spare;
      spare_.erase(spare);
      return stream;
    }
    queues_.push_back(std::make_unique<Queue>(*stock_, allocator_, copier_, tuning_, gpu));
    return Stream{queues_.size() - 1};
  }
  void destroy_stream(Stream stream) override { spare_.push_back(stream); }

  Event record(Stream stream) override {
    const GpuEvent recorded = queue(stream).record();
    return events_.emplace(Event{++last_event_}, recorded).first->first;
  }
  void destroy_event(Event event) override {
    if (const auto found = events_.extract(event)) return stock_->handles.put_back(found.mapped());
    gpus_.note(cudaErrorInvalidResourceHandle, "destroy_event");
  }
  void wait(Stream stream, Event event) override { queue(stream).wait(cuda_event(event)); }
  bool poll(Event event) override {
    return !gpus_.is_error(cudaErrorNotReady, gpus_.api().cudaEventQuery(cuda_event(event)),
                           "cudaEventQuery");
  }
  void finish(Event event) override {
    MEMSPACE_CUDA(gpus_, cudaEventSynchronize, cuda_event(event));
  }

  bool can_share(SpaceId from, SpaceId to) const override {
    return spaces_can_share(topology_, from, to);
  }
  std::uint64_t headroom(SpaceId space) const override {
    return gpus_.api().simulated ? Driver::headroom(space) : real_headroom;
  }
  int vocabulary_level() const override { return latest_level(); }
  // A GPU commits all that it is asked for.
  void withdraw(Capabilities& capabilities) const override {
    if (!gpus_.api().simulated) capabilities.set(Feature::huge, Support::undefined);
  }
  Remarks remarks() const override { return mapping_.remarks(topology_, gpus_); }
  void reset(std::uint64_t schedule) override {
    gpus_.select(0);  // throws if anything has failed
    stock_->cache.trim();
    tuning_ = Tuning::of(schedule);
    copier_.use_threads_from(tuning_.threads_from);
  }

 private:
  Queue& queue(Stream stream) { return *queues_.at(index_of(stream)); }
  cudaEvent_t cuda_event(Event event) const {
    if (const auto found = events_.find(event); found != events_.end()) return found->second.handle;
    throw DriverError{"the CUDA driver was given an event that is destroyed, or was never made"};
  }

  void copy_now(const Home& home, const std::byte* source, std::byte* target, std::uint64_t bytes) {
    if (home.host_reaches()) {
      std::memcpy(target, source, bytes);
      return;
    }
    // cudaMemcpy would return with an upload still in transit, and use the legacy stream.
    cudaStream_t stream = stock_->source.service_stream(home.gpu);
    MEMSPACE_CUDA(gpus_, cudaMemcpyAsync, target, source, bytes, cudaMemcpyDefault, stream);
    MEMSPACE_CUDA(gpus_, cudaStreamSynchronize, stream);
  }

  Topology topology_;
  std::shared_ptr<Stock> stock_;
  Gpus& gpus_ = stock_->gpus;
  Mapping mapping_;
  Allocator allocator_{*stock_};
  Gates gates_{allocator_};
  HostCopier copier_;
  Tuning tuning_;
  std::vector<std::unique_ptr<Queue>> queues_;
  std::vector<Stream> spare_;
  // CUDA's handles come again and these numbers do not, so a stale one shows.
  std::unordered_map<Event, GpuEvent> events_;
  std::uint64_t last_event_ = 0;
};

}  // namespace

std::unique_ptr<Driver> make_driver(const Api& api, const Topology& topology, Shelf* shelf) {
  try {
    const int gpus = gpus_wanted(topology);
    return std::make_unique<CudaDriver>(
        shelf != nullptr ? shelf->borrow(api, gpus) : std::make_shared<Stock>(api, gpus), topology);
  } catch (const DriverError& error) {
    throw Unavailable{std::string{"a GPU is present but cannot be used: "} + error.what()};
  }
}

}  // namespace memspace::cuda
