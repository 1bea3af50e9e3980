// The steps that make a topology smaller while a failure is shrunk.
#include <algorithm>

#include "topology/graph.h"
#include "topology/random.h"

namespace memspace {
namespace topo {
namespace {

template <typename Id>
void close_gap(Id& id, Id removed) {
  if (id > removed) id = static_cast<Id>(index_of(id) - 1);
}

template <typename Id>
void remove_id(std::vector<Id>& ids, Id removed) {
  std::erase(ids, removed);
  for (Id& id : ids) close_gap(id, removed);
}

template <typename T>
void remove_at(std::vector<T>& list, std::size_t index) {
  list.erase(list.begin() + static_cast<std::ptrdiff_t>(index));
}

void remove_links_of(Description& all, NodeId node) {
  if (!all.links) return;
  std::erase_if(*all.links, [&](const Link& link) { return link.from == node || link.to == node; });
  for (Link& link : *all.links) {
    close_gap(link.from, node);
    close_gap(link.to, node);
  }
}

void remove_space(Description& all, SpaceId id) {
  remove_at(all.spaces, index_of(id));
  remove_links_of(all, node_of(id));
  for (Space& space : all.spaces) {
    if (space.backed_by == id) space.backed_by.reset();
    if (space.backed_by) close_gap(*space.backed_by, id);
  }
  for (auto& group : all.no_peer) remove_id(group, id);
  std::erase_if(all.no_peer, [](const auto& group) { return group.size() < 2; });
  for (std::uint32_t i = 0; i < all.devices.size(); ++i) {
    SpaceId& chosen = all.devices[i].default_space;
    if (chosen != id) {
      close_gap(chosen, id);
      continue;
    }
    const auto other = std::ranges::find_if(all.spaces, [&](const Space& space) {
      return std::binary_search(space.devices.begin(), space.devices.end(), DeviceId{i});
    });
    // With no other, the step is refused as invalid.
    chosen = static_cast<SpaceId>(other == all.spaces.end() ? 0 : other - all.spaces.begin());
  }
}

// The spaces that only it addressed go with it.
void remove_device(Description& all, DeviceId id) {
  remove_at(all.devices, index_of(id));
  for (Space& space : all.spaces) remove_id(space.devices, id);
  for (auto i = static_cast<std::uint32_t>(all.spaces.size()); i-- > 0;) {
    const Space& space = all.spaces[i];
    if (space.devices.empty() && space.kind != SpaceKind::unpinned_host)
      remove_space(all, SpaceId{i});
  }
}

class Simplifier {
 public:
  explicit Simplifier(const Description& start) : start_{start} {
    for (Space& space : start_.spaces) {
      if (space.backed_by) space.capacity.reset();  // derived, not given
    }
  }

  std::vector<Topology> steps() && {
    remove_parts();
    for (std::size_t i = 0; i < start_.devices.size(); ++i) {
      if (!start_.devices[i].context.empty())
        attempt([&](Description& all) { all.devices[i].context.clear(); });
    }
    for (std::size_t i = 0; i < start_.spaces.size(); ++i) simplify_space(i);
    for (std::size_t i = 0; start_.links && i < std::min(start_.links->size(), most_of_a_sort);
         ++i) {
      attempt([&](Description& all) { remove_at(*all.links, i); });
    }
    return std::move(found_);
  }

 private:
  // Each step costs a copy of the topology, so a large one is offered only its first steps.
  static constexpr std::size_t most_of_a_sort = 32;
  static constexpr std::size_t most_attempts = 256;

  template <typename Change>
  void attempt(Change change) {
    if (++attempts_ > most_attempts) return;
    Description changed = start_;
    change(changed);
    try {
      Topology simpler = make_topology(std::move(changed));
      require_all_routes(simpler);
      found_.push_back(std::move(simpler));
    } catch (const Invalid&) {
      return;  // this step is not open; the others may be
    }
  }

  void remove_parts() {
    if (start_.links) {
      attempt([](Description& all) {
        all.links.reset();
        all.switches.clear();
      });
    }
    for (std::size_t n = 1; n <= std::min(start_.devices.size(), most_of_a_sort); ++n) {
      attempt([&](Description& all) {
        remove_device(all, static_cast<DeviceId>(all.devices.size() - n));
      });
    }
    for (std::size_t n = 1; n <= std::min(start_.spaces.size(), most_of_a_sort); ++n) {
      attempt([&](Description& all) {
        remove_space(all, static_cast<SpaceId>(all.spaces.size() - n));
      });
    }
    for (std::size_t i = 0; i < start_.no_peer.size(); ++i) {
      attempt([&](Description& all) { remove_at(all.no_peer, i); });
    }
    for (std::size_t i = 0; i < std::min(start_.switches.size(), most_of_a_sort); ++i) {
      attempt([&](Description& all) {
        remove_at(all.switches, i);
        remove_links_of(all, static_cast<NodeId>(all.spaces.size() + i));
      });
    }
  }

  void simplify_space(std::size_t i) {
    const Space& space = start_.spaces[i];
    const auto reset = [&]<typename T>(T Space::*field, T plain) {
      if (space.*field != plain) attempt([&](Description& all) { all.spaces[i].*field = plain; });
    };
    reset(&Space::backed_by, {});
    reset(&Space::capacity, {});
    reset(&Space::bandwidth, {});
    reset(&Space::alignment, std::uint64_t{1});
    reset(&Space::forwards, false);
    reset(&Space::color, default_color(space.kind));
    for (std::size_t j = 0; space.devices.size() > 1 && j < space.devices.size(); ++j) {
      attempt([&](Description& all) { remove_at(all.spaces[i].devices, j); });
    }
  }

  Description start_;
  std::vector<Topology> found_;
  std::size_t attempts_ = 0;
};

}  // namespace
}  // namespace topo

std::vector<Topology> simpler_topologies(const Topology& topology) {
  return topo::Simplifier{topology.graph().description}.steps();
}

}  // namespace memspace
