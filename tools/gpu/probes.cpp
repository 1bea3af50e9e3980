// Questions for a real GPU. Most only report; those that the driver relies on can fail. A rehearsal
// puts them to the simulated runtime, but for the few calls that it lacks.
#include <fmt/core.h>
#include <memspace/error.h>

#include <cstdio>
#include <cstring>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include "backends/cuda/api.h"
#include "backends/cuda/host_memory.h"
#include "backends/cuda/sim/machine.h"
#include "tools/gpu/commands.h"
#include "topology/support/process.h"

#define MUST(call) must(api().call, #call)
#define REPORT(call) report(#call, api().call)

namespace memspace::gpu {
namespace {

constexpr unsigned probe_seconds = 20;
constexpr int no_gpu_status = 3;

bool rehearsing = false;  // in a probe's own process

const cuda::Api& api() { return rehearsing ? cuda::sim::simulated_api() : cuda::real_api(); }

std::string name_of(cudaError_t result) {
  const std::string name = cudaGetErrorName(result);
  const bool explained = rehearsing && result != cudaSuccess;
  return explained ? fmt::format("{} ({})", name, api().cudaGetErrorString(result)) : name;
}

void must(cudaError_t result, const char* call) {
  if (result == cudaSuccess) return;
  throw std::runtime_error{fmt::format("{} gave {}", call, name_of(result))};
}

void rely_on(bool holds, const char* what) {
  if (!holds) throw std::runtime_error{fmt::format("the driver relies on this: {}", what)};
}

void report(const char* call, cudaError_t result) {
  fmt::print("  {}: {}\n", call, name_of(result));
  api().cudaGetLastError();
}

// What every probe starts with. Its process ends with it, so nothing is given back.
struct Kit {
  static constexpr std::size_t bytes = 1 << 16;

