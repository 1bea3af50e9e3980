// Takes the place of this folder in a build without the OpenCL headers.
#include "backends/opencl/backend.h"

#include <memspace/error.h>

namespace memspace::opencl {

void require_device() {
  throw Unavailable{
      "opencl is not in this build. Install the OpenCL headers (apt-get install opencl-c-headers) "
      "and configure with -DMEMSPACE_OPENCL=ON"};
}

std::unique_ptr<Driver> make_driver(const Topology&) {
  require_device();
  return nullptr;
}

}  // namespace memspace::opencl
