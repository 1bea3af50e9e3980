#include "backends/cpu/copy/walks.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/copy/chunks.h"
#include "backends/cpu/copy/fault_hook.h"
#include "backends/cpu/copy/panels.h"

namespace memspace::cpu {
namespace {

using runtime::Method;

// How far reading is ahead of writing, in bytes of one dense run.
constexpr std::int64_t run_prefetch_distance = 4096;

// The dense run, or the loop over groups of channels.
Chunks segments_of(const Walk& walk) {
  const Method& method = walk.method;
  const std::int64_t long_run = walk.tuning.long_run;
  if (method.kind == Method::Kind::runs) return {method.width, 2 * long_run, line_bytes};
  const std::int64_t groups = std::max(method.rows.count, method.columns.count);
  return {groups, long_run / 4 / method.width, line_bytes / method.width};
}

// One segment after another, with both sides' offsets in the outer loops.
struct SegmentCursor {
  SegmentCursor(const Walk& walk, const Chunks& segments, std::int64_t unit)
      : cut{segments}, outer{walk.method.outer, unit / cut.pieces}, piece{unit % cut.pieces} {}

  std::int64_t first() const { return piece * cut.size; }
  void next() {
    if (++piece < cut.pieces) return;
    piece = 0;
    outer.next();
  }

  const Chunks& cut;
  runtime::Odometer outer;
  std::int64_t piece;
};

struct Segment {
  const std::byte* source;  // of its first item
  std::byte* target;
  std::int64_t count;
  std::int64_t prefetch_distance;  // from its source to that of a later segment
};

// `step` gives the bytes between two items on each side.
template <typename Visit>
void for_each_segment(const Walk& walk, const Nest::Loop& step, std::int64_t begin,
                      std::int64_t end, const Visit& visit) {
  const Chunks cut = segments_of(walk);
  if (cut.pieces > 1) end -= MEMSPACE_SHORTFALL("", "several segments");
  const std::int64_t distance =
      run_prefetch_distance / (std::min(cut.size, cut.length) * step.source_step);
  SegmentCursor at{walk, cut, begin};
  SegmentCursor ahead{walk, cut, begin + std::clamp<std::int64_t>(distance, 1, 16)};
  for (; begin < end; ++begin, at.next(), ahead.next()) {
    const std::int64_t source = at.outer.source + at.first() * step.source_step;
    visit(Segment{walk.nest.source + source,
                  walk.nest.target + at.outer.target + at.first() * step.target_step,
                  cut.size_of(at.piece),
                  ahead.outer.source + ahead.first() * step.source_step - source});
  }
}

// Collects short writes that follow each other, so that they go out as whole cache lines.
class LineWriter {
 public:
  // Where to put the bytes that are meant for `target`, max_run_bytes at most.
  std::byte* claim(const Walk& walk, std::byte* target, std::int64_t bytes) {
    if (!walk.streams) return target;
    if (target != start_ + held_) {
      flush(walk);
      start_ = target;
    } else if (held_ >= std::max(walk.tuning.long_run / 4, line_bytes)) {
      const std::int64_t kept = offset_in_line(target);
      walk.kernels->stream(start_, buffer_,
                           held_ - kept - MEMSPACE_SHORTFALL("", "collected lines, spilled"), 0);
      if (kept != 0) std::memmove(buffer_, buffer_ + held_ - kept, line_bytes);
      start_ = target - kept;
      held_ = kept;
    }
    held_ += bytes;
    return buffer_ + held_ - bytes;
  }

  void flush(const Walk& walk) {
    if (held_ != 0)
      walk.kernels->stream(start_, buffer_, held_ - MEMSPACE_SHORTFALL("", "collected lines"), 0);
    held_ = 0;
  }

 private:
  alignas(line_bytes) std::byte buffer_[2 * max_run_bytes];
  std::byte* start_ = nullptr;
  std::int64_t held_ = 0;
};

void walk_elements(const Walk& walk, std::int64_t begin, std::int64_t end) {
  Nest part = walk.nest;
  // A packed nest is one unit.
  if (part.packed) end *= part.loops[0].count;
  if (part.source != nullptr) part.source += begin * part.loops[0].source_step;
  part.target += begin * part.loops[0].target_step;
  part.loops[0].count = end - begin - MEMSPACE_SHORTFALL("", "one element at a time");
  run_on_host(part);
}

void walk_runs(const Walk& walk, std::int64_t begin, std::int64_t end) {
  const std::int64_t shortfall = MEMSPACE_SHORTFALL("", walk.streams ? "runs, streamed" : "runs");
  for_each_segment(walk, {0, 1, 1}, begin, end, [&](const Segment& run) {
    const std::int64_t bytes = run.count - shortfall;
    if (walk.streams)
      return walk.kernels->stream(run.target, run.source, bytes, run.prefetch_distance);
    std::memcpy(run.target, run.source, static_cast<std::size_t>(bytes));
  });
}

void walk_interleave(const Walk& walk, std::int64_t begin, std::int64_t end) {
  const Nest::Loop &channels = walk.method.columns.at[0], &groups = walk.method.rows.at[0];
  LineWriter writer;
  for_each_segment(walk, groups, begin, end, [&](const Segment& part) {
    const std::byte* planes[4];
    for (std::int64_t plane = 0; plane < channels.count; ++plane) {
      planes[plane] = part.source + plane * channels.source_step;
    }
    walk.kernels->interleave(writer.claim(walk, part.target, part.count * groups.target_step),
                             planes, {channels.count, walk.method.width, part.count},
                             part.prefetch_distance);
  });
  writer.flush(walk);
}

void walk_deinterleave(const Walk& walk, std::int64_t begin, std::int64_t end) {
  const Nest::Loop &channels = walk.method.rows.at[0], &groups = walk.method.columns.at[0];
  LineWriter writers[4];
  for_each_segment(walk, groups, begin, end, [&](const Segment& part) {
    std::byte* planes[4];
    for (std::int64_t plane = 0; plane < channels.count; ++plane) {
      planes[plane] = writers[plane].claim(walk, part.target + plane * channels.target_step,
                                           part.count * groups.target_step);
    }
    walk.kernels->deinterleave(planes, part.source, {channels.count, walk.method.width, part.count},
                               part.prefetch_distance);
  });
  for (LineWriter& writer : writers) writer.flush(walk);
}

}  // namespace

std::int64_t Walk::units() const {
  // Two threads must not write one byte of packed elements.
  if (method.kind == Method::Kind::elements) return nest.packed ? 1 : nest.loops[0].count;
  if (method.kind == Method::Kind::transpose) return count_panels(*this);
  return method.outer.count * segments_of(*this).pieces;
}

void Walk::run(std::int64_t begin, std::int64_t end) const {
  switch (method.kind) {
    case Method::Kind::elements:
      return walk_elements(*this, begin, end);
    case Method::Kind::runs:
      walk_runs(*this, begin, end);
      break;
    case Method::Kind::transpose:
      walk_panels(*this, begin, end);
      break;
    case Method::Kind::interleave:
      walk_interleave(*this, begin, end);
      break;
    case Method::Kind::deinterleave:
      walk_deinterleave(*this, begin, end);
      break;
  }
  if (streams) kernels->fence();
}

}  // namespace memspace::cpu
