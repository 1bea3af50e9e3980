// Random extents, layouts, windows and selections, drawn to favour boundaries.
#pragma once

#include "proptests/generate/profile.h"

namespace memspace::generating {

std::int64_t draw_extent(Dice& dice, std::int64_t most);
Dims draw_dims(Dice& dice, const Profile& profile);
Dims draw_permutation(Dice& dice, std::size_t rank);
// A dimension order; empty if it comes out row-major.
Dims draw_order(Dice& dice, std::size_t rank);
// For a buffer in a space of that color.
Layout draw_layout(Dice& dice, const Profile& profile, Type type, const Dims& dims,
                   std::int64_t color);
// Another way to write the layout, which may or may not turn out equivalent.
Layout respell(Dice& dice, const Profile& profile, const Shape& shape);
Layout draw_host_layout(Dice& dice, const Profile& profile, const Dims& dims);
// Another type of the same width, if there is one.
Type draw_twin_type(Dice& dice, Type type);

// A size that fits in `dims`, of no more elements than the profile allows.
Dims draw_window_size(Dice& dice, const Profile& profile, const Dims& dims);
// Where the window goes: perhaps out of range, if the profile clamps.
Window draw_window(Dice& dice, const Profile& profile, const Dims& dims, const Dims& size);
// A selection of exactly that size.
op::Select draw_selection(Dice& dice, const Profile& profile, const Dims& dims, const Dims& size);

}  // namespace memspace::generating
