// The backend that make_runtime gives: names, and what each op means, over any driver.
#pragma once

#include <memspace/driver.h>

#include <memory>
#include <optional>
#include <unordered_map>
#include <variant>

#include "backends/runtime/descriptors.h"
#include "backends/runtime/heap.h"
#include "backends/runtime/job.h"
#include "backends/runtime/queues.h"

namespace memspace::runtime {

// What a schedule chooses where the rules leave a choice.
struct Habits {
  enum class Order : std::uint8_t { row_major, as_source, column_major, rotated };
  Order order = Order::row_major;  // of a result whose layout is left open
  bool shares = true;              // under may-alias
  bool takes_over = true;          // a donated block
  std::uint64_t chunk_bytes = Job::default_chunk_bytes;

  static Habits of(std::uint64_t schedule);
};

class Runtime final : public Backend {
 public:
  Runtime(Topology topology, std::unique_ptr<Driver> driver);
  ~Runtime() override;

  const Topology& topology() const override { return topology_; }
  const Capabilities& capabilities() const override { return capabilities_; }
  Remarks remarks() const override { return driver_->remarks(); }
  Outcome apply(const Op& op) override;
  void reset(std::uint64_t schedule) override;

 private:
  using Binding = std::variant<Array, Descriptor, Lane*, Event>;

  // runtime.cpp: names, queues and observations.
  void attempt(const Op& op, Outcome& outcome);
  void forget_everything(std::uint64_t seed);
  void start_anew(std::uint64_t schedule);
  template <typename T>
  T& find(Name name, const char* what);
  Array& array(Name name);
  Descriptor& descriptor(Name name);
  Lane& own_lane() const;
  SpaceId space_at(const Place& place) const;
  void describe(const Array& array, Outcome& outcome) const;
  // Commits the job and binds the op's result.
  void deliver(Array&& result, Outcome& outcome);
  void run(const op::Free& op, Outcome& outcome);
  void run(const op::Queue& op, Outcome& outcome);
  void run(const op::Record& op, Outcome& outcome);
  void run(const op::Wait& op, Outcome& outcome);
  void run(const op::Sync& op, Outcome& outcome);
  void run(const op::Busy& op, Outcome& outcome);
  void run(const op::Read& op, Outcome& outcome);
  void run(const op::Raw& op, Outcome& outcome);
  void run(const op::Describe& op, Outcome& outcome);
  void run(const op::Usage& op, Outcome& outcome);

  // array_ops.cpp: the ops that make or write arrays.
  Shape placed(Shape shape, SpaceId space) const;
  Shape asked_shape(Type type, const Dims& dims, const Layout& layout, SpaceId space) const;
  Shape chosen_shape(Type type, const Dims& dims, const Shape& source) const;
  Shape window_shape(const Shape& source, const Dims& dims, const std::optional<Layout>& layout,
                     bool relayout, SpaceId space) const;
  bool can_take_over(const Array& source, const Shape& shape, SpaceId space) const;
  bool takes_early(const Array& source, HostUntil until) const;
  Array place(const Array& source, SpaceId space, Mode mode, const std::optional<Layout>& layout,
              HostUntil until);
  void run(const op::Host& op, Outcome& outcome);
  void run(const op::Alloc& op, Outcome& outcome);
  void run(const op::Put& op, Outcome& outcome);
  void run(const op::Wrap& op, Outcome& outcome);
  void run(const op::View& op, Outcome& outcome);
  void run(const op::Copy& op, Outcome& outcome);
  void run(const op::Fill& op, Outcome& outcome);
  void run(const op::Slice& op, Outcome& outcome);
  void run(const op::Update& op, Outcome& outcome);
  void run(const op::Compute& op, Outcome& outcome);
  void run(const op::Export& op, Outcome& outcome);
  void run(const op::Import& op, Outcome& outcome);

  // In this order, so that whatever holds memory goes before the heap and the driver.
  Topology topology_;
  std::shared_ptr<Driver> driver_;  // copies of the capabilities ask it what can be shared
  Capabilities capabilities_;
  Heap heap_;
  Queues queues_;
  Job job_;
  std::unordered_map<Name, Binding> names_;
  Habits habits_;
  bool fault_was_reported_ = false;  // that of the heap
  Name result_{};                    // of the op in hand
};

}  // namespace memspace::runtime
