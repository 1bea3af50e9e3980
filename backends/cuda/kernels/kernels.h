// The kernels as the host sees them: their parameters, their launch shapes and their handles.
#pragma once

#include <memspace/nest.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace memspace::cuda {

// One loop of a kernel's index space. An index n splits into n / extent, which is
// (multiply_high(n, magic) + n) >> shift at the kernel's index width, and the rest.
struct Axis {
  std::uint64_t extent, magic;
  std::int64_t source_step, target_step;
  std::uint32_t shift;
};

struct Walk {
  static constexpr int max_rank = Nest::max_rank + 1;  // one more, for the pieces of an element

  const std::byte* source;
  std::byte* target;
  std::uint64_t count;  // the product of the extents
  int rank;             // at least 1
  Axis axes[max_rank];  // fastest first
};

// move_units takes a Walk. Each of its threads, and of fill_units, has this many units in flight.
inline constexpr unsigned units_per_thread = 4;
inline constexpr unsigned max_unit_threads = 256;

// A unit is cut from the pattern, at the byte that the walk's source steps lead to.
struct FillParameters {
  Walk walk;
  std::uint64_t pattern[2];
};

// The walk visits tiles: axis 0 along the rows and axis 1 along the columns. A row is dense in the
// source, and a column in the target.
struct TileParameters {
  Walk walk;
  std::uint64_t rows, columns;
  std::int64_t source_row_step, target_column_step;
};

inline constexpr unsigned tile_threads = 64;

// A square of elements in shared memory. With `vectors`, global memory is reached 16 bytes at once.
struct TileShape {
  constexpr TileShape(unsigned width, bool vectors)
      : side{width == 16            ? 16U
             : vectors && width < 4 ? 64U
                                    : 32U},
        pitch{side * width + (width < 4 ? 4 : width)} {}

  unsigned side;
  unsigned pitch;  // of a row, in bytes; its padding spreads a column over the banks
};

// Any nest, an element a thread. Steps are in bits.
struct ElementParameters {
  Walk walk;
  Nest::Action action;
  bool aligned;  // both sides are whole words of at most 8 bytes, on multiples of their widths
  int source_bit, target_bit, source_bits, target_bits, value_bits, result_bits;
  // Only elements whose first bit in the target, under the mask, equals `pass` are written. Those
  // share no byte, and the others get launches of their own.
  unsigned pass_mask, pass;
  std::uint64_t value[2];
  Nest::Format source_format, target_format;
};

// Closed for as long as the 8 bytes at `flag`, which the host writes, hold `ticket`. Without a
// flag, for ever.
struct SpinGate {
  const std::byte* flag = nullptr;
  std::uint64_t ticket = 0;
};

// The kernel ends when its time is over or its gate is open.
struct SpinParameters {
  std::uint64_t nanoseconds;
  SpinGate gate{};
};

// What cudaLaunchKernel takes.
struct Kernels {
  using ByIndex = std::array<const void*, 2>;  // with 32-bit indices, and with 64-bit ones
  using ByWidth = std::array<ByIndex, 5>;      // of 1, 2, 4, 8 and 16 bytes

  ByWidth move_units, fill_units, transpose_elements, transpose_vectors;
  ByIndex map_elements;
  const void* spin;

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const ByWidth* family :
         {&move_units, &fill_units, &transpose_elements, &transpose_vectors}) {
      for (const ByIndex& pair : *family) {
        for (const void* kernel : pair) visit(kernel);
      }
    }
    for (const void* kernel : map_elements) visit(kernel);
    visit(spin);
  }
};

// kernels.cu as compiled by nvcc, and by the C++ compiler.
Kernels gpu_kernels();
Kernels simulated_kernels();

}  // namespace memspace::cuda
