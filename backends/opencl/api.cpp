#include "backends/opencl/api.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <memspace/driver.h>
#include <memspace/error.h>

namespace memspace::opencl {
namespace {

Api load_api() {
  // A preloaded implementation, such as Oclgrind's, comes before the loader.
  void* library = RTLD_DEFAULT;
  if (dlsym(library, "clGetPlatformIDs") == nullptr) {
    library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      throw Unavailable{fmt::format(
          "the OpenCL loader did not load ({}). Install it and a driver; for the CPU, run apt-get "
          "install ocl-icd-libopencl1 pocl-opencl-icd",
          dlerror())};
    }
  }
  Api found;
#define MEMSPACE_OPENCL_FIND(name) \
  found.name = reinterpret_cast<decltype(found.name)>(dlsym(library, #name));
#define MEMSPACE_OPENCL_REQUIRE(name) \
  MEMSPACE_OPENCL_FIND(name)          \
  if (found.name == nullptr)          \
    throw Unavailable{"the OpenCL loader lacks " #name "; install one for OpenCL 1.2 or later"};
  MEMSPACE_OPENCL_CALLS(MEMSPACE_OPENCL_REQUIRE)
  MEMSPACE_OPENCL_SVM_CALLS(MEMSPACE_OPENCL_FIND)
  return found;
}

}  // namespace

const Api& api() {
  static const Api loaded = load_api();
  return loaded;
}

void check(cl_int status, const char* call) {
  if (status != CL_SUCCESS) throw DriverError{fmt::format("{} gave OpenCL error {}", call, status)};
}

}  // namespace memspace::opencl
