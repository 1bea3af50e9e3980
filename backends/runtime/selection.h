// The elements of an array that a list of indices, or a mask, picks.
#pragma once

#include <functional>
#include <vector>

#include "backends/runtime/job.h"

namespace memspace::runtime {

class Selection {
 public:
  // Reads `at` now, before any work is planned, since a wrong index has to be refused. A queued
  // op waits for the writes to it.
  Selection(Job& job, const Array& array, const Array& at, std::size_t axis);

  const Dims& dims() const { return dims_; }

  // Plans a copy of the elements into a temporary beside the array.
  Array gather() const;
  void scatter(const Part& source) const;
  void fill(const Value& value) const;

 private:
  // Neighbours along the last of the axes that `at` covers.
  struct Run {
    Dims start;
    std::int64_t length = 0;
  };
  using Visit = std::function<void(const Part& picked, const Dims& dense_start, const Dims& size)>;

  void add(const Dims& start);
  void for_each_run(const Visit& visit) const;
  // A dense array of the selection, with the rank of the one that it is from.
  Array with_unit_axes(Array dense) const;

  Job& job_;
  const Array& array_;
  std::size_t axis_, last_axis_;
  std::vector<Run> runs_;
  Dims dims_;
};

}  // namespace memspace::runtime
