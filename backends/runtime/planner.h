// Lowers a copy, fill or compute between any two layouts to loop nests, for every driver.
#pragma once

#include <memspace/nest.h>
#include <memspace/op.h>

#include <cstddef>
#include <vector>

namespace memspace::runtime {

// The parts of an array's values that have the other sign than its bytes.
struct Signs {
  bool real = false, imaginary = false;
  bool operator==(const Signs&) const = default;
};

// A box in an array, whose size is given beside it.
struct Box {
  const Shape* shape = nullptr;
  std::byte* origin = nullptr;  // of the array's element zero
  Dims start;                   // empty means all zeros
  Signs signs{};                // only a conversion heeds them
};

// Each appends nests that write every element of the target's box once. Those elements must be
// distinct, and apart from the source's.
void plan_copy(const Box& source, const Box& target, const Dims& size, std::vector<Nest>& nests);
void plan_fill(const Value& value, const Box& target, const Dims& size, std::vector<Nest>& nests);
void plan_compute(const Box& source, const Box& target, const Dims& size, std::vector<Nest>& nests);
void plan_convert(const Box& source, const Box& target, const Dims& size, std::vector<Nest>& nests);

// Whether the nest is a copy of consecutive bytes, which one transfer can do.
bool is_dense_copy(const Nest& nest);

}  // namespace memspace::runtime
