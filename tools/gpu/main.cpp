// memspace-gpu: the parts of tools/gpu-check that are not campaigns.
#include <fmt/core.h>
#include <memspace/error.h>

#include <cstdio>
#include <limits>
#include <string_view>

#include "backends/cuda/gpus.h"
#include "tools/gpu/commands.h"

namespace memspace::gpu {
namespace {

bool list_gpus() {
  cuda::Gpus gpus{cuda::real_api(), std::numeric_limits<int>::max()};
  for (cuda::Gpu gpu = 0; gpu < gpus.count(); ++gpu) {
    fmt::print("GPU {}: {}\n", gpu, gpus.describe(gpu));
  }
  return true;
}

int run_command(std::string_view command) {
  if (command == "list") return list_gpus() ? 0 : 1;
  if (command == "probe") return run_probes(Runtime::real) ? 0 : 1;
  if (command == "rehearse-probes") return run_probes(Runtime::simulated) ? 0 : 1;
  if (command == "bench") return run_copies(Copies::timed) ? 0 : 1;
  if (command == "verify") return run_copies(Copies::small) ? 0 : 1;
  if (command == "rehearse") return run_copies(Copies::simulated) ? 0 : 1;
  throw InputError{
      "usage: memspace-gpu list | probe | bench | verify | rehearse | rehearse-probes"};
}

}  // namespace
}  // namespace memspace::gpu

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const auto fail = [](const std::exception& error, int status) {
    std::fprintf(stderr, "%s\n", error.what());
    return status;
  };
  try {
    return memspace::gpu::run_command(argc == 2 ? argv[1] : "");
  } catch (const memspace::InputError& error) {
    return fail(error, 2);
  } catch (const memspace::Unavailable& error) {
    return fail(error, 3);
  } catch (const std::exception& error) {
    return fail(error, 1);
  }
}
