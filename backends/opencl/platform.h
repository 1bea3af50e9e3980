// The platform's devices, and the contexts on them. They last as long as the process, since a
// campaign makes a driver for each topology, and building kernels is slow.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "backends/opencl/api.h"

namespace memspace::opencl {

// One device in one context.
struct Site {
  int context = 0, device = 0;
  auto operator<=>(const Site&) const = default;
};

struct Context {
  cl_context handle = nullptr;
  cl_kernel move_units = nullptr, transpose_tiles = nullptr, map_elements = nullptr;
  std::vector<cl_command_queue> service;  // by device; idle between the driver's calls
};

class Platform {
 public:
  static constexpr int most_contexts = 4;

  // Throws Unavailable if there is no usable device.
  static Platform& get();
  const Context& context(int number);
  cl_command_queue service(Site site) { return context(site.context).service[site.device]; }

  std::string name, version;
  std::vector<cl_device_id> devices;
  std::vector<std::string> device_names;
  // What holds of every device.
  bool cpus = true, unified_memory = true, fine_svm = true, doubles = true;
  std::uint64_t memory = UINT64_MAX, largest_block = UINT64_MAX;
  std::size_t group_size = 64;  // the only one, so that each kernel is compiled once

 private:
  Platform();
  void add(cl_device_id device);
  cl_program build(cl_context context) const;

  cl_platform_id id_ = nullptr;
  std::map<int, Context> contexts_;
};

}  // namespace memspace::opencl
