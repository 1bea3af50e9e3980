// Dense bytes: vectors, cache lines and streaming stores.
// kernels.cpp includes this once for each instruction set, under Highway's kind of guard.
#if defined(MEMSPACE_CPU_LINES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MEMSPACE_CPU_LINES_INL
#undef MEMSPACE_CPU_LINES_INL
#else
#define MEMSPACE_CPU_LINES_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "backends/cpu/copy/fault_hook.h"
#include "backends/cpu/copy/kernels.h"

#define MEMSPACE_HAS_VECTORS (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)

#if MEMSPACE_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace memspace::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::int64_t vector_bytes = HWY_MAX_BYTES;
constexpr const char* set_name = !HWY_ARCH_X86        ? "NEON"
                                 : vector_bytes == 64 ? "AVX-512"
                                 : vector_bytes == 32 ? "AVX2"
                                                      : "SSE4";

template <typename T, std::int64_t bytes>
using Tag = hn::FixedTag<T, bytes / sizeof(T)>;

template <typename T>
HWY_INLINE const T* lanes_at(const std::byte* address) {
  return reinterpret_cast<const T*>(address);
}
template <typename T>
HWY_INLINE T* lanes_at(std::byte* address) {
  return reinterpret_cast<T*>(address);
}

// Into the second-level cache, which has room for it to wait. It may lie outside any array.
HWY_INLINE void prefetch_line(const std::byte* base, std::int64_t offset = 0) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(base) + offset;
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

// Copies `unit` bytes at a time. The last unit overlaps the one before, so none is partial.
template <std::int64_t unit>
HWY_INLINE void copy_by(std::byte* target, const std::byte* source, std::int64_t bytes) {
  const auto one = [&](std::int64_t at) HWY_ATTR {
    if constexpr (unit < 16) {
      std::memcpy(target + at, source + at, unit);
    } else {
      const Tag<std::uint8_t, unit> tag;
      hn::StoreU(hn::LoadU(tag, lanes_at<std::uint8_t>(source + at)), tag,
                 lanes_at<std::uint8_t>(target + at));
    }
  };
  for (std::int64_t at = 0; at < bytes - unit; at += unit) one(at);
  one(bytes - unit);
}

template <std::int64_t unit = vector_bytes>
HWY_INLINE void copy_few(std::byte* target, const std::byte* source, std::int64_t bytes) {
  if (bytes >= unit) return copy_by<unit>(target, source, bytes);
  if constexpr (unit > 1) copy_few<unit / 2>(target, source, bytes);
}

HWY_INLINE void stream_line(std::byte* target, const std::byte* source) {
  const Tag<std::uint8_t, vector_bytes> tag;
#pragma GCC unroll 4
  for (std::int64_t at = 0; at < line_bytes; at += vector_bytes) {
    hn::Stream(hn::LoadU(tag, lanes_at<std::uint8_t>(source + at)), tag,
               lanes_at<std::uint8_t>(target + at));
  }
}

HWY_INLINE void stream_bytes(std::byte* target, const std::byte* source, std::int64_t bytes,
                             std::int64_t prefetch_distance = 0) {
  std::int64_t at = std::min(bytes, -offset_in_line(target) & (line_bytes - 1));
  if (at != 0) copy_few(target, source, at);
  for (; at + line_bytes <= bytes; at += line_bytes) {
    stream_line(target + at, source + at);
    if (prefetch_distance != 0) prefetch_line(source + at, prefetch_distance);
  }
  if (at != bytes) copy_few(target + at, source + at, bytes - at);
}

void stream(std::byte* target, const std::byte* source, std::int64_t bytes,
            std::int64_t prefetch_distance) {
  bytes -=
      MEMSPACE_SHORTFALL(set_name, bytes >= 2 * line_bytes ? "stream" : "stream, under two lines");
  stream_bytes(target, source, bytes, prefetch_distance);
}

void fence() { hwy::FlushStream(); }

}  // namespace memspace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
