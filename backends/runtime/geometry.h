// Strides, dimension orders and windows. The runtime has its own, apart from the model's.
#pragma once

#include <memspace/op.h>
#include <memspace/shape.h>

#include <cstdint>

namespace memspace::runtime {

bool is_empty(const Dims& dims);
bool is_permutation(const Dims& axes, std::size_t rank);

// Refuses a shape that is malformed, or whose size does not fit.
void check_shape(const Shape& shape);

// The step of each axis in elements, for a shape without tiles.
Dims steps_of(const Shape& shape);
// The axes from minor to major; with strides, by their magnitude.
Dims order_of(const Shape& shape);
// How far below element zero the array's lowest byte lies.
std::int64_t bytes_below(const Shape& shape);

Shape dense_shape(Type type, const Dims& dims, Dims minor_to_major);
// The shape with those steps; it has an order in place of strides if they are dense.
Shape strided_shape(Type type, const Dims& dims, const Dims& steps);

// What relayout=no asks of a window: the same element size, and the same order among the axes that
// are longer than 1 in both.
bool same_order_and_size(const Shape& a, const Shape& b);
// False if the elements of a box of that size are sure to be distinct.
bool may_overlap_itself(const Shape& shape, const Dims& size);

// The window's start, clamped. Refuses a size that does not fit the array.
Dims clamped_start(const Dims& dims, const Dims& start, const Dims& size);

}  // namespace memspace::runtime