  Kit() {
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    MUST(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    MUST(cudaMalloc(reinterpret_cast<void**>(&device), bytes));
    MUST(cudaHostAlloc(reinterpret_cast<void**>(&pinned), bytes, cudaHostAllocPortable));
  }

  // Whether the action outlasts a fifth of a second of work on `stream`.
  bool waits(const char* what, const std::function<void()>& action) const {
    cuda::SpinParameters spin{200'000'000};
    void* arguments = &spin;
    cudaEvent_t spun = nullptr;
    MUST(cudaEventCreateWithFlags(&spun, cudaEventDisableTiming));
    MUST(cudaLaunchKernel(api().kernels.spin, 1, 1, &arguments, 0, stream));
    MUST(cudaEventRecord(spun, stream));
    action();
    const bool waited = api().cudaEventQuery(spun) == cudaSuccess;
    MUST(cudaStreamSynchronize(stream));
    MUST(cudaStreamSynchronize(other));
    fmt::print("  {}: {}\n", what, waited ? "waits" : "does not wait");
    return waited;
  }

  cudaStream_t stream = nullptr, other = nullptr;
  std::byte *device = nullptr, *pinned = nullptr;
  cuda::HostMemory pageable = cuda::take_host_memory(bytes, cuda::page_bytes());
};

void probe_odd_pitch(const Kit& kit) {
  constexpr std::size_t width = 5, height = 9, from_pitch = 7, to_pitch = 13, to = 1001;
  for (std::size_t i = 0; i < Kit::bytes; ++i) kit.pinned[i] = static_cast<std::byte>(i);
  MUST(cudaMemcpyAsync(kit.device, kit.pinned, Kit::bytes, cudaMemcpyDefault, kit.stream));
  if (rehearsing) {
    fmt::print("  cudaMemcpy2DAsync is not simulated, so each row is a copy\n");
    for (std::size_t row = 0; row < height; ++row) {
      MUST(cudaMemcpyAsync(kit.device + to + row * to_pitch, kit.device + 1 + row * from_pitch,
                           width, cudaMemcpyDefault, kit.stream));
    }
  } else {
    report("cudaMemcpy2DAsync",
           cudaMemcpy2DAsync(kit.device + to, to_pitch, kit.device + 1, from_pitch, width, height,
                             cudaMemcpyDefault, kit.stream));
  }
  MUST(cudaMemcpyAsync(kit.pinned, kit.device, Kit::bytes, cudaMemcpyDefault, kit.stream));
  MUST(cudaStreamSynchronize(kit.stream));
  bool right = true;
  for (std::size_t row = 0; row < height; ++row) {
    right &= std::memcmp(kit.pinned + to + row * to_pitch, kit.pinned + 1 + row * from_pitch,
                         width) == 0;
  }
  fmt::print("  the rows {}\n", right ? "arrive" : "do not arrive");
}

void probe_size_zero(const Kit& kit) {
  void* made = &made;
  REPORT(cudaMalloc(&made, 0));
  fmt::print("  which {}\n", made == nullptr ? "gives null"
                             : made == &made ? "writes nothing"
                                             : "gives an address");
  REPORT(cudaMallocManaged(&made, 0, cudaMemAttachGlobal));
  REPORT(cudaHostAlloc(&made, 0, 0));
  REPORT(cudaMemcpyAsync(kit.device, kit.pinned, 0, cudaMemcpyDefault, kit.stream));
  REPORT(cudaMemcpyAsync(nullptr, nullptr, 0, cudaMemcpyDefault, kit.stream));
  REPORT(cudaMemsetAsync(kit.device, 0, 0, kit.stream));
  cuda::SpinParameters spin{0};
  void* arguments = &spin;
  REPORT(cudaLaunchKernel(api().kernels.spin, 0, 1, &arguments, 0, kit.stream));
}

void probe_lazy_loading(const Kit& kit) {
  const auto& kernels = api().kernels.move_units;
  const auto launch_on_other = [&](const void* kernel) {
    cuda::Walk nothing{.rank = 1};
    void* arguments = &nothing;
    MUST(cudaLaunchKernel(kernel, 1, 1, &arguments, 0, kit.other));
    MUST(cudaStreamSynchronize(kit.other));
  };
  kit.waits("a kernel's first launch", [&] { launch_on_other(kernels[0][0]); });
  kit.waits("its second", [&] { launch_on_other(kernels[0][0]); });
  cudaFuncAttributes attributes{};
  MUST(cudaFuncGetAttributes(&attributes, kernels[1][0]));
  kit.waits("a first launch after cudaFuncGetAttributes", [&] { launch_on_other(kernels[1][0]); });
}

void probe_blocking(const Kit& kit) {
  const auto copy = [&](const char* what, void* target, const void* source) {
    kit.waits(what,
              [&] { MUST(cudaMemcpyAsync(target, source, 64, cudaMemcpyDefault, kit.stream)); });
  };
  copy("an upload from pinned memory", kit.device, kit.pinned);
  copy("an upload from pageable memory", kit.device, kit.pageable.get());
  copy("a download to pageable memory", kit.pageable.get(), kit.device);
  copy("a copy within pinned memory", kit.pinned, kit.pinned + 64);
  MUST(cudaHostRegister(kit.pageable.get(), Kit::bytes, cudaHostRegisterDefault));
  kit.waits("cudaHostUnregister", [&] { MUST(cudaHostUnregister(kit.pageable.get())); });
  kit.waits("cudaFree", [&] { MUST(cudaFree(kit.device)); });
  kit.waits("cudaFreeHost", [&] { MUST(cudaFreeHost(kit.pinned)); });
}

// A host function fills a pinned chunk after the call that uploads it has returned.
void probe_late_read(const Kit& kit) {
  for (const std::size_t size : {std::size_t{1}, std::size_t{64}, Kit::bytes / 2}) {
    std::byte* back = kit.pinned + Kit::bytes / 2;
    *kit.pinned = *back = std::byte{0};
    const cudaHostFn_t fill = [](void* chunk) {
      usleep(50'000);
      *static_cast<std::byte*>(chunk) = std::byte{1};
    };
    MUST(cudaLaunchHostFunc(kit.stream, fill, kit.pinned));
    MUST(cudaMemcpyAsync(kit.device, kit.pinned, size, cudaMemcpyDefault, kit.stream));
    MUST(cudaMemcpyAsync(back, kit.device, size, cudaMemcpyDefault, kit.stream));
    MUST(cudaStreamSynchronize(kit.stream));
    rely_on(*back == std::byte{1}, "an upload reads pinned memory at its stream's turn");
    fmt::print("  {} bytes: at the stream's turn\n", size);
  }
}

void probe_registration(const Kit& kit) {
  std::byte* page = kit.pageable.get();
  REPORT(cudaHostRegister(page + 3, 100, 0));
  REPORT(cudaHostRegister(page + 50, 100, 0));
  REPORT(cudaHostRegister(page + 200, 100, 0));
  REPORT(cudaMemcpyAsync(kit.device, page + 250, 100, cudaMemcpyDefault, kit.stream));
  MUST(cudaStreamSynchronize(kit.stream));
}

void probe_alignment(const Kit& kit) {
  const auto weakest = [](const char* what,
                          const std::function<cudaError_t(void**, std::size_t)>& allocate) {
    std::uintptr_t bits = 0;
    for (std::size_t size = 1; size < 2000; size += 97) {
      void* made = nullptr;
      if (allocate(&made, size) == cudaSuccess) bits |= reinterpret_cast<std::uintptr_t>(made);
    }
    api().cudaGetLastError();
    fmt::print("  {}: {} bytes\n", what, bits & -bits);
    return bits;
  };
  std::uintptr_t on_gpu = weakest("cudaMalloc", api().cudaMalloc);
  on_gpu |= weakest("cudaMallocManaged", [](void** made, std::size_t size) {
    return api().cudaMallocManaged(made, size, cudaMemAttachGlobal);
  });
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  cudaMemPool_t pool = nullptr;
  REPORT(cudaMemPoolCreate(&pool, &properties));
  if (pool != nullptr) {
    on_gpu |= weakest("cudaMallocFromPoolAsync", [&](void** made, std::size_t size) {
      return api().cudaMallocFromPoolAsync(made, size, pool, kit.stream);
    });
  }
  rely_on(on_gpu % 256 == 0, "device and managed memory are aligned to 256 bytes");
  const std::uintptr_t on_host = weakest("cudaHostAlloc", [](void** made, std::size_t size) {
    return api().cudaHostAlloc(made, size, cudaHostAllocDefault);
  });
  rely_on(on_host % alignof(std::max_align_t) == 0, "pinned memory is aligned like malloc's");
}

void probe_attributes(const Kit&) {
#define ATTRIBUTE(name) \
  std::pair { name, #name }
  for (const auto& [attribute, name] :
       {ATTRIBUTE(cudaDevAttrMaxPitch), ATTRIBUTE(cudaDevAttrMaxThreadsPerBlock),
        ATTRIBUTE(cudaDevAttrMaxGridDimX), ATTRIBUTE(cudaDevAttrMemoryPoolsSupported),
        ATTRIBUTE(cudaDevAttrConcurrentManagedAccess), ATTRIBUTE(cudaDevAttrPageableMemoryAccess),
        ATTRIBUTE(cudaDevAttrHostRegisterSupported),
        ATTRIBUTE(cudaDevAttrCanUseHostPointerForRegisteredMem)}) {
    if (rehearsing &&
        (attribute == cudaDevAttrMaxPitch || attribute == cudaDevAttrPageableMemoryAccess ||
         attribute == cudaDevAttrCanUseHostPointerForRegisteredMem)) {
      fmt::print("  {} is not simulated\n", name);
      continue;
    }
    int value = 0;
    MUST(cudaDeviceGetAttribute(&value, attribute, 0));
    fmt::print("  {}: {}\n", name, value);
  }
#undef ATTRIBUTE
  api().kernels.for_each([](const void* kernel) {
    cudaFuncAttributes attributes{};
    MUST(cudaFuncGetAttributes(&attributes, kernel));
    if (attributes.localSizeBytes != 0) fmt::print("  a kernel uses local memory on this GPU\n");
  });
}

// Runs the body in a child process, and gives its exit status; or 1 if it dies or hangs.
int in_child(const std::function<int()>& body) {
  Process child{[&](const Parent&) { return body(); }};
  child.forward_log(stdout);
  const Ending ending = child.finish(Seconds{probe_seconds});
  return ending.kind == Ending::Kind::exited ? ending.number : 1;
}

void probe_fork(const Kit&) {
  in_child([] {
    void* made = nullptr;
    REPORT(cudaMalloc(&made, 64));
    return 0;
  });
}

int run_probe(void (*probe)(const Kit&), Runtime runtime) {
  rehearsing = runtime == Runtime::simulated;
  std::optional<cuda::sim::Machine> machine;
  std::optional<cuda::sim::Machine::Entered> entered;
  if (rehearsing) entered.emplace(machine.emplace(cuda::sim::Hardware{}, 0));
  int gpus = 0;
  if (api().cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) return no_gpu_status;
  try {
    probe(Kit{});
    return 0;
  } catch (const std::exception& error) {
    fmt::print("  FAILED: {}\n", error.what());
    return 1;
  }
}

}  // namespace

// Each probe has a process of its own, so that it meets a fresh context and spoils no other.
bool run_probes(Runtime runtime) {
  const std::pair<const char*, void (*)(const Kit&)> probes[]{
      {"A 2D copy with odd pitches", probe_odd_pitch},
      {"Size zero", probe_size_zero},
      {"Loading kernels beside a busy stream", probe_lazy_loading},
      {"Calls while the stream is busy", probe_blocking},
      {"When a small upload reads pinned memory", probe_late_read},
      {"Registering ranges that are unaligned, overlap, or share a page", probe_registration},
      {"Alignment", probe_alignment},
      {"Attributes", probe_attributes},
      {"A child that is forked after CUDA started", probe_fork}};
  std::size_t failed = 0;
  for (const auto& entry : probes) {
    fmt::print("{}\n", entry.first);
    const int status = in_child([&] { return run_probe(entry.second, runtime); });
    if (status == no_gpu_status) throw Unavailable{"no GPU; `memspace-gpu list` says why"};
    failed += status != 0;
  }
  fmt::print("{} of {} probes ended well{}; the log has what they saw\n",
             std::size(probes) - failed, std::size(probes),
             runtime == Runtime::simulated ? " on the simulated runtime" : "");
  return failed == 0;
}

}  // namespace memspace::gpu
