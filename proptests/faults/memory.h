// A block's bytes by address, for faults that read or write in the wrong place.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "proptests/faults/inner_backend.h"

namespace memspace::faults {

// Elements in memory: a plain shape, from the address of the one whose indices are all zero.
struct Part {
  Shape shape;
  std::uint64_t address = 0;

  std::vector<std::uint64_t> addresses() const;  // in row-major order
};

// Absent if the array is tiled or packed, or the window does not fit it.
std::optional<Part> part_of(const Object& array, const std::optional<Window>& window = {});

// Plain, with no gaps, no repeats and no reversed axis.
bool is_dense(const Shape& shape);
bool is_row_major(const Shape& shape);

// A copy of what a block's live arrays span, huge ones aside. Every other byte is garbage.
class Memory {
 public:
  Memory(InnerBackend& inner, const Block& block);

  Bytes load(const Part& part) const;
  void store(const Part& part, const Bytes& values);
  // Makes the block what the copy has become.
  void write_back();

 private:
  struct Span {
    const Object* array;
    std::uint64_t first;
    Bytes bytes;
  };
  InnerBackend& inner_;
  std::vector<Span> spans_;
};

}  // namespace memspace::faults
