// What is special about a shape, in the terms in which backends declare what they can do.
#pragma once

#include <memspace/capabilities.h>
#include <memspace/shape.h>

#include <cstdint>

namespace memspace::reference {

// Storage above this size is Feature::huge.
inline constexpr std::int64_t huge_bytes = std::int64_t{16} << 20;

inline bool has(const Features& features, Feature feature) { return features[index_of(feature)]; }
inline void add(Features& features, Feature feature, bool when = true) {
  if (when) features[index_of(feature)] = true;
}

// The traits that whatever shares an array has too.
Features inherited_from(const Features& traits);
inline bool is_lazy(const Features& traits) {
  return has(traits, Feature::lazy_conj) || has(traits, Feature::lazy_neg);
}
// Of a host array whose bytes lie as no buffer's can.
inline bool is_encoded(const Features& traits) {
  return has(traits, Feature::big_endian) || has(traits, Feature::byte_strides);
}

// Which of permuted, strided, negative_strides, zero_strides, odd_strides, tiles, packed, empty
// and scalar the shape is.
Features traits_of(const Shape& shape);

// The shape's value of what the limit bounds. Its size must fit.
std::uint64_t measure(const Shape& shape, Limit limit);

// Whether its elements have their natural size, or are packed at a width of 1, 2 or 4 bits.
bool has_usable_element_size(const Shape& shape);

// The axes from minor to major; under strides, from the smallest step to the largest.
Dims dimension_order(const Shape& shape);

enum class Agreement : std::uint8_t {
  yes,
  no,
  moot,  // they differ only where an axis of length 1, or a repeated stride, leaves the order open
};
// Whether two shapes of one rank have the same dimension order and element size.
Agreement same_order_and_size(const Shape& a, const Shape& b);

}  // namespace memspace::reference
