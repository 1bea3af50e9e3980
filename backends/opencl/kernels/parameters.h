// The kernels' parameters, read both as C++ and as OpenCL C. Every field has 64 bits, so that the
// two agree on the layout.

enum { max_axes = 9 };
enum { action_copy, action_fill, action_add_signed = 3, action_add_float, action_convert };

typedef struct {
  long extent, source_step, target_step;
} Axis;

// Offsets and steps are in bytes for move_units, and in bits for map_elements.
typedef struct {
  long source, target;  // of the first element, within its block
  long count, rank;
  long run;             // the consecutive indices that a work-item takes at once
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
  long width;  // of a unit of move_units
  long target_bits, value_bits, result_bits;
  long pass_mask, pass;  // only elements whose first bit, under the mask, is `pass` are written
  unsigned long value[2];
  Format from, to;
} Mapping;
