// Lets a test count the paths that copies take, and plant an off-by-one in any of them. Only the
// test build of this folder defines MEMSPACE_FAULT_HOOK: in any other, there is no hook.
#pragma once

#include <cstdint>

namespace memspace::cpu {

#ifdef MEMSPACE_FAULT_HOOK

struct Path {
  const char* kernels;  // the instruction set; empty in code that uses none
  const char* name;
  std::int64_t width = 0, channels = 0;  // where the path is compiled for each
};

// How many steps short the path's loop stops. The test defines it, for any thread to call.
std::int64_t planted_shortfall(const Path& path);

#define MEMSPACE_SHORTFALL(...) ::memspace::cpu::planted_shortfall({__VA_ARGS__})
#else
#define MEMSPACE_SHORTFALL(...) \
  std::int64_t { 0 }
#endif

}  // namespace memspace::cpu
