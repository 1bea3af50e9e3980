// What the runtime's ops work on. Each op is a function `run(State&, const op::Name&, Outcome&)` in
// ops/, which checks, then plans, then commits.
#pragma once

#include <memspace/driver.h>

#include <algorithm>
#include <memory>
#include <string>
#include <unordered_map>
#include <variant>

#include "backends/runtime/descriptors.h"
#include "backends/runtime/geometry.h"
#include "backends/runtime/job.h"
#include "backends/runtime/refusal.h"

namespace memspace::runtime {

inline constexpr const char* layouts_differ =
    "the layouts differ, and relayout=no forbids a change";

// What a schedule chooses where the rules leave a choice.
struct Choices {
  enum class Order : std::uint8_t { row_major, as_source, column_major, rotated };
  Order order = Order::row_major;  // of a result whose layout is left open
  bool shares = true;              // under may-alias
  bool takes_over = true;          // a donated block
  std::uint64_t chunk_bytes = Job::default_chunk_bytes;

  static Choices of(std::uint64_t schedule);
};

// The source's storage under another name.
Array sharing(const Array& source, Shape shape, SpaceId space);

void check_conversion(Type from, Type to);

// An array in pieces. One that is not sharded has one piece, and no sharding.
struct Sharded {
  struct Piece {
    DeviceId device{};
    Dims start;
    Array array;
  };

  Type type{};
  Dims dims;
  std::vector<Piece> pieces;
  std::size_t replicas = 1;  // so many neighbouring pieces hold one tile
  bool has_sharding = false;
};

struct State {
  // In this order, so that whatever holds memory goes before the heap and the driver.
  Topology topology;
  std::shared_ptr<Driver> driver;  // copies of the capabilities ask it what can be shared
  Capabilities capabilities;
  Heap heap{topology, *driver};
  Queues queues{*driver};
  Job job{topology, *driver, heap, queues};
  std::unordered_map<Name, std::variant<Array, Descriptor, Queue*, Event, Sharded>> names;
  Choices choices;
  Name result{};                       // of the op in hand
  const Sharding* sharding = nullptr;  // likewise
  Queue* group = nullptr;              // that holds the work of the open compiled group

  // Null if the name is of another kind.
  template <typename T>
  T* find_as(Name name) {
    const auto found = names.find(name);
    require(found != names.end(), "the name has been freed or consumed");
    return std::get_if<T>(&found->second);
  }
  template <typename T>
  T& find(Name name, const char* what) {
    T* bound = find_as<T>(name);
    if (bound == nullptr) throw Refusal{std::string{"the name is not that of "} + what};
    return *bound;
  }
  Array& array(Name name) { return find<Array>(name, "an array"); }
  // Whether the op in hand, which has these operands, makes or takes a sharded array.
  bool is_sharded(std::initializer_list<Name> operands) {
    return sharding != nullptr || std::ranges::any_of(operands, [&](Name name) {
             return find_as<Sharded>(name) != nullptr;
           });
  }
  Array& writable_array(Name name);
  Queue& own_queue() const;
  SpaceId space_at(const Place& place) const;
  void describe(const Array& array, Outcome& outcome) const;
  // Commits the job and binds the op's result.
  void deliver(Array&& made, Outcome& outcome);

  // Checks a shape, and its S(n), which the runtime then has no more use for.
  Shape placed(Shape shape, SpaceId space) const;
  Shape asked_shape(Type type, const Dims& dims, const Layout& layout, SpaceId space) const;
  Shape chosen_shape(Type type, const Dims& dims, const Shape& source) const;
  // Whether a donated array can become the result: it is all of an ordinary buffer that nothing
  // else holds, and already lies as `shape` does.
  bool can_take_over(const Array& source, const Shape& shape, SpaceId space) const;
  bool reads_host_now(const Array& source, HostUntil until) const;
};

}  // namespace memspace::runtime
