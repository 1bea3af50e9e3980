// copy and fill, which write into an array that exists.
#include "backends/runtime/selection.h"
#include "backends/runtime/state.h"

namespace memspace::runtime {

constexpr const char* target_overlaps = "the target's elements may overlap each other";

static Part window_of(const Array& array, const std::optional<Window>& window) {
  if (!window) return {array};
  return {array, clamped_start(array.shape.dims, window->start, window->size)};
}

static void copy_selection(State& s, const op::Copy& op, const Array& source, const Array& target) {
  const Selection selection{s.job, op.gather ? source : target, s.array(*op.at), op.axis};
  const Dims& size = selection.dims();
  require(size == (op.gather ? target : source).shape.dims, "the extents differ");
  require(!may_overlap_itself(target.shape, target.shape.dims), target_overlaps);
  const bool at_once = s.reads_host_now(source, op.host_until);
  if (!op.gather) return selection.scatter({at_once ? s.job.snapshot({source}, size) : source});
  const Array gathered = selection.gather();
  if (at_once) s.job.finish_reading(source);
  s.job.copy({gathered}, {target}, size);
}

static void copy_box(State& s, const op::Copy& op, const Array& source, const Array& target) {
  require(op.from.has_value() == op.to.has_value(), "a copy has two windows or none");
  const Dims& size = op.from ? op.from->size : source.shape.dims;
  require(size == (op.to ? op.to->size : target.shape.dims), "the extents differ");
  const Part from = window_of(source, op.from), to = window_of(target, op.to);
  require(!may_overlap_itself(target.shape, size), target_overlaps);
  require(op.relayout || (op.from ? same_order_and_size(source.shape, target.shape)
                                  : equivalent(source.shape, target.shape)),
          layouts_differ);
  if (s.reads_host_now(source, op.host_until)) {
    s.job.copy({s.job.snapshot(from, size)}, to, size);
  } else {
    s.job.copy(from, to, size);
  }
}

void run(State& s, const op::Copy& op, Outcome&) {
  const Array &source = s.array(op.source), &target = s.writable_array(op.target);
  require(op.convert || source.shape.type == target.shape.type, "the types differ");
  check_conversion(source.shape.type, target.shape.type);
  s.job.touch(source, false);
  s.job.touch(target, true);
  (op.at ? copy_selection : copy_box)(s, op, source, target);
  // Feature::destination_order.
  if (s.job.queue() != nullptr && source.space != target.space &&
      !is_host(s.topology.space(source.space).kind) &&
      !is_host(s.topology.space(target.space).kind)) {
    s.queues.follow(*s.job.queue(), target.block(), false);
  }
  s.job.commit();
}

void run(State& s, const op::Fill& op, Outcome&) {
  const Array& target = s.writable_array(op.target);
  require(op.type == target.shape.type, "the types differ");
  const Part part = window_of(target, op.window);
  const Dims& size = op.window ? op.window->size : target.shape.dims;
  require(!may_overlap_itself(target.shape, size), target_overlaps);
  s.job.touch(target, true);
  if (op.at) {
    Selection{s.job, target, s.array(*op.at), op.axis}.fill(op.value);
  } else {
    s.job.fill(op.value, part, size);
  }
  s.job.commit();
}

}  // namespace memspace::runtime
