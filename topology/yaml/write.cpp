// Writes a topology with one line an entry, leaving out what is the default.
#include <fmt/core.h>

#include "topology/graph.h"
#include "topology/support/words.h"
#include "topology/yaml/tree.h"

namespace memspace {
namespace topo {
namespace {

std::string device_line(const Description& all, const Device& device) {
  return fmt::format("  - {{name: {}, kind: {}, default: {}{}}}\n", yaml_scalar(device.name),
                     yaml_scalar(device.kind), yaml_scalar(all.space(device.default_space).name),
                     device.context.empty() ? "" : ", context: " + yaml_scalar(device.context));
}

std::string space_line(const Description& all, const Space& space) {
  std::string line =
      fmt::format("  - {{name: {}, kind: {}", yaml_scalar(space.name), to_string(space.kind));
  if (space.backed_by) {
    line += ", backed_by: " + yaml_scalar(all.space(*space.backed_by).name);
  } else if (space.capacity) {
    line += ", capacity: " + exact_bytes(*space.capacity);
  }
  if (space.bandwidth) line += ", bandwidth: " + exact_bandwidth(*space.bandwidth);
  if (space.alignment != 1) line += ", alignment: " + exact_bytes(space.alignment);
  if (space.forwards) line += ", forwards: true";
  if (space.color != default_color(space.kind)) line += fmt::format(", color: {}", space.color);
  return line + ", devices: " + yaml_list(all.names_of(space.devices)) + "}\n";
}

std::string link_line(const Description& all, const Link& link) {
  const std::string from = yaml_scalar(all.name_of(link.from));
  const std::string to = yaml_scalar(all.name_of(link.to));
  std::string line = link.one_way ? fmt::format("  - {{from: {}, to: {}", from, to)
                                  : fmt::format("  - {{between: [{}, {}]", from, to);
  if (link.bandwidth) line += ", bandwidth: " + exact_bandwidth(*link.bandwidth);
  if (link.both_ways) line += ", both_ways: " + exact_bandwidth(*link.both_ways);
  if (link.latency != 0) line += ", latency: " + exact_seconds(link.latency);
  return line + "}\n";
}

}  // namespace
}  // namespace topo

std::string Topology::yaml() const {
  const topo::Description& all = graph_->description;
  std::string text = "version: 1\nname: " + topo::yaml_scalar(all.name) + "\ndevices:\n";
  for (const Device& device : all.devices) text += topo::device_line(all, device);
  text += "spaces:\n";
  for (const Space& space : all.spaces) text += topo::space_line(all, space);
  if (!all.switches.empty()) text += "switches:\n";
  for (const std::string& name : all.switches)
    text += "  - {name: " + topo::yaml_scalar(name) + "}\n";
  if (all.links) {
    text += all.links->empty() ? "links: []\n" : "links:\n";
    for (const topo::Link& link : *all.links) text += topo::link_line(all, link);
  }
  if (!all.no_peer.empty()) text += "no_peer:\n";
  for (const auto& group : all.no_peer)
    text += "  - " + topo::yaml_list(all.names_of(group)) + "\n";
  return text;
}

}  // namespace memspace
