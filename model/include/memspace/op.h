// The requests that a backend serves. docs/programs.md gives their text form.
//
// An *array* is a host array, a buffer, or a view of either. A request that breaks a "must" below
// is invalid: the backend refuses it and changes nothing. So is any use of a freed or consumed
// name, and any shape whose size does not fit in 63 bits. Where a comment says "never", memspace
// sends no such request, and a backend need not check for it.
#pragma once

#include <memspace/shape.h>
#include <memspace/topology.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace memspace {

// Stands for an array, descriptor, queue or event. It may be any number. Between two resets, at
// most one op has it as its result.
enum class Name : std::uint32_t {};

// A space, or a device standing for its default space.
using Place = std::variant<SpaceId, DeviceId>;
SpaceId space_of(const Place& place, const Topology& topology);

using Bytes = std::vector<std::byte>;

// The bits of one element. They are little-endian in the first byte_width bytes; all others are
// zero.
using Value = std::array<std::byte, 16>;

// The first contents of a host array.
struct Data {
  enum class Kind : std::uint8_t { none, iota, noise, values };
  Kind kind = Kind::none;
  std::uint64_t seed = 0;  // iota: the first number; noise: the seed
  Bytes values;
  bool operator==(const Data&) const = default;
};
// `count` elements of byte_width bytes each. Empty for Kind::none.
Bytes elements_of(const Data& data, Type type, std::int64_t count);

enum class Mode : std::uint8_t {
  copy,       // The result has new storage, which nothing else shares.
  may_alias,  // The backend chooses whether to copy or to share the source's storage.
  alias,      // The result shares the source's storage. If it cannot, the request is refused.
  donate,  // The source's name is consumed. The result may reuse storage that nothing else holds.
};
std::string_view to_string(Mode mode);

// How long a queued op may read its host array: until the call has returned, or until the op is
// done. After that, the caller may write to the array.
enum class HostUntil : std::uint8_t { returned, done };

// A box in an array. Its size must fit the array; its start is then clamped so that the box does.
struct Window {
  Dims start;
  Dims size;
  bool operator==(const Window&) const = default;
};

// Level 2. How a *sharded* array lies on several devices: it is one name for a buffer on each, its
// *shard*. An axis of n elements in k tiles has ceil(n / k) in each, so the last tiles may be short
// or empty.
struct Sharding {
  static constexpr std::size_t max_devices = 16384;

  Dims tiles;  // how many along each axis; empty if no axis is split
  // Those that hold the first tile, then the next in row-major order, and so on. Each tile has as
  // many *replicas* as the others, and no device comes twice.
  std::vector<DeviceId> devices;
  SpaceKind kind = SpaceKind::device;  // of the space that each shard is in

  bool operator==(const Sharding&) const = default;
};

// Where a device keeps a shard: for `device`, its default space; otherwise, the nearest space of
// that kind that it addresses, if there is one.
std::optional<SpaceId> space_of(DeviceId device, SpaceKind kind, const Topology& topology);

