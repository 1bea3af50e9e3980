// The caller's own memory, with any strides and misalignment.
#pragma once

#include <memspace/backend.h>

#include <memory>

namespace memspace::pjrt {

class HostArray {
 public:
  HostArray(Shape shape, SpaceId space, const Data& contents, std::uint32_t misalign);

  const Shape& shape() const { return shape_; }
  Description describe() const;
  std::byte* first_element() const { return first_; }
  const Dims& byte_strides() const { return byte_strides_; }
  // Keeps the memory valid.
  std::shared_ptr<void> memory() const { return block_; }

  void fill(const Value& value);
  // `order` is minor to major; if empty, row-major.
  Bytes read(const Dims& order) const;
  Bytes raw() const;

 private:
  template <typename Visit>
  void for_each_element(const Visit& visit, const Dims& order = {}) const;

  Shape shape_;
  SpaceId space_;
  std::size_t width_;
  Dims byte_strides_;
  std::shared_ptr<std::byte[]> block_;
  std::byte* lowest_ = nullptr;
  std::byte* first_ = nullptr;
};

}  // namespace memspace::pjrt
