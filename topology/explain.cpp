#include "topology/explain.h"

#include <fmt/format.h>

#include <algorithm>

#include "topology/routes.h"
#include "topology/support/words.h"
#include "topology/yaml/names.h"

namespace memspace::topo {
namespace {

using Row = std::vector<std::string>;

constexpr std::size_t most_rows = 64;
constexpr std::size_t most_columns = 24;

std::string speed_text(const std::optional<double>& bandwidth) {
  return bandwidth ? format_bandwidth(*bandwidth) : "unknown";
}

template <typename T, typename MakeRow>
std::string listing(Row heading, const std::vector<T>& items, MakeRow make_row) {
  if (items.empty()) return "";
  std::vector<Row> rows{std::move(heading)};
  for (std::size_t i = 0; i < std::min(items.size(), most_rows); ++i)
    rows.push_back(make_row(items[i]));
  if (items.size() <= most_rows) return "\n" + table(rows);
  return fmt::format("\n{}... and {} more, which --json lists\n", table(rows),
                     items.size() - most_rows);
}

Row space_row(const Topology& topology, const Space& space) {
  std::string capacity = space.capacity ? format_bytes(*space.capacity) : "unknown";
  if (space.backed_by) capacity = "in " + topology.space(*space.backed_by).name;
  const std::string devices = brief_list(topology.graph().description.names_of(space.devices));
  return {space.name, std::string{to_string(space.kind)} + (space.forwards ? ", forwards" : ""),
          capacity, rates_text(space), space.devices.size() > 1 ? devices + " (shared)" : devices};
}

Row costs_row(const Space& space) {
  const auto rate = [](const auto& cap) { return cap ? format_bandwidth(*cap) : ""; };
  const auto time = [](double seconds) { return seconds > 0 ? format_seconds(seconds) : ""; };
  return {space.name, time(space.copy_overhead), time(space.row_overhead),
          rate(space.pageable_upload), rate(space.pageable_download)};
}

std::string costs_text(const Description& all) {
  std::vector<Space> costly = all.spaces;
  std::erase_if(costly, [](const Space& s) {
    return s.copy_overhead == 0 && s.row_overhead == 0 && !s.pageable_upload &&
           !s.pageable_download;
  });
  std::vector<Switch> limited = all.switches;
  std::erase_if(limited, [](const Switch& one) { return !one.bandwidth; });
  return listing({"space", "each copy", "each row", "pageable upload", "pageable download"}, costly,
                 costs_row) +
         listing({"switch", "bandwidth"}, limited, [](const Switch& one) {
           return Row{one.name, speed_text(one.bandwidth)};
         });
}

Row link_row(const Description& all, const Link& link) {
  return {all.name_of(link.from) + (link.one_way ? " -> " : " <-> ") + all.name_of(link.to),
          speed_text(link.bandwidth) +
              (link.both_ways ? ", " + speed_text(link.both_ways) + " both ways" : ""),
          link.latency > 0 ? format_seconds(link.latency) : ""};
}

std::string bandwidth_table(const Topology& topology) {
  const auto count = static_cast<std::uint32_t>(std::min(topology.spaces().size(), most_columns));
  std::vector<Row> rows{{""}};
  bool gaps = false;
  for (std::uint32_t from = 0; from < count; ++from) {
    rows.front().push_back(topology.spaces()[from].name);
    Row row{topology.spaces()[from].name};
    for (std::uint32_t to = 0; to < count; ++to) {
      Router& router = *topology.graph().router;
      if (router.candidates(SpaceId{from}, SpaceId{to}).empty()) {
        row.emplace_back("-");
        gaps = true;
        continue;
      }
      const Path& path = router.fastest(SpaceId{from}, SpaceId{to}, 1 << 30);
      row.push_back((path.rate ? fmt::format("{:.4g}", *path.rate / 1e9) : "?") +
                    (path.legs.size() > 1 ? "*" : ""));
    }
    rows.push_back(std::move(row));
  }
  return fmt::format(
      "\nGB/s of a lone copy from row to column{} (* staged, ? unknown{})\n{}",
      count < topology.spaces().size() ? fmt::format(", for the first {} spaces", count) : "",
      gaps ? ", - no route" : "", table(rows));
}

std::string path_text(const Topology::Graph& graph, const Path& path) {
  return fmt::to_string(fmt::join(path.nodes(graph), " -> "));
}

std::string staging_text(const Topology::Graph& graph, const std::vector<Path>& candidates,
                         const Path& path) {
  const SpaceId from = path.legs.front().from;
  const SpaceId to = path.legs.back().to;
  const char* why = "no direct leg is linked, or none of known speed";
  if (!graph.share_a_context(from, to)) {
    why = "no context knows both spaces";
  } else if (!graph.may_join(from, to)) {
    why = "the spaces are listed under no_peer";
  } else if (candidates.front().legs.size() == 1) {
    why = "that is faster than a direct leg";
  }

  return fmt::format("in {}, because {}", brief_list(graph.description.names_of(path.stops())),
                     why);
}

std::string bottleneck_text(const Topology::Graph& graph, const Path& path) {
  const std::string name = name_of(graph, path.bottleneck);
  if (path.rate == path.pageable_cap)
    return fmt::format("pageable space {}, {} for one copy", name, speed_text(path.rate));
  const double passes = std::ranges::find(path.uses, path.bottleneck, &Use::resource)->passes();
  const auto node = static_cast<NodeId>(path.bottleneck);
  const Description& all = graph.description;
  const std::string text =
      all.is_space(node)
          ? fmt::format("space {}, {}", name, rates_text(all.spaces[index_of(node)]))
          : fmt::format("{} {}, {}", is_link(graph, path.bottleneck) ? "link" : "switch", name,
                        speed_text(bandwidth_of(graph, path.bottleneck)));
  if (passes < 1 - 1e-9)
    return fmt::format("{}, which carries {:.3g}% of the bytes", text, 100 * passes);
  return passes < 1 + 1e-9 ? text
                           : fmt::format("{}, which each byte passes {:.3g} times", text, passes);
}

}  // namespace

std::string rates_text(const Space& space) {
  const auto read = read_rate(space), write = write_rate(space);
  if (read == write) return read ? format_bandwidth(*read) : "";
  return fmt::format("{} read, {} written", speed_text(read), speed_text(write));
}

std::string table(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      line += fmt::format("{:{}}", row[i], widths[i] + 2);
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string describe(const Topology& topology) {
  const Description& all = topology.graph().description;
  return all.name + "\n" +
         listing({"device", "kind", "default", "context"}, all.devices,
                 [&](const Device& device) {
                   return Row{device.name, device.kind, topology.space(device.default_space).name,
                              device.context};
                 }) +
         listing({"space", "kind", "capacity", "bandwidth", "addressed by"}, all.spaces,
                 [&](const Space& space) { return space_row(topology, space); }) +
         costs_text(all) +
         listing({"link", "bandwidth", "latency"}, topology.graph().links,
                 [&](const Link& link) { return link_row(all, link); }) +
         listing({"no_peer"}, all.no_peer,
                 [&](const auto& group) { return Row{brief_list(all.names_of(group))}; }) +
         bandwidth_table(topology);
}

std::string explain_route(const Topology& topology, SpaceId from, SpaceId to, std::uint64_t bytes) {
  const Topology::Graph& graph = topology.graph();
  const std::vector<Path>& candidates = graph.router->candidates(from, to);
  const Path& path = graph.router->fastest(from, to, bytes);
  std::vector<Row> rows{
      {"route", path_text(graph, path)},
      {"staged", path.legs.size() > 1 ? staging_text(graph, candidates, path) : "no"}};
  if (path.routes > 1)
    rows.push_back({"striped", fmt::format("over {} equal routes", path.routes)});
  if (!path.rate) {
    rows.push_back({"time", "unknown: " + unknown_speed_of(graph, path)});
    rows.push_back({"chosen", "for its few links, as no route has a known speed"});
    return table(rows);
  }
  const std::string latency =
      path.latency > 0 ? ", after " + format_seconds(path.latency) + " of latency" : "";
  rows.push_back(
      {"time", fmt::format("{} for {} at {}{}", format_seconds(path.seconds(bytes).value()),
                           format_bytes(bytes), speed_text(path.rate), latency)});
  rows.push_back({"bottleneck", bottleneck_text(graph, path)});
  rows.push_back({"chosen", candidates.size() == 1
                                ? "as no other route allowed is wider or has less latency"
                                : "as the fastest for this size"});
  for (const Path& other : candidates) {
    if (&other == &path) continue;
    rows.push_back({"not taken", fmt::format("{}{}: {}", path_text(graph, other),
                                             other.legs.size() > 1 ? ", staged" : "",
                                             format_seconds(other.seconds(bytes).value()))});
  }
  return table(rows);
}

}  // namespace memspace::topo
