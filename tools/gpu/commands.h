// What memspace-gpu does. Each prints its findings, ends with a line that sums them up, and returns
// whether all is well.
#pragma once

namespace memspace::gpu {

enum class Copies {
  timed,      // at full size, beside cudaMemcpyAsync
  small,      // once each, for compute-sanitizer to watch
  simulated,  // small, on the simulated runtime
};

// Runs the benchmark's copies through the driver, and checks what they wrote.
bool run_copies(Copies how);

enum class Runtime { real, simulated };

// Asks the runtime what CUDA's documentation leaves open. CUDA must not have started yet.
bool run_probes(Runtime runtime);

}  // namespace memspace::gpu
