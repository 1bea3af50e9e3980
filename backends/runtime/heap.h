// Who holds which memory, what it is charged to, and when it is released.
#pragma once

#include <memspace/driver.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/runtime/planner.h"

namespace memspace::runtime {

class Heap;
struct Queue;

// One allocation of the driver's, or none if it has no bytes.
struct Block {
  Block(Heap& owner, const Allocation& asked) : heap{owner}, request{asked} {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  Heap& heap;
  Allocation request;
  std::byte* base = nullptr;

  // The ops of one queue that use the block, or that write it, and are not known to be done. A
  // queue runs in order, so its last such op stands for the others.
  struct Users {
    const Queue* queue = nullptr;
    bool writers = false;
    std::size_t count = 0;
    Event last{};
  };
  boost::container::small_vector<Users, 2> users;
};

// A right to a block, held by names and by pending ops. Its end is what a program sees as a
// release. A wrap has a lease of its own, so it keeps no charge or callback of its owner's alive.
struct Lease {
  explicit Lease(std::shared_ptr<Block> leased) : block{std::move(leased)} {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  std::shared_ptr<Block> block;
  bool charged = false;          // it counts as usage
  std::optional<Name> reports;   // the host array or wrap to report as released
  std::shared_ptr<void> lender;  // the DLPack tensor that the memory is borrowed from
};
using Hold = std::shared_ptr<Lease>;

struct Array {
  Shape shape;  // without S(n), and without strides if it is dense
  std::byte* origin = nullptr;
  SpaceId space{};  // not its block's, if it is shared across spaces
  Hold lease;
  bool host = false;
  bool readonly = false;
  Signs signs{};
  // Only a host array is encoded. With byte steps, its shape is dense and says nothing of memory.
  bool big_endian = false;
  Dims byte_steps{};

  bool is_lazy() const { return signs != Signs{}; }
  bool is_encoded() const { return big_endian || !byte_steps.empty(); }
  bool bytes_are_values() const { return !is_lazy() && !is_encoded(); }
  Block& block() const { return *lease->block; }
  SpaceId home() const { return block().request.space; }  // where it was allocated
};

class Heap {
 public:
  Heap(const Topology& topology, Driver& driver);

  // Whether a buffer of that size stays within the capacity of the space's memory.
  bool has_room(SpaceId space, std::uint64_t bytes) const;
  // Null if the driver has no room.
  Hold allocate(const Allocation& request);

  const std::vector<std::uint64_t>& usage() const { return by_space_; }

  std::vector<Name> released;  // since the last outcome
  std::string fault;           // a driver's error from where none can be thrown

 private:
  friend struct Block;
  friend struct Lease;

  const Topology& topology_;
  Driver& driver_;
  std::vector<std::uint64_t> by_space_, by_memory_;
};

}  // namespace memspace::runtime
