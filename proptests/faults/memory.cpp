#include "proptests/faults/memory.h"

#include <algorithm>

#include "model/offsets.h"
#include "model/reference/traits.h"

namespace memspace::faults {

std::vector<std::uint64_t> Part::addresses() const {
  std::vector<std::uint64_t> all;
  if (element_count(shape.dims) == 0) return all;
  Dims index(shape.rank(), 0);
  do {
    all.push_back(address + element_offset(shape, index) * byte_width(shape.type));
  } while (next_index(index, shape.dims));
  return all;
}

std::optional<Part> part_of(const Object& array, const std::optional<Window>& window) {
  const Shape& shape = array.shape;
  if (!is_plain(shape) || array.empty()) return std::nullopt;
  if (!window) return Part{shape, array.address};
  if (window->start.size() != shape.rank() || window->size.size() != shape.rank()) return {};
  Dims start;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    const std::int64_t slack = shape.dims[axis] - window->size[axis];
    if (slack < 0 || window->size[axis] == 0) return std::nullopt;
    start.push_back(std::clamp<std::int64_t>(window->start[axis], 0, slack));
  }
  return Part{{shape.type, window->size, {.strides = strides_of(shape)}},
              array.address + element_offset(shape, start) * byte_width(shape.type)};
}

bool is_dense(const Shape& shape) {
  return is_plain(shape) && !reference::has(reference::traits_of(shape), Feature::strided);
}

bool is_row_major(const Shape& shape) { return equivalent(shape, {shape.type, shape.dims}); }

Memory::Memory(InnerBackend& inner, const Block& block) : inner_{inner} {
  for (const Object* array : std::vector{block.holders}) {
    const Shape& shape = array->shape;
    if (array->role == Role::descriptor || array->newer || !part_of(*array) ||
        std::max(byte_size(shape), element_count(shape.dims)) > reference::huge_bytes) {
      continue;
    }
    const std::uint64_t first = array->address + lowest_offset(shape) * byte_width(shape.type);
    spans_.push_back({array, first, inner.raw(*array)});
  }
}

Bytes Memory::load(const Part& part) const {
  Bytes values;
  for (const std::uint64_t element : part.addresses()) {
    for (std::uint64_t at = element; at < element + byte_width(part.shape.type); ++at) {
      const auto span = std::ranges::find_if(
          spans_, [&](const Span& some) { return at - some.first < some.bytes.size(); });
      values.push_back(span == spans_.end() ? std::byte{0xa7} : span->bytes[at - span->first]);
    }
  }
  return values;
}

void Memory::store(const Part& part, const Bytes& values) {
  auto value = values.begin();
  for (const std::uint64_t element : part.addresses()) {
    for (int i = 0; i < byte_width(part.shape.type) && value != values.end(); ++i, ++value) {
      for (Span& span : spans_) {
        const std::uint64_t offset = element + i - span.first;
        if (offset < span.bytes.size()) span.bytes[offset] = *value;
      }
    }
  }
}

void Memory::write_back() {
  for (const Span& span : spans_) inner_.overwrite(*span.array, load(*part_of(*span.array)));
}

}  // namespace memspace::faults
