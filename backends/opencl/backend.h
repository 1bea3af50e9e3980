// The backend `opencl`.
#pragma once

#include <memspace/driver.h>

#include <memory>

namespace memspace::opencl {

// Throws Unavailable, with the cure, without the headers, the loader or a device.
std::unique_ptr<Driver> make_driver(const Topology& topology);
// Throws as that does, but builds no kernels, which takes seconds.
void require_device();

}  // namespace memspace::opencl
