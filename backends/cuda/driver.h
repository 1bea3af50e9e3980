// The driver for NVIDIA GPUs.
#pragma once

#include <memspace/driver.h>

#include <memory>

namespace memspace::cuda {

struct Api;

// Throws Unavailable if the runtime has no usable GPU.
std::unique_ptr<Driver> make_driver(const Api& api, const Topology& topology);

// The same, on a new simulated machine for each program. `api` is sim::simulated_api(), or a table
// that a test has built on it. It must outlive the driver.
std::unique_ptr<Driver> make_simulated_driver_on(const Api& api, const Topology& topology);

}  // namespace memspace::cuda
