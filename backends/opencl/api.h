// The OpenCL calls that the driver makes. They are found at run time, so that the program starts
// on a machine without OpenCL.
#pragma once

#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

// clang-format off
#define MEMSPACE_OPENCL_CALLS(X) \
  X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo) \
  X(clCreateContext) X(clCreateCommandQueue) X(clReleaseCommandQueue) X(clFlush) \
  X(clCreateBuffer) X(clReleaseMemObject) X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject) \
  X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) X(clEnqueueCopyBuffer) X(clEnqueueFillBuffer) \
  X(clEnqueueReadBufferRect) X(clEnqueueWriteBufferRect) X(clEnqueueCopyBufferRect) \
  X(clCreateProgramWithSource) X(clBuildProgram) X(clGetProgramBuildInfo) X(clCreateKernel) \
  X(clSetKernelArg) X(clEnqueueNDRangeKernel) X(clEnqueueBarrierWithWaitList) X(clFinish) \
  X(clCreateUserEvent) X(clSetUserEventStatus) X(clGetEventInfo) X(clWaitForEvents) \
  X(clReleaseEvent)
#define MEMSPACE_OPENCL_SVM_CALLS(X) X(clSVMAlloc) X(clSVMFree) X(clSetKernelArgSVMPointer)
// clang-format on

// Makes a call that returns its status, and throws DriverError if it fails.
#define MEMSPACE_CL(call, ...) check(api().call(__VA_ARGS__), #call)
// Likewise for one that returns an object, and gives its status through its last argument.
#define MEMSPACE_CL_MAKE(call, ...) make_checked(#call, api().call, __VA_ARGS__)

namespace memspace::opencl {

struct Api {
#define MEMSPACE_OPENCL_MEMBER(name) decltype(&::name) name = nullptr;
  MEMSPACE_OPENCL_CALLS(MEMSPACE_OPENCL_MEMBER)
  MEMSPACE_OPENCL_SVM_CALLS(MEMSPACE_OPENCL_MEMBER)  // null with a loader of OpenCL 1.2
#undef MEMSPACE_OPENCL_MEMBER
};

// Throws Unavailable if there is no loader.
const Api& api();

void check(cl_int status, const char* call);

template <typename Call, typename... Arguments>
auto make_checked(const char* name, Call call, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  const auto made = call(arguments..., &status);
  check(status, name);
  return made;
}

}  // namespace memspace::opencl
