// The driver for NVIDIA GPUs.
#pragma once

#include <memspace/driver.h>

#include <memory>

namespace memspace::cuda {

struct Api;
class Shelf;

// Throws Unavailable if the runtime has no usable GPU. With a shelf, the driver takes over the
// streams, events and memory of the last one.
std::unique_ptr<Driver> make_driver(const Api& api, const Topology& topology,
                                    Shelf* shelf = nullptr);

// The same, on a new simulated machine for each program. `api` is sim::simulated_api(), or a table
// that a test has built on it. It must outlive the driver.
std::unique_ptr<Driver> make_simulated_driver_on(const Api& api, const Topology& topology);

}  // namespace memspace::cuda
