// What a driver does unless it says otherwise: host memory, and no work left pending.
#include <memspace/driver.h>

#include <cstring>

namespace memspace {

void Driver::upload(SpaceId, std::byte* target, const std::byte* source, std::uint64_t bytes) {
  std::memcpy(target, source, bytes);
}

void Driver::download(SpaceId, const std::byte* source, std::byte* target, std::uint64_t bytes) {
  std::memcpy(target, source, bytes);
}

void Driver::transfer(Stream, const Transfer& transfer) {
  std::memcpy(transfer.target, transfer.source, transfer.bytes);
}

void Driver::run(Stream, const Nest& nest, SpaceId, SpaceId) { run_on_host(nest); }

void Driver::busy(Stream, double) {}

std::optional<DeviceId> Driver::worker(const Topology& topology, DeviceId preferred, SpaceId from,
                                       SpaceId to) const {
  if (topology.addresses(preferred, from) && topology.addresses(preferred, to)) return preferred;
  for (const DeviceId device : topology.space(from).devices) {
    if (topology.addresses(device, to)) return device;
  }
  if (from == to) return preferred;
  return std::nullopt;
}

Stream Driver::create_stream(DeviceId device) { return Stream{index_of(device)}; }
void Driver::destroy_stream(Stream) {}
Event Driver::record(Stream) { return {}; }
void Driver::destroy_event(Event) {}
void Driver::wait(Stream, Event) {}
bool Driver::poll(Event) { return true; }
void Driver::finish(Event) {}

bool Driver::can_share(SpaceId, SpaceId) const { return false; }
std::uint64_t Driver::headroom(SpaceId) const { return std::uint64_t{64} << 20; }
int Driver::vocabulary_level() const { return 1; }
void Driver::withdraw(Capabilities&) const {}
Remarks Driver::remarks() const { return {}; }
void Driver::reset(std::uint64_t) {}

bool Driver::has_gates() const { return false; }
Gate Driver::close_gate(Stream stream, double seconds) {
  busy(stream, seconds);
  return {};
}
void Driver::open_gate(Gate) {}

}  // namespace memspace
