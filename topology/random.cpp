// Draws a small topology that is valid by construction.
#include "topology/random.h"

#include <algorithm>
#include <random>

#include "topology/graph.h"

namespace memspace {
namespace topo {
namespace {

class TopologyDraw {
 public:
  explicit TopologyDraw(std::uint64_t seed) : bits_{seed} {
    all_.name = "random-" + std::to_string(seed);
  }

  Description draw() && {
    add_devices();
    const std::size_t most = std::min<std::size_t>(7, all_.spaces.size() + below(4));
    while (all_.spaces.size() < std::max<std::size_t>(most, 2)) add_extra_space();
    for (std::uint32_t i = 0; i < all_.spaces.size(); ++i) add_details(i);
    if (!one_in(4)) add_links();
    if (one_in(3)) add_no_peer();
    return std::move(all_);
  }

 private:
  static constexpr SpaceId ram{0};

  // The standard's distributions differ between libraries; its engines do not.
  std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(bits_() % bound); }
  bool one_in(std::size_t n) { return below(n) == 0; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  SpaceId add_space(std::string name, SpaceKind kind, std::vector<DeviceId> devices) {
    all_.spaces.push_back({.name = std::move(name),
                           .kind = kind,
                           .devices = std::move(devices),
                           .color = default_color(kind)});
    return static_cast<SpaceId>(all_.spaces.size() - 1);
  }

  void add_devices() {
    all_.devices.push_back({.name = "cpu", .kind = "cpu", .default_space = ram});
    add_space("ram", SpaceKind::unpinned_host, {DeviceId{0}});
    const bool several_contexts = below(5) < 2;
    const std::uint32_t count = 2 + below(3);
    for (std::uint32_t i = 1; i < count; ++i) {
      const bool apart = several_contexts && (i + 1 == count || one_in(3));
      const std::string kind = one_in(apart ? 2 : 5) ? "cpu" : pick({"gpu", "gpu", "gpu", "tpu"});
      Device device{.name = kind + std::to_string(i), .kind = kind};
      if (apart) device.context = pick({"other", "other", "third"});
      if (!apart && one_in(5)) {  // no memory of its own
        device.default_space = SpaceId{below(all_.spaces.size())};
        all_.spaces[index_of(device.default_space)].devices.push_back(DeviceId{i});
      } else {
        device.default_space =
            add_space("mem" + std::to_string(i), SpaceKind::device, {DeviceId{i}});
        if (one_in(6)) all_.spaces[index_of(ram)].devices.push_back(DeviceId{i});
      }
      all_.devices.push_back(std::move(device));
    }
  }

  std::vector<DeviceId> some_devices(bool with_cpu) {
    std::vector<DeviceId> devices;
    for (std::uint32_t i = 0; i < all_.devices.size(); ++i) {
      const bool apart = !all_.devices[i].context.empty();
      if (i == 0 ? with_cpu : one_in(4) == apart) devices.push_back(DeviceId{i});
    }
    if (devices.empty()) devices.push_back(DeviceId{below(all_.devices.size())});
    return devices;
  }

  void add_extra_space() {
    const std::string number = std::to_string(all_.spaces.size());
    const std::uint32_t choice = below(8);
    if (choice < 4) {
      add_space("pool" + number, SpaceKind::device,
                some_devices(all_.devices.size() == 2 || one_in(4)));
    } else if (choice < 6) {
      add_space("pinned" + number, SpaceKind::pinned_host, some_devices(true));
    } else if (choice < 7 || !one_in(3)) {
      add_space("managed" + number, SpaceKind::managed, some_devices(true));
    } else {
      add_space("ram" + number, SpaceKind::unpinned_host, {DeviceId{0}});
    }
  }

  void add_details(std::uint32_t index) {
    Space& space = all_.spaces[index];
    if (one_in(3)) space.alignment = pick({16, 64, 256, 512});
    if (!is_host(space.kind)) {
      space.forwards = one_in(5);
      if (one_in(5)) space.color = 1 + below(3);
    }
    if (index > 0 && one_in(is_host(space.kind) ? 2 : 8)) {
      // Host memory is never a face of a space that may be tiny.
      space.backed_by = is_host(space.kind) ? ram : SpaceId{below(index)};
      return;
    }
    if (!one_in(3)) space.bandwidth = pick({100e9, 900e9, 3000e9});
    if (!is_host(space.kind) && one_in(8)) {
      space.capacity = 256 << below(5);
    } else if (!one_in(3)) {
      space.capacity = std::uint64_t{16} << (30 + below(4));
    }
  }

  void add_link(NodeId from, NodeId to, bool one_way) {
    Link link{.from = from, .to = to, .one_way = one_way};
    if (!one_in(8)) link.bandwidth = pick({8e9, 32e9, 63e9, 450e9});
    if (link.bandwidth && !one_way && one_in(8)) link.both_ways = *link.bandwidth * 1.5;
    link.latency = pick({0.0, 1e-6, 1e-5});
    all_.links->push_back(link);
  }

  // Whether a leg from this node can carry on the bytes of the space, to or from ram.
  bool relays(NodeId node, const Space& space) const {
    if (!all_.is_space(node)) return true;
    const Space& relay = all_.spaces[index_of(node)];
    if (relay.kind == SpaceKind::unpinned_host) return true;
    return relay.kind == SpaceKind::pinned_host &&
           std::find_first_of(relay.devices.begin(), relay.devices.end(), space.devices.begin(),
                              space.devices.end()) != relay.devices.end();
  }

  void add_links() {
    all_.links.emplace();
    const auto spaces = static_cast<std::uint32_t>(all_.spaces.size());
    NodeId hub = node_of(ram);
    if (one_in(2)) {
      all_.switches.push_back({"bus"});
      hub = NodeId{spaces};
      add_link(node_of(ram), hub, false);
    }
    for (std::uint32_t i = 1; i < spaces; ++i) {
      if (all_.spaces[i].backed_by) continue;
      const NodeId earlier{below(i)};
      const bool chained =
          one_in(2) && !all_.spaces[index_of(earlier)].backed_by && relays(earlier, all_.spaces[i]);
      const bool split = one_in(5);
      add_link(chained ? earlier : hub, NodeId{i}, split);
      if (split) add_link(NodeId{i}, hub, true);
    }
    for (std::uint32_t extra = below(4); extra > 0; --extra) {
      const NodeId from{below(spaces)};
      const NodeId to{below(spaces)};
      if (from != to) add_link(from, to, one_in(4));
    }
  }

  void add_no_peer() {
    std::vector<SpaceId> group;
    for (std::uint32_t i = 0; i < all_.spaces.size(); ++i) {
      if (!is_host(all_.spaces[i].kind) && !one_in(4)) group.push_back(SpaceId{i});
    }
    if (group.size() > 1) all_.no_peer.push_back(std::move(group));
  }

  std::mt19937_64 bits_;
  Description all_;
};

}  // namespace
}  // namespace topo

Topology random_topology(std::uint64_t seed) {
  return topo::make_topology(topo::TopologyDraw{seed}.draw());
}

}  // namespace memspace
