// When two shapes are laid out alike. Each relation implies the next: identical, identical but for
// memory space, equivalent (in shape.h).
#pragma once

#include <memspace/op.h>

#include <optional>

namespace memspace::layout {

// The same type, extents and attributes. No order means row-major, and no S(n) means S(0).
bool identical(const Shape& a, const Shape& b);
bool identical_but_for_space(const Shape& a, const Shape& b);

// Whether any element in the box has different offsets in the two shapes. They have the same
// extents, and the box is within them and not empty. Exact, though it visits no element; throws
// InputError for a pair so intricate that it would take more than a second or so.
bool offsets_differ(const Shape& a, const Shape& b, const Window& box);

// The first index, in row-major order, that has different offsets in two shapes of the same
// extents.
std::optional<Dims> first_difference(const Shape& a, const Shape& b);

bool same_order(const Layout& a, const Layout& b);

}  // namespace memspace::layout