// The members that follow a line "Level 2" are left at their defaults for a backend of level 1.
namespace op {

// Makes an array in memory that the caller owns. It may have any order or strides, and is never
// tiled or packed. Its lowest byte is `misalign` bytes past a multiple of 256. `data` lists its
// elements in row-major order. It does not count against the capacity of any space. The backend
// reports its release once nothing holds it.
//
// Level 2: a true pred in `data` may be any byte but zero. A copy may keep that byte or make it 1.
// An array that is big-endian or has byte strides is *encoded*. No buffer is, so it cannot be
// shared, wrapped or exported; it is never viewed, read raw, or copied without `relayout`.
struct Host {
  Shape shape;
  SpaceId space{};
  Data data;
  std::uint32_t misalign = 0;
  // Level 2. Whatever shares a read-only array is read-only, and must not be written, moved or
  // resized. It is never donated.
  bool readonly = false;
  bool big_endian = false;  // in memory, each part of a complex number by itself; `data` is not
  // If not empty, the step of each axis in bytes, and `shape` has no layout. Each axis steps over
  // all that the finer ones cover.
  Dims byte_strides{};
};

// Makes a buffer with undefined contents. Here and below, a layout that is asked for never has
// strides, and its S(n), if it has one, must be the color of the space.
struct Alloc {
  Shape shape;
  Place place;
};

// Makes a buffer in `place` with the source's values. With no layout, the backend chooses one. The
// result can share the source's storage only if the two spaces can share and the layout, if one is
// asked for, is equivalent to the source's. A host array is never donated.
struct Put {
  Name source{};
  Place place;
  Mode mode = Mode::copy;
  std::optional<Layout> layout;
  HostUntil host_until = HostUntil::returned;
  // Level 2. The result's type, as in Copy::convert. A result of another type shares nothing.
  std::optional<Type> convert{};
};

// Makes a buffer over the memory of `owner` without keeping that memory alive: the program frees
// the owner only after the wrap. The space must be the owner's, or one that it can share with. The
// backend reports the wrap's release, as it does a host array's.
struct Wrap {
  Name owner{};
  Place place;
};

// On each axis, element i of the view is element start + i * step of the source, which must exist.
// A step must not be zero.
struct Select {
  Dims start, size, step;
};
// Axis i is the source's axes[i], which must be a permutation.
struct Transpose {
  Dims axes;
};
// The same elements in the same row-major order, under new extents. It must be possible with
// strides alone, without a copy.
struct Reshape {
  Dims dims;
};
// As in NumPy: axes line up from the last, and each of the source's must be equal or 1.
struct Broadcast {
  Dims dims;
};
// The same bytes as another type. For another width, the last axis must exist and be dense, and
// its bytes and the byte stride of every other axis longer than 1 must be multiples of that width.
// An empty array need only have a last axis of such a length.
struct Retype {
  Type type{};
};
// The same bytes as another shape, which must have the same byte size. The source must be dense.
struct Bitcast {
  Shape shape;
};

enum class ComplexPart : std::uint8_t { real, imag };
enum class Lazy : std::uint8_t { conj, neg };
std::string_view to_string(ComplexPart part);
std::string_view to_string(Lazy lazy);

// Makes an array that shares the source's storage. A tiled or packed source allows only a Bitcast.
// Retype and Bitcast never involve pred, nor a type under 8 bits that is not packed.
struct View {
  Name source{};
  std::variant<Select, Transpose, Reshape, Broadcast, Retype, Bitcast> how;
  // Level 2. These apply after `how`, in this order.
  bool whole = false;                 // `how` means nothing, and one of the others is set
  std::optional<ComplexPart> part{};  // of a complex array that is not tiled
  // A *lazy* array's values are the conjugates or negations of its bytes, in reads and in writes.
  // Whatever shares it is lazy too, and a second such view undoes the first. A conjugate must be
  // complex, and a negation an integer of 8 bits or more, which wraps, or a float of 16 or more.
  // A lazy array must not be retyped, bitcast or wrapped. Its export is a copy, or is refused. It
  // is never read raw, donated, moved or resized.
  std::optional<Lazy> lazy{};
  bool readonly = false;
};

// Level 2: Copy, Fill and Slice may take the elements `at` some positions, in place of a window.
// The array `at` is read before anything is written, and is one of these.
// - Integers of 8 bits or more, of rank 1: indices along `axis`, which must exist. A negative one
//   counts from the end. An index that is written twice never gets different values.
// - A mask of pred, which must have the extents of as many axes, from `axis` on, as it has itself.
//   In the selection, one axis takes their place, with the true elements in row-major order.
// Such an op always has `relayout`.

// Writes the source's elements to the target's, as if all were read first. Types must be equal, and
// so must the extents of the two arrays, or of the two windows. The elements written must not
// overlap each other. Without `relayout`, whole arrays must have equivalent layouts, and windowed
// ones the same dimension order and element size.
struct Copy {
  Name source{};
  Name target{};
  std::optional<Window> from, to;  // Either both are set, or neither is.
  bool relayout = true;
  HostUntil host_until = HostUntil::returned;
  // Level 2. The types may differ, but neither may then be f8e8m0fnu. A value that the target's
  // type holds exactly is kept, and any but zero is true. docs/protocol.md has the other values.
  // Such a copy always has `relayout`.
  bool convert = false;
  std::optional<Name> at{};  // in the target
  std::uint32_t axis = 0;
  bool gather = false;  // `at` is in the source instead
};

// Writes one value to every element of the target, or of the window. `type` is always the target's.
// The elements written must not overlap each other.
struct Fill {
  Name target{};
  Type type{};
  Value value{};
  std::optional<Window> window;
  // Level 2.
  std::optional<Name> at{};
  std::uint32_t axis = 0;
};

// A new buffer with a window's values, in the source's space unless `place` says. Without
// `relayout`, the result has the source's dimension order and element size, as must `layout`.
struct Slice {
  Name source{};
  Window window;
  std::optional<Place> place;
  std::optional<Layout> layout;
  bool relayout = true;
  // Level 2. With `at`, the window means nothing.
  std::optional<Name> at{};
  std::uint32_t axis = 0;
};

// A new buffer like `base`, with the window at `start` replaced by `patch`, which must have its
// type and rank. Without `relayout`, as in Slice, and `patch` must agree with `base` too.
struct Update {
  Name base{};
  Name patch{};
  Dims start;
  std::optional<Place> place;
  std::optional<Layout> layout;
  bool donate = false;  // consumes `base`, as Mode::donate does
  bool relayout = true;
};

// A new buffer in the device's default space, holding source + 1. The device must address the
// source's space. The type is an integer, which wraps, or f32 or f64. `widen` is never other than a
// wider integer type, to which an integer is extended first, by its own sign.
struct Compute {
  Name source{};
  DeviceId device{};
  std::optional<Type> widen;
};

// Makes a DLPack descriptor that keeps the source alive. The source must not be tiled or packed,
// and its type must be pred or have 8 bits or more. The descriptor's deleter runs once it has been
// freed or imported and nothing shares it. The op's queue is that of the consumer; with
// Feature::export_order, it waits for the pending writes to the source.
struct Export {
  Name source{};
  bool byte_offset = false;   // point at the start of the storage, and give the rest as an offset
  bool null_pointer = false;  // if the source is empty, point nowhere
};

// Makes a buffer from a descriptor, in the descriptor's space. Success consumes the descriptor. The
// mode is never Mode::donate.
struct Import {
  Name descriptor{};
  Mode mode = Mode::may_alias;
};

// Drops a name. Pending ops still run, and keep alive the storage that they use.
struct Free {
  Name name{};
};

// Makes a queue, which runs its ops in order.
struct Queue {
  DeviceId device{};
};
// Makes an event, which is done when every op so far on the op's queue is done.
struct Record {};
// Later ops on the op's queue start only after the event is done.
struct Wait {
  Name event{};
};
// Returns when a queue or an event is done; with no name, when everything is.
struct Sync {
  std::optional<Name> name;
};
// Keeps the op's queue busy for that long, and keeps the arrays alive meanwhile.
struct Busy {
  double seconds = 0;
  std::vector<Name> holds;
  // Level 2. It ends early once a call has to block on what follows it. A backend that does not
  // declare Feature::until_sync gets the op without this.
  bool until_sync = false;
};

// Outcome::bytes gets the values, dense in the given order, each of byte_width bytes.
struct Read {
  Name source{};
  Dims minor_to_major;  // empty means row-major
};
// Outcome::bytes gets the byte_size bytes that the array spans.
struct Raw {
  Name source{};
};
// Outcome::description gets where an array or descriptor is.
struct Describe {
  Name source{};
};
// Waits for everything, releases what can be, and fills Outcome::usage.
struct Usage {};

// The ops of level 2.

// Gives a buffer storage in `place`, with its values, under the same name. The backend chooses the
// layout, and describes the buffer anew. Every other holder of the old storage keeps its values.
// It may be refused if the buffer shares its storage, or has done. The buffer is never a wrap, and
// no op on its storage is pending.
struct Move {
  Name buffer{};
  Place place;
};
// Likewise, in its own space and with other extents. It must be dense and row-major, and stays so.
// It keeps its first elements in that order, and any new ones are undefined.
struct Resize {
  Name buffer{};
  Dims dims;
};

// The ops from here to the next End go through the backend's compiler as one function. Each is
// answered at once, as if it were done, and all are done when End returns. They are host, alloc,
// put, view, copy, fill, slice, update, compute and the free of an array, with no queue or `fail`.
struct Compiled {};
struct End {};

// Makes a buffer that shares one shard of a sharded array. The device must hold one.
struct Shard {
  Name source{};
  DeviceId device{};
};

// Makes a sharded array that shares these buffers, one for each device of Op::sharding. Each must
// have the type of `shape` and the extents of its tile, and be in its shard's space. None is lazy.
// The array has no value where replicas differ.
struct Assemble {
  Shape shape;
  std::vector<Name> buffers;
};

}  // namespace op

