// Sets of whole numbers that nested strides make, and whether two of them meet.
#pragma once

#include <boost/container/small_vector.hpp>

#include <cstdint>
#include <vector>

namespace memspace::reference {

// The numbers first + the sum of stride * i over the steps, with each i from 0 to `most`.
struct Lattice {
  struct Step {
    std::uint64_t stride = 0;
    std::uint64_t most = 0;
  };
  using Steps = boost::container::small_vector<Step, 4>;

  // The stride may be zero or negative. The count is at least 1.
  void repeat(std::int64_t stride, std::int64_t count);
  // Orders the steps from the finest, and joins those that leave no gap between them.
  void simplify();
  std::int64_t last() const;

  std::int64_t first = 0;
  Steps steps;
};

// Whether some lattice of `a` and some lattice of `b` have a number in common. The problem is
// NP-hard, so after millions of tries the answer is yes.
bool meet(std::vector<Lattice> a, std::vector<Lattice> b);

}  // namespace memspace::reference
