// What a backend says that it can do.
#pragma once

#include <memspace/op.h>

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace memspace {

// One trait of a request. A request has several, and is declared only if all of them are.
enum class Feature : std::uint8_t {
  basic,  // every request: the op itself

  // Modes, other than copy.
  may_alias,
  alias,
  donate,

  // Operands and spaces.
  from_host,      // it reads a host array
  from_buffer,    // it reads a buffer or descriptor
  into_host,      // it writes a host array
  into_buffer,    // it writes an existing buffer
  write_shared,   // it writes memory that put, wrap, export or import shares
  same_space,     // a buffer is read and the outcome goes to its own space
  cross_space,    // a buffer is read and the outcome goes to another space
  cross_context,  // no one context knows both spaces
  other_host,     // a host array outside Topology::host_space(), such as a pinned one

  // The arrays involved, asked for or existing.
  permuted,          // dense, but not row-major
  strided,           // not dense, in any order
  negative_strides,  // on an axis longer than 1
  zero_strides,      // likewise; or strides under which elements may overlap
  odd_strides,       // a host array's own strides that no view of a dense one has
  tiles,             // or tail padding
  packed,
  misaligned,  // not on a multiple of the element's width
  empty,
  scalar,
  huge,  // storage over 16 MiB, little of which is touched

  // Options.
  layout,  // put, slice, update or read asks for one
  window,  // of copy or fill
  clamp,   // a start is out of range
  no_relayout,
  overlap,  // source and target share a byte
  queued,
  host_until_done,
  fail,
  widen,
  byte_offset,
  null_pointer,

  // Kinds of view.
  select,
  transpose,
  reshape,
  broadcast,
  retype,
  bitcast,

  // Invalid requests. Each is sent only to a backend that declares that it refuses it.
  refuse_dead,          // a freed or consumed name
  refuse_shape,         // extents or ranks that differ
  refuse_type,          // types that differ
  refuse_window,        // a window larger than its array
  refuse_view,          // a view or export that the source does not allow
  refuse_overflow,      // a size that does not fit
  refuse_self_overlap,  // a target whose elements overlap
  refuse_access,        // compute on a space that the device does not address
  refuse_space,         // an S(n) that contradicts the space; wrap in the wrong space
  refuse_relayout,      // layouts that differ under relayout=no
  refuse_capacity,      // more bytes than the space has

  // Promises. Only what is declared is relied on.
  consume,            // a donation always consumes its source
  one_address_space,  // addresses in different spaces can be compared
  releases,           // Outcome::released is reported
  export_order,       // an export for a queue follows the pending writes to its source
  // A queued copy between two spaces, neither of a host kind, follows pending work on its target.
  destination_order,
  counts_bytes,  // Outcome::usage is reported

  // Level 2: requests.
  convert,
  true_bytes,  // a host array was made with a true pred that is not 1
  big_endian,
  byte_strides,
  readonly,
  positions,           // `at` is a list of indices
  mask,                // `at` is a mask
  gather,              // of a copy
  negative_positions,  // an index is negative
  repeated_positions,
  position_types,     // the indices are neither s32 nor s64
  foreign_positions,  // `at` is in another space than its array, or only one is a host array
  lazy_conj,          // it makes or undoes such a view, or an operand is one
  lazy_neg,
  complex_part,
  other_holders,   // it moves or resizes a buffer that shares its storage, or has done
  grouped,         // it comes between Compiled and End
  aliased_inputs,  // with it, the group has taken two arrays of one storage from outside

  // Level 2: invalid requests.
  refuse_readonly,  // a write to a read-only array
  refuse_position,  // an index that is out of range

  // Level 2: promises.
  convert_wraps,   // an integer that does not fit an integer type keeps its low bits
  convert_rounds,  // to the nearest float, ties to even; and to an integer, toward zero
  detaches,        // after a move or resize, other holders stay where they were, and apart from it

  // Level 2: sharded arrays. `sharded` is undefined until it is declared, and for such a request
  // takes the place of same_space and cross_space.
  sharded,        // an operand or the result is
  uneven_shards,  // the tiles of an axis differ in extent
  other_devices,  // its buffers and its result are not all on the same devices, in one order
  other_kinds,    // shards are in a kind of space other than `device`

  // Level 2: a promise of busy, that it heeds op::Busy::until_sync.
  until_sync,
};
inline constexpr std::size_t feature_count = 86;
using Features = std::bitset<feature_count>;

std::string_view to_string(Feature feature);  // with hyphens: "may-alias"
std::optional<Feature> find_feature(std::string_view name);

enum class Support : std::uint8_t {
  undeclared,  // tried now and then; must be right or cleanly refused
  declared,    // must work
  undefined,   // undefined or different by the backend's documentation; never tried
};

// The vocabulary of ops, features and types grows by levels. Capabilities are of one level, and
// whatever is newer is undefined in them, so it never reaches their backend.
struct Vocabulary {
  std::size_t ops = 0, features = 0, types = 0;  // a level has the first so many of each
  bool operator==(const Vocabulary&) const = default;
};
int latest_level();
// A level above the latest has the latest's, and one below 1 has nothing.
Vocabulary vocabulary_of(int level);

// What a backend may limit in each array that a request names or makes.
enum class Limit : std::uint8_t {
  rank,
  elements,
  bytes,   // from the lowest to the highest that the array covers, with gaps and padding
  extent,  // of any axis
  stride,  // the magnitude of any, in elements
};
inline constexpr std::size_t limit_count = 5;
std::string_view to_string(Limit limit);

class Capabilities {
 public:
  // Nothing is declared.
  Capabilities() : Capabilities{1} {}
  explicit Capabilities(int level);
  // What every backend does: a dense host array of `type`, put in a space, read, and freed.
  static Capabilities core(Type type) { return core(type, 1); }
  static Capabilities core(Type type, int level);
  // Every feature of every op on every type of that level. Arrays share storage within a space.
  static Capabilities all() { return all(1); }
  static Capabilities all(int level);

  int level() const { return level_; }

  // Each sets one op, or without it all of them, and leaves alone what is above the level.
  Capabilities& set(Feature feature, Support support, std::optional<OpKind> op = {});
  Capabilities& set(Type type, Support support, std::optional<OpKind> op = {});
  // An array in `from` may become, without a copy, a buffer in `to`. Always so within one space.
  Capabilities& allow_sharing(SpaceId from, SpaceId to);
  // Likewise for every pair of which `can` holds. A large machine has too many pairs to list.
  Capabilities& allow_sharing(std::function<bool(SpaceId from, SpaceId to)> can);
  // The space does not run out while its memory's buffers, and the one asked for, are within
  // `bytes`. Unless set: 64 MiB, or half the capacity if that is less.
  Capabilities& set_headroom(SpaceId space, std::uint64_t bytes);
  // The backend compiles this op anew for each shape, so programs draw on few shapes.
  Capabilities& set_compiled(OpKind op);
  // The backend has these ways to do the op, among which programs choose with Op::via.
  Capabilities& set_spellings(OpKind op, std::vector<std::string> names);
  // A request that goes beyond `greatest` is undeclared. Without a value, there is no limit.
  Capabilities& set_limit(Limit limit, std::optional<std::uint64_t> greatest,
                          std::optional<OpKind> op = {});

  Support support(OpKind op, Feature feature) const;
  Support support(OpKind op, Type type) const;
  // The least of them: undefined if any is, declared if all are.
  Support support(OpKind op, const Features& features) const;
  bool declares(OpKind op, Feature feature) const {
    return support(op, feature) == Support::declared;
  }
  bool can_share(SpaceId from, SpaceId to) const;
  std::optional<std::uint64_t> headroom(SpaceId space) const;
  bool compiled(OpKind op) const { return compiled_[index_of(op)]; }
  const std::vector<std::string>& spellings(OpKind op) const {
    return ops_[index_of(op)].spellings;
  }
  std::optional<std::uint64_t> limit(OpKind op, Limit limit) const {
    return ops_[index_of(op)].limits[index_of(limit)];
  }
  bool has_limits() const { return has_limits_; }  // false if none was ever set

 private:
  struct PerOp {
    Features declared, undefined;
    std::bitset<type_count> declared_types, undefined_types;
    std::vector<std::string> spellings;
    std::array<std::optional<std::uint64_t>, limit_count> limits;
  };
  int level_;
  bool has_limits_ = false;
  std::array<PerOp, op_kind_count> ops_{};
  std::bitset<op_kind_count> compiled_;
  std::vector<std::pair<SpaceId, SpaceId>> sharing_;  // sorted
  std::vector<std::function<bool(SpaceId, SpaceId)>> sharing_tests_;
  std::vector<std::optional<std::uint64_t>> headroom_;
};

}  // namespace memspace
