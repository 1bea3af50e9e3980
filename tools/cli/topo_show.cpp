// `topo show` and `topo route`.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "tools/cli/commands.h"
#include "tools/cli/topology_argument.h"
#include "topology/explain.h"
#include "topology/routes.h"
#include "topology/support/words.h"

namespace memspace::cli {
namespace {

using TopoJson = nlohmann::ordered_json;

template <typename T>
TopoJson or_null(const std::optional<T>& value) {
  return value ? TopoJson(*value) : TopoJson();
}

TopoJson space_json(const topo::Description& all, const Space& space) {
  return {{"name", space.name},
          {"kind", to_string(space.kind)},
          {"devices", all.names_of(space.devices)},
          {"capacity", or_null(space.capacity)},
          {"bandwidth", or_null(space.bandwidth)},
          {"alignment", space.alignment},
          {"backed_by",
           space.backed_by ? TopoJson(all.spaces[index_of(*space.backed_by)].name) : TopoJson()},
          {"forwards", space.forwards},
          {"color", space.color},
          {"read_bandwidth", or_null(space.read_bandwidth)},
          {"write_bandwidth", or_null(space.write_bandwidth)},
          {"pageable_upload", or_null(space.pageable_upload)},
          {"pageable_download", or_null(space.pageable_download)},
          {"copy_overhead", space.copy_overhead},
          {"row_overhead", space.row_overhead}};
}

TopoJson link_json(const topo::Description& all, const topo::Link& link) {
  TopoJson json;
  if (link.one_way) {
    json["from"] = all.name_of(link.from);
    json["to"] = all.name_of(link.to);
  } else {
    json["between"] = std::vector{all.name_of(link.from), all.name_of(link.to)};
  }
  json["bandwidth"] = or_null(link.bandwidth);
  json["both_ways"] = or_null(link.both_ways);
  json["latency"] = link.latency;
  return json;
}

TopoJson topology_json(const Topology& topology) {
  const topo::Description& all = topology.graph().description;
  TopoJson json{{"version", 1}, {"name", all.name}};
  for (const char* key : {"devices", "spaces", "switches", "links", "no_peer"})
    json[key] = TopoJson::array();
  for (const Device& device : all.devices) {
    json["devices"].push_back(
        {{"name", device.name},
         {"kind", device.kind},
         {"default", topology.space(device.default_space).name},
         {"context", device.context.empty() ? TopoJson() : TopoJson(device.context)}});
  }
  for (const Space& space : all.spaces) json["spaces"].push_back(space_json(all, space));
  for (const auto& [name, bandwidth] : all.switches)
    json["switches"].push_back({{"name", name}, {"bandwidth", or_null(bandwidth)}});
  for (const topo::Link& link : topology.graph().links)
    json["links"].push_back(link_json(all, link));
  for (const auto& group : all.no_peer) json["no_peer"].push_back(all.names_of(group));
  if (all.striping != topo::Striping::switches) json["stripe"] = to_string(all.striping);
  return json;
}

TopoJson route_json(const Topology::Graph& graph, const topo::Path& path, std::uint64_t bytes) {
  const auto staged_in = graph.description.names_of(path.stops());
  return {{"path", path.nodes(graph)},
          {"staged", !staged_in.empty()},
          {"staged_in", staged_in},
          {"striped_over", path.routes},
          {"bytes", bytes},
          {"seconds", or_null(path.seconds(bytes))},
          {"bandwidth", or_null(path.rate)},
          {"latency", path.latency},
          {"bottleneck", path.rate ? TopoJson(topo::name_of(graph, path.bottleneck)) : TopoJson()}};
}

void print_topo_json(const TopoJson& json) {
  fmt::print("{}\n", json.dump(-1, ' ', false, TopoJson::error_handler_t::replace));
}

SpaceId space_named(const Topology& topology, const std::string& name) {
  if (const auto space = topology.find_space(name)) return *space;
  if (const auto device = topology.find_device(name)) return topology.device(*device).default_space;
  std::vector<std::string> known;
  for (const Space& space : topology.spaces()) known.push_back(space.name);
  for (const Device& device : topology.devices()) known.push_back(device.name);
  throw InputError{fmt::format("{} has no space or device '{}'; {}", topology.name(), name,
                               suggest(name, known))};
}

struct ShowArguments {
  TopologyArgument topology;
  std::string from, to, bytes = "1GiB";
  bool yaml = false, json = false;
};

Exit show_topology(const ShowArguments& given) {
  const Topology topology = given.topology.load();
  if (given.json) {
    print_topo_json(topology_json(topology));
  } else {
    fmt::print("{}", given.yaml ? topology.yaml() : topo::describe(topology));
  }
  return Exit::agreed;
}

Exit show_route(const ShowArguments& given) {
  const Topology topology = given.topology.load();
  const SpaceId from = space_named(topology, given.from);
  const SpaceId to = space_named(topology, given.to);
  const bool bare = given.bytes.find_first_not_of("0123456789") == std::string::npos;
  const std::uint64_t bytes = parse_bytes(bare ? given.bytes + " B" : given.bytes);
  warn_if_it_may_be_bits(given.bytes, "--bytes");
  if (given.json) {
    print_topo_json(
        route_json(topology.graph(), topology.graph().router->fastest(from, to, bytes), bytes));
  } else {
    fmt::print("{}", topo::explain_route(topology, from, to, bytes));
  }
  return Exit::agreed;
}

}  // namespace

std::vector<Command> topo_show_commands() {
  const auto given = std::make_shared<ShowArguments>();
  return {{"topo show",
           "List a topology's devices, spaces and links, and the bandwidth between spaces",
           {"memspace topo show dgx-h100", "memspace topo show random --seed 7 --yaml"},
           {given->topology.option("topology"),
            given->topology.seed_option(),
            {"--yaml", "Print it as YAML, expanded", &given->yaml},
            {"--json", "Print one JSON object, in bytes and seconds", &given->json}},
           [given] { return show_topology(*given); }},
          {"topo route",
           "Explain the route of a copy, with its time and its bottleneck",
           {"memspace topo route two-gpus-no-peer hbm0 hbm1",
            "memspace topo route dgx-1 gpu0 gpu5 --bytes 4KiB"},
           {given->topology.option("topology"),
            {"from", "A space, or a device for its default space", &given->from, true},
            {"to", "Likewise", &given->to, true},
            {"--bytes", "The size of the copy (default 1GiB)", &given->bytes},
            given->topology.seed_option(),
            {"--json", "Print one JSON object", &given->json}},
           [given] { return show_route(*given); }}};
}

}  // namespace memspace::cli
