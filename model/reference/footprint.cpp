#include "model/reference/footprint.h"

#include <algorithm>
#include <numeric>

#include "model/layout/tiling.h"

namespace memspace::reference {
namespace {

constexpr std::size_t most_boxes = 1 << 16;
constexpr std::size_t least_boxes_for_a_pick = 64;

// A window, followed through an array's tiles to the axes of its storage.
class TiledBoxes {
 public:
  TiledBoxes(const Shape& shape, const Window& window, std::size_t most) : boxes_(1), most_{most} {
    for (std::size_t place = 0; place < shape.rank(); ++place) {
      const std::size_t axis = layout::axis_at(shape, place);
      extents_.push_back(shape.dims[axis]);
      boxes_[0].push_back({window.start[axis], window.start[axis] + window.size[axis]});
    }
    for (const Dims& tile : shape.layout.tiles) {
      while (extents_.size() < tile.size()) {
        extents_.insert(extents_.begin(), 1);
        for (Box& box : boxes_) box.insert(box.begin(), {0, 1});
      }
      auto axis = static_cast<int>(extents_.size() - tile.size());
      for (const std::int64_t size : tile)
        size == Layout::merged ? merge(axis) : split(axis++, size);
    }
  }

  // In elements.
  void append_to(std::vector<Lattice>& lattices) const {
    for (const Box& box : boxes_) {
      Lattice& lattice = lattices.emplace_back();
      std::int64_t stride = 1;
      for (std::size_t axis = box.size(); axis-- > 0; stride *= extents_[axis]) {
        lattice.first += box[axis].begin * stride;
        lattice.repeat(stride, box[axis].end - box[axis].begin);
      }
    }
  }

 private:
  struct Range {
    std::int64_t begin = 0, end = 0;
  };
  using Box = boost::container::small_vector<Range, 6>;

  // The axis and the next become one.
  void merge(int axis) {
    const std::int64_t extent = extents_[axis + 1];
    std::vector<Box> merged;
    for (Box& box : boxes_) {
      const Range major = box[axis], minor = box[axis + 1];
      box.erase(box.begin() + axis + 1);
      const bool whole = minor.end - minor.begin == extent ||
                         merged.size() + static_cast<std::size_t>(major.end - major.begin) > most_;
      const std::int64_t rows = whole ? major.end - major.begin : 1;
      for (std::int64_t row = major.begin; row < major.end; row += rows)
        merged.emplace_back(box)[axis] = {row * extent + minor.begin,
                                          (row + rows - 1) * extent + minor.end};
    }
    boxes_ = std::move(merged);
    extents_[axis] *= extent;
    extents_.erase(extents_.begin() + axis + 1);
  }

  // The axis now counts tiles, and a new last one runs within a tile.
  void split(int axis, std::int64_t size) {
    std::vector<Box> parts;
    for (const Box& box : boxes_) {
      const auto add = [&](Range tiles, Range within) {
        parts.emplace_back(box)[axis] = tiles;
        parts.back().push_back(within);
      };
      const auto [begin, end] = box[axis];
      if (boxes_.size() > most_) {
        add({begin / size, (end - 1) / size + 1}, {0, size});
        continue;
      }
      for (std::int64_t at = begin; at < end;) {  // a part of a tile, whole tiles, a part
        const std::int64_t tiles = at % size == 0 ? (end - at) / size : 0;
        const std::int64_t length = tiles > 0 ? size : std::min(end - at, size - at % size);
        add({at / size, at / size + std::max<std::int64_t>(tiles, 1)},
            {at % size, at % size + length});
        at += length * std::max<std::int64_t>(tiles, 1);
      }
    }
    boxes_ = std::move(parts);
    extents_[axis] = (extents_[axis] - 1) / size + 1;
    extents_.push_back(size);
  }

  Dims extents_;
  std::vector<Box> boxes_;
  std::size_t most_;
};

void append_elements(const Shape& shape, const Window& window, std::size_t most,
                     std::vector<Lattice>& lattices) {
  if (!shape.layout.tiles.empty()) return TiledBoxes{shape, window, most}.append_to(lattices);
  Lattice& lattice = lattices.emplace_back();
  lattice.first = element_offset(shape, window.start);
  const Dims strides = strides_of(shape);
  for (std::size_t axis = 0; axis < shape.rank(); ++axis)
    lattice.repeat(strides[axis], window.size[axis]);
}

std::vector<Lattice> elements_of(const Region& region) {
  const Shape& shape = region.array->shape;
  std::vector<Lattice> lattices;
  Window window{Dims(shape.rank(), 0), shape.dims};
  if (!region.picks) {
    append_elements(shape, region.window ? *region.window : window, most_boxes, lattices);
    return lattices;
  }
  const auto& [axis, indices] = *region.picks;
  const std::size_t most = std::max(least_boxes_for_a_pick, most_boxes / indices.size());
  for (const Dims& index : indices) {
    for (std::size_t i = 0; i < index.size(); ++i) {
      window.start[axis + i] = index[i];
      window.size[axis + i] = 1;
    }
    append_elements(shape, window, most, lattices);
  }
  return lattices;
}

// A step that is no whole number of bytes becomes one lattice for each place within a byte.
void append_packed_bytes(Lattice elements, std::size_t done, std::uint64_t per_byte,
                         std::vector<Lattice>& bytes) {
  if (done == elements.steps.size()) {
    elements.first /= static_cast<std::int64_t>(per_byte);
    bytes.push_back(std::move(elements));
    return;
  }
  const auto [stride, most] = elements.steps[done];
  const std::uint64_t period = per_byte / std::gcd(stride, per_byte);
  for (std::uint64_t place = 0; place < period && place <= most; ++place) {
    Lattice part = elements;
    part.first += static_cast<std::int64_t>(place * stride);
    part.steps[done] = {stride / (per_byte / period), (most - place) / period};
    append_packed_bytes(std::move(part), done + 1, per_byte, bytes);
  }
}

}  // namespace

std::vector<Lattice> footprint_of(const Region& region) {
  if (region.count() == 0) return {};
  const int bits = element_bits(region.array->shape);
  std::vector<Lattice> bytes;
  for (Lattice& lattice : elements_of(region)) {
    if (bits < 8) {
      lattice.simplify();
      append_packed_bytes(lattice, 0, 8 / bits, bytes);
      continue;
    }
    lattice.first *= bits / 8;
    for (Lattice::Step& step : lattice.steps) step.stride *= bits / 8;
    lattice.repeat(1, bits / 8);
    bytes.push_back(std::move(lattice));
  }
  for (Lattice& lattice : bytes) {
    lattice.first += region.array->offset;
    lattice.simplify();
  }
  return bytes;
}

}  // namespace memspace::reference
