// The kernels' parameters, read both as C++ and as OpenCL C. Every field has 64 bits, so that the
// two agree on the layout.

enum { max_axes = 9 };
// Of the squares of transpose_tiles, with units of up to 4 bytes and with wider ones. A square of
// 16-byte units, with one more in each line, is the largest.
enum { narrow_tile_side = 64, wide_tile_side = 32 };
enum { action_copy, action_fill, action_add_signed = 3, action_add_float, action_convert };

typedef struct {
  long extent, source_step, target_step;
} Axis;

// Offsets and steps are in bits for map_elements, and in bytes for the others.
typedef struct {
  long source, target;  // of the first element, within its block
  long count, rank;
  long run;  // the consecutive indices that a work-item takes at once; or a square's side
  Axis axes[max_axes];  // fastest first
} Walk;

// As Nest::Format.
typedef struct {
  long is_truth, is_float, is_signed, bits, is_complex, negates_real, negates_imaginary;
  long has_infinity, has_minus_zero, mantissa_bits, bias;
  unsigned long largest;
} Format;

typedef struct {
  long action;
  long width;  // of a unit, in bytes
  long target_bits, value_bits, result_bits;
  long pass_mask, pass;  // only elements whose first bit, under the mask, is `pass` are written
  unsigned long value[2];
  Format from, to;
} Mapping;
