#include "backends/runtime/selection.h"

#include <algorithm>
#include <cstring>

#include "backends/runtime/geometry.h"
#include "backends/runtime/refusal.h"

namespace memspace::runtime {

// Of a row of `extent` elements, counted from its start.
static std::int64_t index_from(const std::byte* element, Type type, std::int64_t extent) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, element, byte_width(type));
  const std::uint64_t sign = std::uint64_t{1} << (value_bits(type) - 1);
  if (is_signed_integer(type) && bits >= sign) bits = (bits ^ sign) - sign + extent;
  require(std::cmp_less(bits, extent), "a position is out of range");
  return static_cast<std::int64_t>(bits);
}

Selection::Selection(Job& job, const Array& array, const Array& at, std::size_t axis)
    : job_{job}, array_{array}, axis_{axis}, last_axis_{axis + at.shape.rank() - 1} {
  const Type type = at.shape.type;
  const Dims& dims = array.shape.dims;
  const bool masks = type == Type::pred;
  require(masks ? at.shape.rank() > 0
                : at.shape.rank() == 1 && is_integer(type) && value_bits(type) >= 8,
          "positions are a mask, or one row of integers of 8 bits or more");
  require(last_axis_ < dims.size(), "the array has no such axis");
  require(!masks || std::equal(at.shape.dims.begin(), at.shape.dims.end(), &dims[axis]),
          "the mask's extents are not the array's");
  dims_ = dims;
  dims_.erase(dims_.begin() + static_cast<int>(axis), dims_.begin() + static_cast<int>(last_axis_));
  dims_[axis] = 0;

  // What has to follow the users of `at` follows this op.
  job.touch(at, false);
  job.finish_reading(at);
  const Bytes elements = job.read_elements(at, {});
  Dims start(dims.size(), 0);
  for (std::size_t offset = 0; offset < elements.size(); offset += byte_width(type)) {
    if (!masks) start[axis] = index_from(&elements[offset], type, dims[axis]);
    if (!masks || elements[offset] != std::byte{0}) add(start);
    for (std::size_t i = last_axis_ + 1; masks && i-- > axis && ++start[i] == dims[i];)
      start[i] = 0;
  }
}

void Selection::add(const Dims& start) {
  ++dims_[axis_];
  if (!runs_.empty()) {
    Dims next = runs_.back().start;
    next[last_axis_] += runs_.back().length;
    if (next == start) return void(++runs_.back().length);
  }
  runs_.push_back({start, 1});
}

void Selection::for_each_run(const Visit& visit) const {
  Dims size = array_.shape.dims, dense_start(size.size(), 0);
  std::fill(&size[axis_], &size[last_axis_], 1);
  for (const Run& run : runs_) {
    size[last_axis_] = run.length;
    visit({array_, run.start}, dense_start, size);
    dense_start[last_axis_] += run.length;
  }
}

Array Selection::with_unit_axes(Array dense) const {
  Dims& dims = dense.shape.dims;
  dims.insert(dims.begin() + static_cast<int>(axis_), last_axis_ - axis_, 1);
  return dense;
}

Array Selection::gather() const {
  Array gathered = job_.temporary({array_.shape.type, dims_}, array_.home());
  const Array dense = with_unit_axes(gathered);
  for_each_run([&](const Part& picked, const Dims& start, const Dims& size) {
    job_.copy(picked, {dense, start}, size);
  });
  return gathered;
}

void Selection::scatter(const Part& source) const {
  const Array arrived = job_.temporary({array_.shape.type, dims_}, array_.home());
  job_.copy(source, {arrived}, dims_);
  const Array dense = with_unit_axes(arrived);
  for_each_run([&](const Part& picked, const Dims& start, const Dims& size) {
    job_.copy({dense, start}, picked, size);
  });
}

void Selection::fill(const Value& value) const {
  for_each_run(
      [&](const Part& picked, const Dims&, const Dims& size) { job_.fill(value, picked, size); });
}

}  // namespace memspace::runtime
