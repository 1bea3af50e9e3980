// Highway compiles this file once for each instruction set, by including it again.
#include "backends/cpu/copy/kernels.h"

// One set for each vector size is enough to move bytes.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/copy/kernels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "backends/cpu/copy/interleave-inl.h"
#include "backends/cpu/copy/transpose-inl.h"

#if MEMSPACE_HAS_VECTORS
namespace memspace::cpu::HWY_NAMESPACE {
const Kernels table{set_name, vector_bytes, stream, fence, transpose, interleave, deinterleave};
}  // namespace memspace::cpu::HWY_NAMESPACE
#endif

#if HWY_ONCE
namespace memspace::cpu {

const std::vector<Kernels>& available_kernels() {
  static const std::vector<Kernels> available = [] {
    std::vector<Kernels> found;
    const auto add = [&](const Kernels* kernels, bool supported) {
      if (kernels != nullptr && supported) found.push_back(*kernels);
    };
#if HWY_ARCH_X86
    // The compiler's own test, since Highway's is in a shared library that users would then need.
    const bool sse4 = __builtin_cpu_supports("sse4.2");
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
    const bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
                        __builtin_cpu_supports("avx512dq");
    add(HWY_CHOOSE_AVX3(table), avx2 && avx512);
    add(HWY_CHOOSE_AVX2(table), avx2);
    add(HWY_CHOOSE_SSE4(table), sse4);
#else
    add(HWY_CHOOSE_NEON(table), true);
#endif
    return found;
  }();
  return available;
}

}  // namespace memspace::cpu
#endif
