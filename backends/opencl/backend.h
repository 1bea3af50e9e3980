// The backend `opencl`.
#pragma once

#include <memspace/driver.h>

#include <memory>

namespace memspace::opencl {

// Throws Unavailable, with the cure, without the headers, the loader or a device.
std::unique_ptr<Driver> make_driver(const Topology& topology);

}  // namespace memspace::opencl
