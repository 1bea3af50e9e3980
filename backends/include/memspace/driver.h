// The small interface under memspace's own runtime. A driver allocates memory, moves bytes and
// orders work; the runtime adds names, views, lifetimes, routes and every refusal.
//
// Only allocate and release must be written. The defaults suit host memory, and finish all work
// before they return; a driver that defers work overrides the whole group of streams and events.
#pragma once

#include <memspace/backend.h>
#include <memspace/nest.h>
#include <memspace/topology.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>

namespace memspace {

// Thrown by a driver that cannot go on. The op ends with Status::broken and this message.
class DriverError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Handles whose values are the driver's own.
enum class Stream : std::uint64_t {};
enum class Event : std::uint64_t {};
enum class Gate : std::uint64_t {};

struct Allocation {
  enum class Use : std::uint8_t {
    buffer,
    host_array,  // the caller's own memory: pageable, unless its space is pinned
    temporary,   // the other end of a nest within its space
    staging,     // a chunk in a host space, between two transfers
  };
  SpaceId space{};
  // Never zero. Little of a block over 16 MiB may ever be touched: commit it lazily if you can.
  std::uint64_t bytes = 0;
  std::uint64_t alignment = 1;  // a power of two
  Use use = Use::buffer;
};

// Dense bytes, never none, between two ranges that do not overlap. The spaces are the same, or the
// two ends of one leg of a route.
struct Transfer {
  const std::byte* source = nullptr;
  std::byte* target = nullptr;
  std::uint64_t bytes = 0;
  SpaceId from{}, to{};
};

// One thread at a time calls a driver. The runtime never dereferences its addresses, and the space
// given with an address is always the one in which it was allocated.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  // Memory.

  // Usable at once on every stream. Null if there is no room.
  virtual std::byte* allocate(const Allocation& request) = 0;
  // Called once every event after the block's last use has been seen done.
  virtual void release(std::byte* block, const Allocation& request) = 0;
  // Between any space and the runtime's own pageable memory. Each is complete on return, and need
  // wait for no stream. `bytes` is never zero.
  virtual void upload(SpaceId space, std::byte* target, const std::byte* source,
                      std::uint64_t bytes);
  virtual void download(SpaceId space, const std::byte* source, std::byte* target,
                        std::uint64_t bytes);

  // Work. It reads and writes in the order of its stream, neither before nor after.

  // On a stream of any device. Both spaces may be of a host kind.
  virtual void transfer(Stream stream, const Transfer& transfer);
  // On a stream of the device that worker() names, or for a compute of the device asked for, which
  // then addresses both spaces. For a fill, `from` is `to`.
  virtual void run(Stream stream, const Nest& nest, SpaceId from, SpaceId to);
  // Occupies the stream for about that long, and ends by itself.
  virtual void busy(Stream stream, double seconds);
  // The device that runs a nest between two spaces: `preferred` if it can, which saves a change of
  // stream. With none, the runtime gathers within one space, transfers, and scatters within the
  // other, so there must be one if `from` is `to`. By default, any device that addresses both, or
  // `preferred` within a space that has no devices. Never asked of spaces with no leg between them.
  virtual std::optional<DeviceId> worker(const Topology& topology, DeviceId preferred, SpaceId from,
                                         SpaceId to) const;

  // Streams and events. Either may be destroyed with work pending, which goes on.

  // In order within itself, and in no order with any other. The device may be a CPU.
  virtual Stream create_stream(DeviceId device);
  virtual void destroy_stream(Stream stream);
  // A new event, for all that the stream holds so far.
  virtual Event record(Stream stream);
  virtual void destroy_event(Event event);
  // Orders what follows on the stream after the event, which may be another device's.
  virtual void wait(Stream stream, Event event);
  // Whether the event is done, without blocking.
  virtual bool poll(Event event);
  // Blocks until the event is done.
  virtual void finish(Event event);

  // About the driver.

  // Whether memory allocated in `from` can serve as a buffer in another space, `to`. By default no.
  virtual bool can_share(SpaceId from, SpaceId to) const;
  // The bytes of buffers that the space can surely hold, whatever its capacity. By default 64 MiB.
  virtual std::uint64_t headroom(SpaceId space) const;
  // The level of the vocabulary that the driver was written for. By default 1.
  virtual int vocabulary_level() const;
  // Withdraws what the driver cannot do from capabilities that declare everything of that level.
  virtual void withdraw(Capabilities& capabilities) const;
  virtual Remarks remarks() const;
  // Called before the first op and between programs, when no block, stream or event exists. As in
  // Backend::reset, `schedule` seeds the order of work and the thresholds of fast paths.
  virtual void reset(std::uint64_t schedule);

  // Gates, of level 2, for `busy ... until=sync`. They are optional, and override all three or
  // none.

  static constexpr std::size_t most_closed_gates = 64;  // at any one time
  // Whether the other two are written. By default no.
  virtual bool has_gates() const;
  // As busy, but the stream goes on as soon as the gate is opened. It must still end by itself
  // after `seconds`, since any call of the driver's that blocks would otherwise never return.
  virtual Gate close_gate(Stream stream, double seconds);
  // Does not block. Called once for each gate, even if its time is over or its stream destroyed:
  // just before finish() of an event that lies behind it, and at the latest before reset().
  virtual void open_gate(Gate gate);
};

// A backend with every op, over that driver.
std::unique_ptr<Backend> make_runtime(const Topology& topology, std::unique_ptr<Driver> driver);

}  // namespace memspace
