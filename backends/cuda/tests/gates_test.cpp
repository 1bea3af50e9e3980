// Gates, and the spin kernel that watches them.
#include <gtest/gtest.h>

#include "backends/cuda/tests/hardware_rig.h"

namespace memspace::cuda {
namespace {

class CudaGates : public testing::Test, protected HardwareRig {
 protected:
  std::unique_ptr<Driver> driver = make_driver(api, topology);
  Stream stream = driver->create_stream(gpu);
};

TEST_F(CudaGates, AnOpenOneEndsItsKernelEarly) {
  ASSERT_TRUE(driver->has_gates());
  driver->open_gate(driver->close_gate(stream, 1));
  finish(*driver, stream);
  EXPECT_EQ(costs.work, 1);
  EXPECT_EQ(costs.full_spins, 0);
}

TEST_F(CudaGates, AClosedOneEndsByItselfWhateverHappensToOthers) {
  const Gate first = driver->close_gate(stream, 1);
  driver->close_gate(stream, 1);
  driver->open_gate(first);
  finish(*driver, stream);
  EXPECT_EQ(costs.full_spins, 1);
}

TEST_F(CudaGates, AKernelThatStartsLateIgnoresTheNextGateInItsSlot) {
  const Gate first = driver->close_gate(stream, 1);
  driver->open_gate(first);
  ASSERT_EQ(driver->close_gate(driver->create_stream(gpu), 1), first);
  finish(*driver, stream);
  EXPECT_EQ(costs.full_spins, 0);
}

TEST_F(CudaGates, ADriverThatEndsOpensAllThatItHas) {
  for (std::size_t i = 0; i < Driver::most_closed_gates; ++i) driver->close_gate(stream, 1);
  EXPECT_THROW(driver->close_gate(stream, 1), DriverError);
  driver.reset();
  EXPECT_EQ(costs.full_spins, 0);
  EXPECT_FALSE(machine.violation());
}

}  // namespace
}  // namespace memspace::cuda
