// The bits in each storage, and which of them are defined. Only what was written takes room.
#pragma once

#include <memspace/op.h>

#include <array>
#include <boost/container/flat_map.hpp>
#include <cstdint>
#include <optional>
#include <vector>

#include "model/reference/plan.h"
#include "model/reference/region.h"

namespace memspace::reference {

// Absent if any of its bits is undefined.
using Element = std::optional<Value>;
using Elements = std::vector<Element>;

// The bits of an element that count: a narrow value leaves the rest of its byte open, but for
// pred, which is 0 or 1 unless it comes from a true byte of the caller's.
int significant_bits(const Shape& shape);

// The element of `bits` bits at a position in plain bytes.
Value value_at(const std::byte* bytes, Position position, int bits);

// A NaN's payload is held only through put, copy and read.
Elements without_nans(Elements elements, Type type);

class Contents {
 public:
  void clear();

  // The region's elements in row-major order.
  Elements load(const Region& region) const;
  void store(const Region& region, const Elements& elements);

  // Gives an op its effect on values. `result` is what Machine::commit bound.
  void execute(const Op& op, const Plan& plan, const Entry* result);

 private:
  Elements load_from_shards(const Region& region) const;
  void store_in_shards(const Region& region, const Elements& elements);
  void store_bits(const Region& region, const Elements& elements);

  static constexpr std::int64_t page_size = 128;
  struct Page {
    std::array<std::byte, page_size> bits{};
    std::array<std::byte, page_size> defined{};
  };
  using PageKey = std::pair<StorageId, std::int64_t>;

  boost::container::flat_map<PageKey, std::size_t> index_;
  std::vector<Page> pages_;
};

}  // namespace memspace::reference
