#include <fmt/core.h>
#include <memspace/topology.h>

#include <algorithm>
#include <array>

#include "topology/routes.h"
#include "topology/support/files.h"
#include "topology/support/words.h"
#include "topology/yaml/tree.h"

namespace memspace {

std::string_view to_string(SpaceKind kind) {
  constexpr std::array<std::string_view, 4> names{"device", "pinned_host", "unpinned_host",
                                                  "managed"};
  return names[index_of(kind)];
}

Topology Topology::load(const std::string& file_or_name) {
  namespace fs = std::filesystem;
  fs::path file = file_or_name;
  std::error_code ignored;
  if (!file.has_parent_path() && (!fs::exists(file, ignored) || fs::is_directory(file, ignored))) {
    const std::string name =
        lower_case((file.extension() == ".yaml" ? file.stem() : file).string());
    file = data_folder() / "configs" / (name + ".yaml");
    if (!fs::exists(file, ignored)) {
      throw InputError{fmt::format("'{}' is neither a file nor a shipped topology; {}",
                                   file_or_name, suggest(name, shipped_topologies()))};
    }
  }
  return parse(read_text(file, topo::max_yaml_bytes), file.string());
}

const std::string& Topology::name() const { return graph_->description.name; }

const std::vector<Device>& Topology::devices() const { return graph_->description.devices; }

const std::vector<Space>& Topology::spaces() const { return graph_->description.spaces; }

std::optional<DeviceId> Topology::find_device(std::string_view name) const {
  const auto found = graph_->device_ids.find(lower_case(name));
  return found == graph_->device_ids.end() ? std::nullopt : std::optional{found->second};
}

std::optional<SpaceId> Topology::find_space(std::string_view name) const {
  const auto found = graph_->space_ids.find(lower_case(name));
  return found == graph_->space_ids.end() ? std::nullopt : std::optional{found->second};
}

bool Topology::addresses(DeviceId device, SpaceId id) const {
  return std::binary_search(space(id).devices.begin(), space(id).devices.end(), device);
}

SpaceId Topology::memory_of(SpaceId space) const { return graph_->memory[index_of(space)]; }

bool Topology::share_a_context(SpaceId a, SpaceId b) const { return graph_->share_a_context(a, b); }

SpaceId Topology::host_space() const { return graph_->host; }

Route Topology::route(SpaceId from, SpaceId to, std::uint64_t bytes) const {
  const topo::Path& path = graph_->router->fastest(from, to, bytes);
  Route route{.seconds = path.seconds(bytes)};
  route.stops.reserve(path.legs.size() + 1);
  route.stops.push_back(from);
  for (const topo::Leg& leg : path.legs) route.stops.push_back(leg.to);
  return route;
}

}  // namespace memspace
