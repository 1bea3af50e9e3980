#include <memspace/op.h>

#include "topology/distance.h"

namespace memspace {

SpaceId space_of(const Place& place, const Topology& topology) {
  if (const auto* device = std::get_if<DeviceId>(&place)) {
    return topology.device(*device).default_space;
  }
  return std::get<SpaceId>(place);
}

std::optional<SpaceId> space_of(DeviceId device, SpaceKind kind, const Topology& topology) {
  const SpaceId home = topology.device(device).default_space;
  if (kind == SpaceKind::device || kind == topology.space(home).kind) return home;
  const auto distance = [&](SpaceId space) { return topo::distance(topology, home, space); };
  std::optional<SpaceId> nearest;
  for (std::size_t i = 0; i < topology.spaces().size(); ++i) {
    const auto space = static_cast<SpaceId>(i);
    if (topology.space(space).kind != kind || !topology.addresses(device, space)) continue;
    if (!nearest || distance(space) < distance(*nearest)) nearest = space;
  }
  return nearest;
}

std::string_view to_string(Mode mode) {
  constexpr std::array<std::string_view, 4> names{"copy", "may-alias", "alias", "donate"};
  return names[index_of(mode)];
}

std::string_view op::to_string(ComplexPart part) {
  return part == ComplexPart::real ? "real" : "imag";
}

std::string_view op::to_string(Lazy lazy) { return lazy == Lazy::conj ? "conj" : "neg"; }

}  // namespace memspace
