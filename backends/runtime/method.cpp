#include "backends/runtime/method.h"

#include <bit>

namespace memspace::runtime {
namespace {

// The loops of a nest that no part of the method has taken yet.
class UntakenLoops {
 public:
  explicit UntakenLoops(const Nest& nest) : nest_{nest} {}

  // Moves to `loops` the one that continues their dense run on that side, if one does.
  bool extend(Loops& loops, std::int64_t Nest::Loop::*step, std::int64_t width) {
    for (int level = 0; level < nest_.rank; ++level) {
      if (taken_[level] || nest_.loops[level].*step != loops.count * width) continue;
      taken_[level] = true;
      loops.add(nest_.loops[level]);
      return true;
    }
    return false;
  }

  void take_innermost() { taken_[nest_.rank - 1] = true; }

  void take_rest(Loops& loops) const {
    for (int level = nest_.rank; level-- > 0;) {
      if (!taken_[level]) loops.add(nest_.loops[level]);
    }
  }

 private:
  const Nest& nest_;
  bool taken_[Nest::max_rank]{};
};

Method::Kind kind_of_transpose(const Method& method) {
  const Nest::Loop &row = method.rows.at[0], &column = method.columns.at[0];
  const std::int64_t width = method.width;
  if (width > 8 || !std::has_single_bit(static_cast<std::uint64_t>(width))) {
    return Method::Kind::transpose;
  }
  const auto few_of_many = [](const Nest::Loop& few, const Nest::Loop& many) {
    return few.count <= 4 && many.count >= 2 * few.count;
  };
  if (few_of_many(column, row) && row.target_step == column.count * width) {
    return Method::Kind::interleave;
  }
  if (few_of_many(row, column) && column.source_step == row.count * width) {
    return Method::Kind::deinterleave;
  }
  return Method::Kind::transpose;
}

}  // namespace

Method choose_method(const Nest& nest, std::int64_t long_run) {
  Method method;
  if (nest.action != Nest::Action::copy || nest.packed || nest.rank == 0) return method;
  UntakenLoops untaken{nest};
  std::int64_t& width = method.width = nest.target_bits / 8;
  const Nest::Loop& innermost = nest.loops[nest.rank - 1];
  const bool dense = innermost.source_step == width && innermost.target_step == width;
  if (dense) {
    width *= innermost.count;
    untaken.take_innermost();
  }
  const auto more_rows = [&] {
    return untaken.extend(method.rows, &Nest::Loop::source_step, width);
  };
  const auto more_columns = [&] {
    return untaken.extend(method.columns, &Nest::Loop::target_step, width);
  };
  // Short runs are worth collecting only where they follow each other in the target.
  if (dense && (width >= long_run || !more_columns())) {
    method.kind = Method::Kind::runs;
  } else if (dense) {
    method.kind = more_rows() ? kind_of_transpose(method) : Method::Kind::transpose;
  } else if (more_columns() && more_rows()) {
    method.kind = kind_of_transpose(method);
  } else {
    return {};
  }
  // The shorter side grows first, since the two may want the same loop.
  for (bool grows = method.kind == Method::Kind::transpose; grows;) {
    const bool few_rows = method.rows.count * width < 2 * long_run;
    const bool few_columns = method.columns.count * width < 2 * long_run;
    grows = (few_rows && method.rows.count < method.columns.count && more_rows()) ||
            (few_columns && more_columns()) || (few_rows && more_rows());
  }
  untaken.take_rest(method.outer);
  return method;
}

}  // namespace memspace::runtime