// In the order of Op::Body. The ops of Op::Later have the numbers that follow, and no enumerators.
// clang-format off
enum class OpKind : std::uint8_t {
  host, alloc, put, wrap, view, copy, fill, slice, update, compute, export_, import_, free,
  queue, record, wait, sync, busy, read, raw, describe, usage,
};
// clang-format on
std::string_view to_string(OpKind kind);

struct Op {
  // The ops of level 1 of the vocabulary. This list never changes.
  using Body =
      std::variant<op::Host, op::Alloc, op::Put, op::Wrap, op::View, op::Copy, op::Fill, op::Slice,
                   op::Update, op::Compute, op::Export, op::Import, op::Free, op::Queue, op::Record,
                   op::Wait, op::Sync, op::Busy, op::Read, op::Raw, op::Describe, op::Usage>;
  // The ops of later levels. A backend gets one only if its Capabilities state that level.
  using Later = std::variant<std::monostate, op::Move, op::Resize, op::Compiled, op::End, op::Shard,
                             op::Assemble>;

  Body body;
  // For an op that makes something, the name that stands for it if the op succeeds.
  std::optional<Name> result;
  // Always set for record, wait and busy; optional for put, copy, fill, slice, update, compute,
  // export and import. An op with no queue does not wait for any queue, and its effects are
  // visible to every later op.
  std::optional<Name> queue;
  // If not 0, the op's Nth allocation or transfer fails, if it makes that many.
  std::uint32_t fail = 0;
  // If it holds an op, that is the request, and `body` means nothing.
  Later later{};
  // Which of the backend's spellings of the op to use. One that it does not list, or that cannot
  // say this request, is passed over.
  std::string via{};
  // Level 2. With it, the result of alloc, put, slice, update or compute is sharded, and the op's
  // place or device means nothing. A layout is that of each shard, and a mode holds shard by shard.
  // Replicas may share storage wherever their spaces can. Those ops, read, describe, busy and free
  // also take sharded operands, though never with `at` or without `relayout`.
  std::shared_ptr<const Sharding> sharding{};

  OpKind kind() const {
    return static_cast<OpKind>(later.index() == 0 ? body.index()
                                                  : std::variant_size_v<Body> + later.index() - 1);
  }
  template <typename T>
  const T* as() const {
    if constexpr (std::is_constructible_v<Later, std::in_place_type_t<T>>) {
      return std::get_if<T>(&later);
    } else {
      return later.index() == 0 ? std::get_if<T>(&body) : nullptr;
    }
  }
  template <typename T>
  T* as() {
    return const_cast<T*>(std::as_const(*this).as<T>());
  }
};

inline constexpr std::size_t op_kind_count =
    std::variant_size_v<Op::Body> + std::variant_size_v<Op::Later> - 1;

}  // namespace memspace
