// The work of one op. It is planned whole, with everything that can fail, and only then handed to
// the driver, so that a refusal changes nothing.
#pragma once

#include <memspace/driver.h>

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "backends/runtime/heap.h"
#include "backends/runtime/planner.h"
#include "backends/runtime/queues.h"

namespace memspace::runtime {

// A box in an array, whose size is given beside it. An empty start is all zeros.
struct Part {
  const Array& array;
  Dims start;

  Box box() const { return {&array.shape, array.origin, start, array.signs}; }
  SpaceId home() const { return array.home(); }
};

// An array's bytes as an array of their own, with two more axes: the parts of an element, and the
// bytes of a part from the least significant.
Array bytes_of(const Array& array);

// One object serves op after op, and keeps its vectors' room.
class Job {
 public:
  Job(const Topology& topology, Driver& driver, Heap& heap, Queues& queues)
      : topology_{topology}, driver_{driver}, heap_{heap}, queues_{queues} {}

  // The most that one chunk of a staged copy holds. A copy has 8 chunks at most unless that would
  // make them larger than the default.
  static constexpr std::uint64_t default_chunk_bytes = 4 << 20;
  void set_chunk_bytes(std::uint64_t bytes) { chunk_bytes_ = bytes; }

  // `queue` is null for an op without a queue.
  void start(Queue* queue, std::uint32_t fail);
  Queue* queue() const { return queue_; }
  // Runs or queues what is planned.
  void commit();
  void discard();

  // Planning.
  Array new_buffer(Shape shape, SpaceId space);
  Array new_host_array(Shape shape, SpaceId space, std::uint32_t misalign);
  // A queued op holds the array until it is done, and others can be ordered after it.
  void touch(const Array& array, bool writes);
  // It converts between types, signs and encodings.
  void copy(const Part& source, const Part& target, const Dims& size);
  // The whole of an array into a new buffer, whose padding may be written too.
  void clone(const Array& source, const Array& target);
  void fill(const Value& value, const Part& target, const Dims& size);
  void compute(const Array& source, const Array& target, DeviceId device);
  void busy(step::Busy stall);
  // It lives for as long as the op does.
  Array temporary(Shape shape, SpaceId space);

  // These are done on return, and come before any planning of work.
  Array snapshot(const Part& source, const Dims& size);
  // Does what has been planned so far, which reads `source`.
  void finish_reading(const Array& source);
  void write_elements(const Array& target, const Bytes& elements);
  Bytes read_elements(const Array& source, const Dims& minor_to_major);
  Bytes read_span(const Array& source);

 private:
  void count_for_failure(const char* what);
  Hold allocate(const Allocation& request);
  const std::vector<SpaceId>& stops(SpaceId from, SpaceId to, std::uint64_t bytes);
  std::optional<DeviceId> worker(SpaceId from, SpaceId to);
  void add_runs(DeviceId device, SpaceId from, SpaceId to);
  void add_transfer(const Transfer& transfer);
  void add_staged(const Transfer& whole, const std::vector<SpaceId>& stops);
  void copy_encoded(const Part& source, const Part& target, const Dims& size);
  void convert(const Part& source, const Part& target, const Dims& size);
  bool nests_collide() const;
  std::byte* find_dense(const Part& part, const Shape& dense);
  void copy_as_dense(const Part& source, const Part& target, const Dims& size);
  void flush();

  const Topology& topology_;
  Driver& driver_;
  Heap& heap_;
  Queues& queues_;
  std::uint64_t chunk_bytes_ = default_chunk_bytes;
  std::unordered_map<std::uint64_t, std::vector<SpaceId>> routes_;

  Queue* queue_ = nullptr;
  std::uint32_t until_failure_ = 0;
  std::vector<Nest> nests_;  // scratch
  std::vector<Step> steps_;
  Accesses accesses_;
};

}  // namespace memspace::runtime
