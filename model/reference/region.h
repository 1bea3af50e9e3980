// The elements of an array that an op touches, and which bits of its storage they are.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "model/offsets.h"
#include "model/reference/ledger.h"

namespace memspace::reference {

// A place in a storage. Packed elements start inside a byte.
struct Position {
  std::int64_t byte = 0;
  int bit = 0;
};

Position position_of(const Entry& array, const Dims& index);

// The first byte of the array's span, counted from the start of its storage.
std::int64_t first_byte(const Entry& array);

// Some axes of an array, from `axis` on, become one, with the elements at these indices in them.
struct Picks {
  std::size_t axis = 0;
  std::vector<Dims> indices;
};

struct Region {
  const Entry* array = nullptr;
  std::optional<Window> window;          // already clamped; if absent, the whole array
  std::shared_ptr<const Picks> picks{};  // with them, the window has the selection's extents

  bool operator==(const Region&) const = default;
  explicit operator bool() const { return array != nullptr; }
  const Dims& dims() const { return window ? window->size : array->shape.dims; }
  std::int64_t count() const { return element_count(dims()); }

  // Calls `visit` with the position of each element, in row-major order.
  template <typename Visit>
  void for_each(Visit visit) const {
    if (count() == 0) return;
    const Dims& size = dims();
    Dims index(size.size(), 0);
    Dims moved = index;
    do {
      for (std::size_t axis = 0; axis < index.size(); ++axis) {
        moved[axis] = index[axis] + (window ? window->start[axis] : 0);
      }
      visit(position_of(*array, picks ? picked(index) : moved));
    } while (next_index(index, size));
  }

 private:
  Dims picked(Dims index) const;
};

// Decided by arithmetic, at any size. Where footprint.h or lattice.h gives up, the answer is yes.
bool share_a_byte(const Region& a, const Region& b);

enum class SelfOverlap : std::uint8_t {
  none,         // each axis steps over all that the finer ones cover
  interleaved,  // not so, yet no two elements are known to meet
  certain,
};
SelfOverlap self_overlap(const Region& region);

}  // namespace memspace::reference
