#include "backends/opencl/platform.h"

#include <fmt/format.h>
#include <memspace/driver.h>
#include <memspace/error.h>

#include <algorithm>
#include <cstdlib>

#include "backends/opencl/launcher.h"
#include "topology/support/words.h"

namespace memspace::opencl {
namespace {

const char* kernel_source =
#include <kernels.inc>
    ;

template <typename Call, typename... Arguments>
std::string info_text(Call call, Arguments... arguments) {
  std::size_t size = 0;
  if (call(arguments..., 0, nullptr, &size) != CL_SUCCESS) return {};
  std::vector<char> text(size + 1);
  call(arguments..., size, text.data(), nullptr);
  return text.data();
}

// Zero if the device does not know the query.
template <typename Value>
Value device_info(cl_device_id device, cl_device_info query) {
  Value value{};
  return api().clGetDeviceInfo(device, query, sizeof value, &value, nullptr) == CL_SUCCESS ? value
                                                                                           : 0;
}

template <typename Id, typename Call, typename... Arguments>
std::vector<Id> list_ids(Call call, Arguments... arguments) {
  cl_uint count = 0;
  if (call(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  check(call(arguments..., count, ids.data(), nullptr), "listing platforms and devices");
  return ids;
}

bool is_usable(cl_device_id device) {
  return info_text(api().clGetDeviceInfo, device, CL_DEVICE_VERSION) >= "OpenCL 1.2" &&
         device_info<cl_bool>(device, CL_DEVICE_AVAILABLE) != 0 &&
         device_info<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) != 0 &&
         device_info<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) != 0;
}

}  // namespace

Platform& Platform::get() {
  static Platform& platform = *new Platform;  // an implementation may be gone by the time of exit
  return platform;
}

Platform::Platform() {
  const char* variable = std::getenv("MEMSPACE_OPENCL_PLATFORM");
  const std::string wanted = lower_case(variable != nullptr ? variable : "");
  std::vector<std::string> others;
  for (const cl_device_type type :
       {CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU}) {
    others.clear();
    for (cl_platform_id id : list_ids<cl_platform_id>(api().clGetPlatformIDs)) {
      id_ = id;
      name = info_text(api().clGetPlatformInfo, id, CL_PLATFORM_NAME);
      version = info_text(api().clGetPlatformInfo, id, CL_PLATFORM_VERSION);
      if (lower_case(name).find(wanted) == std::string::npos) {
        others.push_back(name);
        continue;
      }
      for (cl_device_id device : list_ids<cl_device_id>(api().clGetDeviceIDs, id, type)) {
        if (is_usable(device)) add(device);
      }
      if (devices.empty()) continue;
      if (cpus) group_size = 1;
      return;
    }
  }
  if (!others.empty()) {
    throw Unavailable{fmt::format(
        "no usable OpenCL platform has '{}' in its name; set MEMSPACE_OPENCL_PLATFORM to part of: "
        "{}",
        wanted, fmt::join(others, ", "))};
  }
  throw Unavailable{
      "no OpenCL platform has a device of version 1.2 or later. Install your device's OpenCL "
      "driver; for the CPU, run apt-get install pocl-opencl-icd"};
}

void Platform::add(cl_device_id device) {
  devices.push_back(device);
  device_names.push_back(info_text(api().clGetDeviceInfo, device, CL_DEVICE_NAME));
  const auto wide = [&](cl_device_info query) { return device_info<cl_ulong>(device, query); };
  cpus &= (wide(CL_DEVICE_TYPE) & ~CL_DEVICE_TYPE_DEFAULT) == CL_DEVICE_TYPE_CPU;
  unified_memory &= device_info<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
  fine_svm &= api().clSVMAlloc != nullptr &&
              (wide(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_BUFFER) != 0;
  doubles &= wide(CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
  memory = std::min<std::uint64_t>(memory, wide(CL_DEVICE_GLOBAL_MEM_SIZE));
  largest_block = std::min<std::uint64_t>(largest_block, wide(CL_DEVICE_MAX_MEM_ALLOC_SIZE));
  group_size =
      std::min(group_size, device_info<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
}

cl_program Platform::build(cl_context context) const {
  cl_program program =
      MEMSPACE_CL_MAKE(clCreateProgramWithSource, context, 1, &kernel_source, nullptr);
  const char* options = doubles ? "-cl-std=CL1.2 -DHAS_DOUBLES" : "-cl-std=CL1.2";
  if (api().clBuildProgram(program, 0, nullptr, options, nullptr, nullptr) != CL_SUCCESS) {
    throw DriverError{"the kernels did not build: " + info_text(api().clGetProgramBuildInfo,
                                                                program, devices.front(),
                                                                CL_PROGRAM_BUILD_LOG)};
  }
  return program;
}

const Context& Platform::context(int number) {
  if (const auto found = contexts_.find(number); found != contexts_.end()) return found->second;
  const cl_context_properties properties[]{CL_CONTEXT_PLATFORM,
                                           reinterpret_cast<cl_context_properties>(id_), 0};
  Context made{MEMSPACE_CL_MAKE(clCreateContext, properties, devices.size(), devices.data(),
                                nullptr, nullptr)};
  cl_program program = build(made.handle);
  made.move_units = MEMSPACE_CL_MAKE(clCreateKernel, program, "move_units");
  made.transpose_tiles = MEMSPACE_CL_MAKE(clCreateKernel, program, "transpose_tiles");
  made.map_elements = MEMSPACE_CL_MAKE(clCreateKernel, program, "map_elements");
  for (cl_device_id device : devices) {
    made.service.push_back(MEMSPACE_CL_MAKE(clCreateCommandQueue, made.handle, device, 0));
    warm_up(made, made.service.back(), group_size);
  }
  return contexts_[number] = made;
}

}  // namespace memspace::opencl
