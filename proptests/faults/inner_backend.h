// The backend under a fault, with a record of its objects and ops that the program never sees.
#pragma once

#include <memspace/backend.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "model/reference/ledger.h"

namespace memspace::faults {

using reference::Role;
struct Object;

// One allocation, or one host array's memory.
struct Block {
  const Object* first = nullptr;  // the name that it was made for
  std::uint64_t base = 0;
  std::vector<const Object*> holders;  // that are alive
  bool queued = false;                 // a queued op has used it
};

// What a name stands for, as the backend described it.
struct Object {
  Name name{};
  Role role = Role::buffer;
  Op maker;
  bool alive = true;
  DeviceId device{};  // of a queue, or of the queue that an event was recorded on

  Shape shape;
  SpaceId space{};
  std::uint64_t address = 0;
  Block* block = nullptr;
  const Object* source = nullptr;  // that it was made from

  bool newer = false;  // it is encoded, read-only or lazy, or a view that level 1 lacks

  bool shares() const { return block->first != this; }
  bool empty() const { return element_count(shape.dims) == 0; }
};

class InnerBackend {
 public:
  // Hidden names count down from `top`.
  InnerBackend(Backend& backend, std::uint32_t top) : backend_{backend}, top_{top}, next_{top} {}
  void reset();

  const Topology& topology() const { return backend_.topology(); }
  // Null unless the name is alive and of that kind. What they return stays valid until reset().
  const Object* find(Name name) const;
  const Object* find(Name name, Role role) const;
  const Object* array(Name name) const;
  const std::deque<Block>& blocks() const { return blocks_; }
  // Whether the op, one of its options or one of its operands is beyond level 1. A free never is.
  bool is_newer(const Op& op) const;
  bool has_shards(const Op& op) const;             // its result or an operand is sharded
  bool in_a_group() const { return in_a_group_; }  // of the program's

  // Hands an op to the backend.
  Outcome pass(const Op& op);
  // Likewise with another body, and if that is refused, as it was.
  Outcome prefer(const Op& op, Op::Body instead);
  // Makes something under a hidden name, which is freed when the op ends. Null if it is refused.
  const Object* make(Op::Body body, std::optional<Name> queue = {});
  const Object* make(Op op);
  // Keeps a hidden name beyond the op.
  void keep(const Object& hidden);
  // From now on `name` stands for `hidden`. Gives the outcome of an op that has made it.
  Outcome replace(Name name, const Object& hidden);
  // The name dies without the backend's knowledge; what it stood for lives on, hidden.
  const Object& hide(Name name);

  // These wait for all queues. Values are in row-major order, each of byte_width bytes.
  Bytes values(const Object& array, const std::optional<Window>& window = {});
  Bytes raw(const Object& array);
  void overwrite(const Object& array, Bytes values, const std::optional<Window>& window = {});

  // The releases that the op's outcome will report.
  std::vector<Name>& released() { return released_; }
  // Ends an op of the program's.
  Outcome finish(Outcome outcome);

 private:
  Name hidden_name() { return Name{next_--}; }
  Name inner_name(Name name) const;
  void settle();
  void note(const Outcome& outcome);
  void bind(const Op& op, const Outcome& outcome);
  void drop(Name name);

  Backend& backend_;
  std::uint32_t top_, next_;
  std::deque<Object> objects_;
  std::deque<Block> blocks_;
  std::unordered_map<Name, Object*> names_;
  std::unordered_map<Name, Name> renamed_;
  std::vector<Name> scratch_, released_;
  std::optional<Outcome> breakdown_;
  bool pending_ = false;
  // A fault's own ops may be such that no group can hold them, so it is closed for them.
  bool in_a_group_ = false, group_suspended_ = false;
};

}  // namespace memspace::faults
