// A machine: its devices, the memory spaces they address, and how bytes travel between spaces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace memspace {

// Positions in Topology::devices() and Topology::spaces().
enum class DeviceId : std::uint32_t {};
enum class SpaceId : std::uint32_t {};

template <typename Enum>
constexpr std::size_t index_of(Enum id) {
  return static_cast<std::size_t>(id);
}

enum class SpaceKind : std::uint8_t { device, pinned_host, unpinned_host, managed };

std::string_view to_string(SpaceKind kind);

constexpr bool is_host(SpaceKind kind) {
  return kind == SpaceKind::pinned_host || kind == SpaceKind::unpinned_host;
}

struct Device {
  std::string name;
  std::string kind;  // cpu, gpu, tpu or any word
  SpaceId default_space{};
  std::string context;  // empty for the context that devices share unless they name another
};

// A space has no owner: every device listed can address it, and none comes first.
struct Space {
  std::string name;
  SpaceKind kind = SpaceKind::device;
  std::vector<DeviceId> devices;
  std::optional<std::uint64_t> capacity;  // bytes; with backed_by, that of the backing space
  std::optional<double> bandwidth;        // bytes a second
  std::uint64_t alignment = 1;            // of new buffers, in bytes; a power of two
  std::optional<SpaceId> backed_by;
  bool forwards = false;
  std::int64_t color = 0;  // its number in XLA's S(n)
  // Bytes a second, in place of `bandwidth` for that direction. Reads and writes share the space's
  // time, so both at once are slower than either alone.
  std::optional<double> read_bandwidth{}, write_bandwidth{};
  // For unpinned_host: the most bytes a second of one copy out of it, or into it, whose other end
  // is of another kind.
  std::optional<double> pageable_upload{}, pageable_download{};
  // Seconds that a copy from or to it takes besides; and for each further row, if it has gaps.
  double copy_overhead = 0, row_overhead = 0;
};

// The way from one space to another.
struct Route {
  // The source, each host space in which the bytes are staged, and the target. Consecutive stops
  // are joined by one leg. Within one space, that space twice.
  std::vector<SpaceId> stops;
  std::optional<double> seconds;  // absent if a speed on the way is unknown
};

// A valid topology. Immutable, and cheap to copy.
class Topology {
 public:
  // Reads the YAML format. `origin` names the text in errors. Throws InputError.
  static Topology parse(std::string_view yaml, const std::string& origin);
  // Reads a file, or the shipped topology of that name. An ending such as `:nodes=4,link=25GB/s`
  // replaces the defaults of its params. Throws InputError.
  static Topology load(const std::string& file_or_name);

  const std::string& name() const;
  const std::vector<Device>& devices() const;
  const std::vector<Space>& spaces() const;
  const Device& device(DeviceId id) const { return devices()[index_of(id)]; }
  const Space& space(SpaceId id) const { return spaces()[index_of(id)]; }
  std::optional<DeviceId> find_device(std::string_view name) const;
  std::optional<SpaceId> find_space(std::string_view name) const;

  bool addresses(DeviceId device, SpaceId space) const;
  // The space at the end of the backed_by chain. Spaces of one memory share its capacity.
  SpaceId memory_of(SpaceId space) const;
  // Whether some one context knows both spaces.
  bool share_a_context(SpaceId a, SpaceId b) const;
  // Where a caller's arrays live unless they say: the first unpinned_host space, else the first
  // pinned_host one, else the first that a CPU addresses, else the first of all.
  SpaceId host_space() const;
  // The fastest route for that many bytes. Throws InputError if there is none.
  Route route(SpaceId from, SpaceId to, std::uint64_t bytes) const;

  // Text that parse() reads back as the same topology.
  std::string yaml() const;

  struct Graph;  // links and switches; not installed
  explicit Topology(std::shared_ptr<const Graph> graph) : graph_{std::move(graph)} {}
  const Graph& graph() const { return *graph_; }

 private:
  std::shared_ptr<const Graph> graph_;
};

}  // namespace memspace
