#include "topology/calibrate/unknowns.h"

#include <algorithm>

namespace memspace::topo {
namespace {

// Parts whose lone transfers differ by more than this get figures of their own.
constexpr double alike_within = 1.04;

using Cluster = std::vector<std::size_t>;

// Splits alike parts by their rates. Those with none, or 0, join the largest cluster.
std::vector<Cluster> clusters_of(std::vector<std::pair<double, std::size_t>> parts) {
  std::ranges::sort(parts, std::greater{});
  std::vector<Cluster> clusters;
  double top = 0;
  for (const auto& [rate, part] : parts) {
    if (clusters.empty() || (rate > 0 && rate * alike_within < top)) {
      clusters.emplace_back();
      top = rate;
    }
    (rate > 0 ? clusters.back() : *std::ranges::max_element(clusters, {}, &Cluster::size))
        .push_back(part);
  }
  return clusters;
}

class UnknownChooser {
 public:
  UnknownChooser(const Description& description, const Evidence& evidence)
      : all_{description}, evidence_{evidence} {}

  std::vector<Unknown> choose() && {
    using enum FigureKey;
    std::map<std::string, Cluster> links, spaces, switches;
    for (std::size_t i = 0; i < all_.links.value().size(); ++i)
      links[likeness_of_link(all_, i)].push_back(i);
    Cluster hosts;
    for (std::size_t i = 0; i < all_.node_count(); ++i) {
      const std::string likeness = likeness_of_node(all_, static_cast<NodeId>(i));
      if (i >= all_.spaces.size()) {
        switches[likeness].push_back(i - all_.spaces.size());
        continue;
      }
      spaces[likeness].push_back(i);
      if (is_host(all_.spaces[i].kind)) hosts.push_back(i);
    }
    for (const auto& [likeness, alike] : links) {
      for (const Cluster& cluster : split(alike, link_bandwidth)) {
        add_rate(link_bandwidth, cluster);
        if (std::ranges::any_of(
                cluster, [&](std::size_t i) { return evidence_.crossed_both_ways.contains(i); }))
          add_rate(both_ways, cluster);
        add_time(latency, cluster);
      }
    }
    for (const auto& [likeness, alike] : switches) add_rate(switch_bandwidth, alike);
    for (const auto& [likeness, alike] : spaces) {
      for (const FigureKey key :
           {space_bandwidth, read_bandwidth, write_bandwidth, pageable_upload, pageable_download}) {
        for (const Cluster& cluster : split(alike, key)) add_rate(key, cluster);
      }
      if (!is_host(all_.spaces[alike.front()].kind)) add_time(copy_overhead, alike);
    }
    add_time(copy_overhead, hosts);
    std::ranges::stable_sort(unknowns_, {}, &Unknown::key);
    return std::move(unknowns_);
  }

 private:
  Load load_on(FigureKey key, std::size_t owner) const {
    const auto found = evidence_.rates.find({key, owner});
    return found == evidence_.rates.end() ? Load{} : found->second;
  }

  std::vector<Cluster> split(const Cluster& alike, FigureKey key) const {
    // For lack of direct copies, staged ones tell links apart.
    const bool by_staged =
        key == FigureKey::link_bandwidth &&
        std::ranges::none_of(alike, [&](std::size_t i) { return load_on(key, i).direct > 0; });
    std::vector<std::pair<double, std::size_t>> parts;
    for (const std::size_t i : alike)
      parts.emplace_back(by_staged ? load_on(key, i).lone : load_on(key, i).own, i);
    return clusters_of(std::move(parts));
  }

  void add_rate(FigureKey key, const Cluster& owners) {
    const bool pageable = key == FigureKey::pageable_upload || key == FigureKey::pageable_download;
    Unknown unknown;
    for (const std::size_t owner : owners) {
      if (pageable && all_.spaces[owner].kind != SpaceKind::unpinned_host) continue;
      unknown.figures.push_back({key, owner});
      unknown.load.raise_to(load_on(key, owner));
    }
    unknown.value = unknown.load.any;
    if (unknown.value > 0) unknowns_.push_back(std::move(unknown));
  }

  void add_time(FigureKey key, const Cluster& owners) {
    Unknown unknown;
    for (const std::size_t owner : owners) {
      unknown.figures.push_back({key, owner});
      if (const auto found = evidence_.times.find({key, owner}); found != evidence_.times.end())
        unknown.value = std::max(unknown.value, found->second);
    }
    if (unknown.value > 0) unknowns_.push_back(std::move(unknown));
  }

  const Description& all_;
  const Evidence& evidence_;
  std::vector<Unknown> unknowns_;
};

}  // namespace

std::vector<Unknown> choose_unknowns(const Description& description, const Evidence& evidence) {
  return UnknownChooser{description, evidence}.choose();
}

Description with_values(Description description, const std::vector<Unknown>& unknowns) {
  for (const Unknown& unknown : unknowns) {
    if (!unknown.used) continue;
    for (const FigureId figure : unknown.figures) set_figure(description, figure, unknown.value);
  }
  even_out_rates(description);
  return description;
}

}  // namespace memspace::topo
