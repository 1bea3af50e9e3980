// Writes a topology with one line an entry, leaving out what is the default.
#include <fmt/core.h>

#include "topology/graph.h"
#include "topology/support/words.h"
#include "topology/yaml/tree.h"

namespace memspace {
namespace topo {
namespace {

std::string rate_field(const char* key, const std::optional<double>& rate) {
  return rate ? fmt::format(", {}: {}", key, exact_bandwidth(*rate)) : "";
}

std::string time_field(const char* key, double seconds) {
  return seconds != 0 ? fmt::format(", {}: {}", key, exact_seconds(seconds)) : "";
}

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
  line += rate_field("bandwidth", space.bandwidth) +
          rate_field("read_bandwidth", space.read_bandwidth) +
          rate_field("write_bandwidth", space.write_bandwidth) +
          rate_field("pageable_upload", space.pageable_upload) +
          rate_field("pageable_download", space.pageable_download) +
          time_field("copy_overhead", space.copy_overhead) +
          time_field("row_overhead", space.row_overhead);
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
  return line + rate_field("bandwidth", link.bandwidth) + rate_field("both_ways", link.both_ways) +
         time_field("latency", link.latency) + "}\n";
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
  for (const auto& [name, bandwidth] : all.switches)
    text +=
        "  - {name: " + topo::yaml_scalar(name) + topo::rate_field("bandwidth", bandwidth) + "}\n";
  if (all.links) {
    text += all.links->empty() ? "links: []\n" : "links:\n";
    for (const topo::Link& link : *all.links) text += topo::link_line(all, link);
  }
  if (!all.no_peer.empty()) text += "no_peer:\n";
  for (const auto& group : all.no_peer)
    text += "  - " + topo::yaml_list(all.names_of(group)) + "\n";
  if (all.striping != topo::Striping::switches)
    text += fmt::format("stripe: {}\n", to_string(all.striping));
  return text;
}

}  // namespace memspace
