#include "backends/pjrt/plugin/host_array.h"

#include <algorithm>

#include "backends/pjrt/plugin/shapes.h"

namespace memspace::pjrt {

template <typename Visit>
void HostArray::for_each_element(const Visit& visit, const Dims& order) const {
  const std::int64_t count = element_count(shape_.dims);
  const Dims axes = minor_to_major({shape_.type, shape_.dims, {.minor_to_major = order}});
  for (std::int64_t element = 0; element < count; ++element) {
    std::int64_t rest = element;
    std::int64_t offset = 0;
    for (const std::int64_t axis : axes) {
      offset += rest % shape_.dims[axis] * byte_strides_[axis];
      rest /= shape_.dims[axis];
    }
    visit(first_ + offset);
  }
}

HostArray::HostArray(Shape shape, SpaceId space, const Data& contents, std::uint32_t misalign)
    : shape_{std::move(shape)},
      space_{space},
      width_{static_cast<std::size_t>(byte_width(shape_.type))},
      byte_strides_(shape_.rank()) {
  if (!size_fits(shape_)) throw Refusal{"the size overflows"};
  const bool empty = element_count(shape_.dims) == 0;
  std::int64_t dense = 1;
  std::int64_t below = 0;
  for (const std::int64_t axis : minor_to_major(shape_)) {
    const std::int64_t step = shape_.layout.strides.empty() ? dense : shape_.layout.strides[axis];
    byte_strides_[axis] = step * byte_width(shape_.type);
    if (empty) continue;
    dense *= shape_.dims[axis];
    below -= std::min<std::int64_t>(0, byte_strides_[axis] * (shape_.dims[axis] - 1));
  }
  constexpr std::size_t boundary = 256;
  block_ = std::make_shared<std::byte[]>(byte_size(shape_) + boundary + misalign);
  lowest_ = block_.get() + -reinterpret_cast<std::uintptr_t>(block_.get()) % boundary + misalign;
  first_ = lowest_ + below;

  const Bytes data = elements_of(contents, shape_.type, element_count(shape_.dims));
  if (data.empty()) return;
  const std::byte* next = data.data();
  for_each_element([&](std::byte* element) {
    std::copy_n(next, width_, element);
    next += width_;
  });
}

Description HostArray::describe() const {
  // The array is memspace's own, so its space and layout say nothing of the plugin.
  return {.shape = shape_,
          .space = space_,
          .address = reinterpret_cast<std::uintptr_t>(first_),
          .space_known = false,
          .layout_known = false};
}

void HostArray::fill(const Value& value) {
  for_each_element([&](std::byte* element) { std::copy_n(value.data(), width_, element); });
}

Bytes HostArray::read(const Dims& order) const {
  Bytes bytes;
  for_each_element([&](std::byte* from) { bytes.insert(bytes.end(), from, from + width_); }, order);
  return bytes;
}

Bytes HostArray::raw() const { return {lowest_, lowest_ + byte_size(shape_)}; }

}  // namespace memspace::pjrt
