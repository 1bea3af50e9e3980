#include <fmt/core.h>
#include <memspace/topology.h>

#include <algorithm>
#include <array>

#include "topology/routes.h"
#include "topology/support/files.h"
#include "topology/support/words.h"
#include "topology/yaml/tree.h"

namespace memspace {
namespace {

// From nodes=4,link=25GB/s.
topo::ParameterValues parameter_values(std::string_view list) {
  topo::ParameterValues values;
  while (!list.empty()) {
    const std::string_view setting = list.substr(0, list.find(','));
    list.remove_prefix(std::min(list.size(), setting.size() + 1));
    const std::size_t equals = setting.find('=');
    if (equals == std::string_view::npos || equals + 1 == setting.size()) {
      throw InputError{fmt::format(
          "'{}' sets no param of the topology; write TOPOLOGY:NAME=VALUE,NAME=VALUE", setting)};
    }
    values[std::string{setting.substr(0, equals)}] = setting.substr(equals + 1);
  }
  return values;
}

}  // namespace

std::string_view to_string(SpaceKind kind) {
  constexpr std::array<std::string_view, 4> names{"device", "pinned_host", "unpinned_host",
                                                  "managed"};
  return names[index_of(kind)];
}

Topology Topology::load(const std::string& file_or_name) {
  namespace fs = std::filesystem;
  fs::path file = file_or_name;
  std::error_code ignored;
  const std::size_t colon = file_or_name.rfind(':', file_or_name.rfind('='));
  if (colon != std::string::npos && file_or_name.find('=', colon) != std::string::npos &&
      !fs::exists(file, ignored)) {
    return topo::with_parameters(
        load(file_or_name.substr(0, colon)),
        parameter_values(std::string_view{file_or_name}.substr(colon + 1)));
  }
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
