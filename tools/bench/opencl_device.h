// Two buffers and a queue of the opencl backend, on which the benchmark times copies.
#pragma once

#include <memspace/driver.h>

#include <memory>
#include <vector>

#include "backends/opencl/backend.h"

namespace memspace::bench {

class OpenclDevice {
 public:
  // Both buffers start as copies of `contents`.
  OpenclDevice(const std::byte* contents, std::uint64_t bytes) : bytes_{bytes} {
    for (std::byte** block : {&source, &target}) {
      *block = driver_->allocate({space_, bytes, 4096});
      if (*block == nullptr) throw DriverError{"the OpenCL device has no room for the buffers"};
      driver_->upload(space_, *block, contents, bytes);
    }
  }

  // One clEnqueueCopyBuffer.
  void copy_dense(std::uint64_t bytes) {
    driver_->transfer(stream_, {source, target, bytes, space_, space_});
    finish();
  }
  void run(const std::vector<Nest>& nests) {
    for (const Nest& nest : nests) driver_->run(stream_, nest, space_, space_);
    finish();
  }
  void download_target(std::byte* to) { driver_->download(space_, target, to, bytes_); }

  std::byte *source = nullptr, *target = nullptr;

 private:
  void finish() {
    const Event event = driver_->record(stream_);
    driver_->finish(event);
    driver_->destroy_event(event);
  }

  std::uint64_t bytes_;
  SpaceId space_{1};
  std::unique_ptr<Driver> driver_ = opencl::make_driver(Topology::parse(R"(version: 1
devices: [{name: cpu, kind: cpu}, {name: gpu, kind: gpu}]
spaces: [{name: ram, kind: unpinned_host, devices: [cpu]}, {name: hbm, kind: device, devices: [gpu]}]
)",
                                                                        "the benchmark"));
  Stream stream_ = driver_->create_stream(DeviceId{1});
};

}  // namespace memspace::bench
