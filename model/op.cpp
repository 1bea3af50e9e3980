#include <memspace/op.h>

namespace memspace {

SpaceId space_of(const Place& place, const Topology& topology) {
  if (const auto* device = std::get_if<DeviceId>(&place)) {
    return topology.device(*device).default_space;
  }
  return std::get<SpaceId>(place);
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
