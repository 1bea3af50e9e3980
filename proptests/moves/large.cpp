// Arrays too large for 32 bits, or of the sizes at which allocators change ways.
#include <algorithm>

#include "model/offsets.h"
#include "proptests/moves/parts.h"

namespace memspace::generating {
namespace {

constexpr double plain_huge = 0.6, huge_on_host = 0.2, far_strides = 1. / 8,
                 huge_broadcast = 1. / 8, probe_beside = 0.25;
constexpr double round_array = 1. / 12, round_on_host = 0.25;

// A probe is a small view with values of its own, which are read when the case closes.
const Entry* add_probe(ProgramBuilder& b, const Entry& array, const op::Select& select) {
  const Entry* probe = nullptr;
  if (b.add(selection_of(array, select), &probe)) overwrite(b, *probe);
  return probe;
}

// For the element that comes `nth` in a row-major array.
void add_probe(ProgramBuilder& b, const Entry& array, std::int64_t nth) {
  const Dims& dims = array.shape.dims;
  Dims index(dims.size());
  for (std::size_t axis = dims.size(); axis-- > 0; nth /= dims[axis]) {
    index[axis] = nth % dims[axis];
  }
  const Dims units(dims.size(), 1);
  add_probe(b, array, op::Select{index, units, units});
}

// A selection, and a probe where a narrow offset of its last element would land.
void add_watched_selection(ProgramBuilder& b, const Entry& huge) {
  const Dims& dims = huge.shape.dims;
  const op::Select select =
      draw_selection(b.dice, b.profile, dims, draw_window_size(b.dice, b.profile, dims));
  if (element_count(select.size) == 0) return;
  Dims last = select.start;
  for (std::size_t axis = 0; axis < last.size(); ++axis) {
    last[axis] += (select.size[axis] - 1) * select.step[axis];
  }
  const std::int64_t nth = element_offset({huge.shape.type, dims}, last);
  const std::int64_t wrap = (std::int64_t{1} << b.dice.any_of({31, 32})) /
                            b.dice.any_of({1, byte_width(huge.shape.type)});
  add_probe(b, huge, b.chance(probe_beside) ? nth + 1 : nth % wrap);
  add_probe(b, huge, nth);
  const Entry* view = view_of(b, huge, select);
  if (view == nullptr || !b.chance(huge_broadcast)) return;
  // Many elements in few bytes.
  Dims repeated = view->shape.dims;
  repeated.insert(repeated.begin(), wrap + b.dice.between(0, 2));
  view_of(b, *view, op::Broadcast{repeated});
}

Layout draw_huge_layout(ProgramBuilder& b, Type type, const Dims& dims) {
  if (b.chance(plain_huge)) return {};
  Layout layout = draw_layout(b.dice, b.profile, type, dims, 0);
  layout.color.reset();
  // Tiles would multiply the size of an array with a short axis.
  if (b.profile.uses(Feature::tiles) && dims.front() > 8) {
    layout.tiles = {dims.size() == 1 ? Dims{b.dice.any_of({128, 1024})} : Dims{8, 128}};
  }
  return layout;
}

Window with_margin(const Dims& dims, Window window) {
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const std::int64_t margin = axis + 2 >= dims.size() ? 1 : 0;
    const std::int64_t start =
        std::clamp<std::int64_t>(window.start[axis], 0, dims[axis] - window.size[axis]);
    window.start[axis] = std::max<std::int64_t>(start - margin, 0);
    window.size[axis] =
        std::min(start + window.size[axis] + margin, dims[axis]) - window.start[axis];
  }
  return window;
}

// An array that spans more than 2^31 or 2^32 elements, and small views into it.
void add_huge_array(ProgramBuilder& b) {
  const Type type = b.dice.pick(b.profile.types);
  const std::int64_t count = std::int64_t{1}
                             << (byte_width(type) > 4 ? 29 : b.dice.any_of({31, 32, 32, 33}));
  if (b.chance(far_strides)) {
    const std::int64_t far = (count + b.dice.between(-1, 3)) * b.dice.any_of({1, 1, -1});
    const Shape sparse{type, {2, b.dice.between(1, 3)}, {.strides = {far, 1}}};
    exact_host_array(b, sparse, draw_data(b.dice, type, element_count(sparse.dims)));
    return;
  }
  const std::int64_t rows = b.dice.any_of({1, 1, 2, 1 << 16});
  const Dims dims = rows == 1 ? Dims{count + b.dice.between(3, 70)}
                              : Dims{rows + 1, count / rows + b.dice.between(0, 3)};
  const Shape shape{type, dims, draw_huge_layout(b, type, dims)};
  const Entry* huge = is_plain(shape) && b.chance(huge_on_host)
                          ? exact_host_array(b, shape)
                          : b.propose({op::Alloc{shape, some_place(b)}});
  if (huge == nullptr || !is_plain(shape)) return;
  for (unsigned views = b.dice.any_of({0, 1, 1, 2}); views > 0; --views) {
    add_watched_selection(b, *huge);
  }
}

// About a power of two bytes. Its last element is written and read, and it is freed at once.
void add_round_array(ProgramBuilder& b) {
  const Type type = b.dice.pick(b.profile.types);
  const std::int64_t bytes = std::int64_t{1} << b.dice.between(8, 23);
  const Shape shape{type, {bytes / byte_width(type) + b.dice.any_of({0, 0, -1, 1})}};
  const Entry* array = b.chance(round_on_host) ? exact_host_array(b, shape)
                                               : b.propose({op::Alloc{shape, some_place(b)}});
  if (array == nullptr) return;
  const op::Select end{{shape.dims[0] - 1}, {1}, {1}};
  if (const Entry* probe = add_probe(b, *array, end)) {
    read_back(b, *probe);
    b.free(probe->name);
  }
  b.free(array->name);
}

}  // namespace

void add_large_arrays(ProgramBuilder& b, bool limited) {
  if (b.profile.uses(Feature::huge)) add_huge_array(b);
  const bool declared = b.machine().capabilities().declares(OpKind::alloc, Feature::huge);
  if (!limited && declared && b.chance(round_array)) add_round_array(b);
}

Window window_in(ProgramBuilder& b, const Entry& array, const Dims* size) {
  const Dims& dims = array.shape.dims;
  Window window = draw_window(b.dice, b.profile, dims,
                              size != nullptr ? *size : draw_window_size(b.dice, b.profile, dims));
  if (b.is_small(array)) return window;
  const Window wide = with_margin(dims, window);
  const op::Select select{wide.start, wide.size, Dims(wide.size.size(), 1)};
  if (is_plain(array.shape) && add_probe(b, array, select) != nullptr) return window;
  if (const Entry* host = new_host_array(b, array.shape.type, wide.size)) {
    b.add({op::Copy{host->name, array.name, Window{Dims(wide.size.size(), 0), wide.size}, wide}});
  }
  return window;
}

void inspect(ProgramBuilder& b, const Entry& array, const Window& window) {
  if (b.is_small(array) || is_plain(array.shape)) return;
  b.add({op::Slice{array.name, with_margin(array.shape.dims, window)}});
}

}  // namespace memspace::generating
