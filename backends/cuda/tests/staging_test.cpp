// Pageable memory on its way to and from a GPU.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <iterator>

#include "backends/cpu/copy/workers.h"
#include "backends/cuda/tests/hardware_rig.h"

namespace memspace::cuda {
namespace {

std::ptrdiff_t threads_of_this_process() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
}

TEST(CudaStaging, SeveralThreadsFillAndEmptyTheChunks) {
  constexpr std::uint64_t bytes = (9 << 20) + 3;
  HardwareRig rig;
  const auto driver = make_driver(rig.api, rig.topology);
  const Stream stream = driver->create_stream(HardwareRig::gpu);
  std::byte* source = driver->allocate({HardwareRig::ram, bytes});
  std::byte* middle = driver->allocate({HardwareRig::hbm, bytes});
  std::byte* target = driver->allocate({HardwareRig::ram, bytes});
  sim::scramble(source, bytes, rig.machine.dice);
  const std::ptrdiff_t before = threads_of_this_process();
  driver->transfer(stream, {source, middle, bytes, HardwareRig::ram, HardwareRig::hbm});
  driver->transfer(stream, {middle, target, bytes, HardwareRig::hbm, HardwareRig::ram});
  rig.finish(*driver, stream);
  EXPECT_TRUE(std::equal(source, source + bytes, target));
  EXPECT_EQ(threads_of_this_process() > before, cpu::Workers::available() > 1);
}

}  // namespace
}  // namespace memspace::cuda
