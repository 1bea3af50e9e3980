// Moves 2 to 4 channels between separate planes and groups side by side.
// kernels.cpp includes this once for each instruction set, under Highway's kind of guard.
#if defined(MEMSPACE_CPU_INTERLEAVE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MEMSPACE_CPU_INTERLEAVE_INL
#undef MEMSPACE_CPU_INTERLEAVE_INL
#else
#define MEMSPACE_CPU_INTERLEAVE_INL
#endif

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "backends/cpu/copy/lines-inl.h"

#if MEMSPACE_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace memspace::cpu::HWY_NAMESPACE {

// The last vector overlaps the one before.
template <typename T, int channels>
void interleave_vectors(std::byte* groups, const std::byte* const* planes, std::int64_t plane_bytes,
                        std::int64_t prefetch_distance) {
  const std::int64_t end =
      plane_bytes - vector_bytes * MEMSPACE_SHORTFALL(set_name, "interleave", sizeof(T), channels);
  const Tag<T, vector_bytes> tag;
  std::array<const std::byte*, channels> from;
  std::copy_n(planes, channels, from.begin());
  for (std::int64_t next = 0; next < end; next += vector_bytes) {
    const std::int64_t at = std::min(next, plane_bytes - vector_bytes);
    const auto in = [&](int plane) HWY_ATTR {
      if (next % line_bytes == 0) prefetch_line(from[plane] + at, prefetch_distance);
      return hn::LoadU(tag, lanes_at<T>(from[plane] + at));
    };
    T* out = lanes_at<T>(groups + at * channels);
    if constexpr (channels == 2) hn::StoreInterleaved2(in(0), in(1), tag, out);
    if constexpr (channels == 3) hn::StoreInterleaved3(in(0), in(1), in(2), tag, out);
    if constexpr (channels == 4) hn::StoreInterleaved4(in(0), in(1), in(2), in(3), tag, out);
  }
}

template <typename T, int channels>
void deinterleave_vectors(std::byte* const* planes, const std::byte* groups,
                          std::int64_t plane_bytes, std::int64_t prefetch_distance) {
  const std::int64_t end = plane_bytes - vector_bytes * MEMSPACE_SHORTFALL(set_name, "deinterleave",
                                                                           sizeof(T), channels);
  const Tag<T, vector_bytes> tag;
  std::array<std::byte*, channels> to;
  std::copy_n(planes, channels, to.begin());
  for (std::int64_t next = 0; next < end; next += vector_bytes) {
    const std::int64_t at = std::min(next, plane_bytes - vector_bytes);
    const T* in = lanes_at<T>(groups + at * channels);
    hn::Vec<Tag<T, vector_bytes>> out[channels];
    if constexpr (channels == 2) hn::LoadInterleaved2(tag, in, out[0], out[1]);
    if constexpr (channels == 3) hn::LoadInterleaved3(tag, in, out[0], out[1], out[2]);
    if constexpr (channels == 4) hn::LoadInterleaved4(tag, in, out[0], out[1], out[2], out[3]);
#pragma GCC unroll 4
    for (int plane = 0; plane < channels; ++plane) {
      hn::StoreU(out[plane], tag, lanes_at<T>(to[plane] + at));
      if (plane * vector_bytes % line_bytes == 0)
        prefetch_line(groups + at * channels, prefetch_distance + plane * vector_bytes);
    }
  }
}

template <typename T>
void interleave_elements(std::byte* groups, const std::byte* const* planes, const Channels& shape) {
  const std::int64_t end =
      shape.count - MEMSPACE_SHORTFALL(set_name, "interleave by elements", sizeof(T));
  for (std::int64_t i = 0; i < end; ++i) {
    for (std::int64_t plane = 0; plane < shape.channels; ++plane, groups += sizeof(T)) {
      std::memcpy(groups, planes[plane] + i * sizeof(T), sizeof(T));
    }
  }
}

template <typename T>
void deinterleave_elements(std::byte* const* planes, const std::byte* groups,
                           const Channels& shape) {
  const std::int64_t end =
      shape.count - MEMSPACE_SHORTFALL(set_name, "deinterleave by elements", sizeof(T));
  for (std::int64_t i = 0; i < end; ++i) {
    for (std::int64_t plane = 0; plane < shape.channels; ++plane, groups += sizeof(T)) {
      std::memcpy(planes[plane] + i * sizeof(T), groups, sizeof(T));
    }
  }
}

// Calls `visit` with the element's type as a value, and the number of channels as a constant.
template <typename Visit>
HWY_INLINE void dispatch(const Channels& shape, const Visit& visit) {
  const auto with_channels = [&](auto element) HWY_ATTR {
    if (shape.channels == 2) return visit(element, std::integral_constant<int, 2>{});
    if (shape.channels == 3) return visit(element, std::integral_constant<int, 3>{});
    visit(element, std::integral_constant<int, 4>{});
  };
  if (shape.width == 1) return with_channels(std::uint8_t{});
  if (shape.width == 2) return with_channels(std::uint16_t{});
  if (shape.width == 4) return with_channels(std::uint32_t{});
  with_channels(std::uint64_t{});
}

void interleave(std::byte* groups, const std::byte* const* planes, const Channels& shape,
                std::int64_t prefetch_distance) {
  const std::int64_t plane_bytes = shape.count * shape.width;
  dispatch(shape, [&]<typename T>(T, auto channels) HWY_ATTR {
    if (plane_bytes < vector_bytes) return interleave_elements<T>(groups, planes, shape);
    interleave_vectors<T, channels()>(groups, planes, plane_bytes, prefetch_distance);
  });
}

void deinterleave(std::byte* const* planes, const std::byte* groups, const Channels& shape,
                  std::int64_t prefetch_distance) {
  const std::int64_t plane_bytes = shape.count * shape.width;
  dispatch(shape, [&]<typename T>(T, auto channels) HWY_ATTR {
    if (plane_bytes < vector_bytes) return deinterleave_elements<T>(planes, groups, shape);
    deinterleave_vectors<T, channels()>(planes, groups, plane_bytes, prefetch_distance);
  });
}

}  // namespace memspace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
