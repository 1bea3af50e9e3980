#include "topology/calibrate/figures.h"

#include <fmt/core.h>

#include <array>

namespace memspace::topo {
namespace {

std::string without_digits(std::string name) {
  std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
  return name;
}

}  // namespace

const char* to_string(FigureKey key) {
  constexpr std::array names{
      "write_bandwidth", "read_bandwidth",  "bandwidth",         "bandwidth", "both_ways",
      "bandwidth",       "pageable_upload", "pageable_download", "latency",   "copy_overhead"};
  return names.at(index_of(key));
}

void set_figure(Description& description, FigureId id, double value) {
  const auto space = [&]() -> Space& { return description.spaces[id.owner]; };
  const auto link = [&]() -> Link& { return description.links.value()[id.owner]; };
  switch (id.key) {
    case FigureKey::write_bandwidth:
      space().write_bandwidth = value;
      break;
    case FigureKey::read_bandwidth:
      space().read_bandwidth = value;
      break;
    case FigureKey::switch_bandwidth:
      description.switches[id.owner].bandwidth = value;
      break;
    case FigureKey::space_bandwidth:
      space().bandwidth = value;
      break;
    case FigureKey::both_ways:
      link().both_ways = value;
      break;
    case FigureKey::link_bandwidth:
      link().bandwidth = value;
      break;
    case FigureKey::pageable_upload:
      space().pageable_upload = value;
      break;
    case FigureKey::pageable_download:
      space().pageable_download = value;
      break;
    case FigureKey::latency:
      link().latency = value;
      break;
    case FigureKey::copy_overhead:
      space().copy_overhead = value;
      break;
  }
}

void even_out_rates(Description& description) {
  for (Space& space : description.spaces) {
    if (space.read_bandwidth && space.write_bandwidth) space.bandwidth.reset();
    if (read_rate(space).has_value() == write_rate(space).has_value()) continue;
    space.bandwidth = read_rate(space) ? read_rate(space) : write_rate(space);
    space.read_bandwidth = space.write_bandwidth = std::nullopt;
  }
}

std::string likeness_of_link(const Description& description, std::size_t link) {
  const Link& one = description.links.value()[link];
  std::string from = without_digits(description.name_of(one.from));
  std::string to = without_digits(description.name_of(one.to));
  if (!one.one_way && to < from) std::swap(from, to);
  return fmt::format("{} {} {} {}", from, to, one.one_way, one.bandwidth.value_or(0));
}

std::string likeness_of_node(const Description& description, NodeId node) {
  const auto rate = description.is_space(node) ? read_rate(description.spaces[index_of(node)])
                                               : description.switch_at(node).bandwidth;
  return fmt::format("{} {}", without_digits(description.name_of(node)), rate.value_or(0));
}

}  // namespace memspace::topo
