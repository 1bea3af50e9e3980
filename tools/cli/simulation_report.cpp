#include "tools/cli/simulation_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "topology/draw.h"
#include "topology/explain.h"
#include "topology/support/lists.h"
#include "topology/support/words.h"
#include "topology/yaml/names.h"

namespace memspace::cli {
namespace {

class SimulationReport {
 public:
  SimulationReport(const simulate::Schedule& schedule, const simulate::Timeline& timeline)
      : schedule_{schedule}, timeline_{timeline}, spaces_{schedule.topology.spaces()} {}

  nlohmann::json json() const {
    nlohmann::json json{{"seconds", time_json(timeline_.seconds)},
                        {"ops", schedule_.ops},
                        {"ops_checked_for_races", schedule_.ops_checked_for_races},
                        {"unknown_speed", nullptr},
                        {"out_of_memory", nullptr},
                        {"approximate", timeline_.approximate},
                        {"rows_taken_as_free", timeline_.free_rows.has_value()},
                        {"queues", nlohmann::json::array()},
                        {"busiest_links", nlohmann::json::array()}};
    for (std::size_t i = 0; i < spaces_.size(); ++i) {
      json["peak_bytes"][spaces_[i].name] = timeline_.peak_bytes[i];
      if (!spaces_[i].backed_by)
        json["peak_memory_bytes"][spaces_[i].name] = timeline_.peak_memory_bytes[i];
    }
    for (std::size_t i = 1; i < schedule_.lanes.size(); ++i) {
      json["queues"].push_back(
          {{"name", schedule_.lanes[i].name}, {"seconds", time_json(timeline_.lane_ends[i])}});
    }
    for (const Load& load : busiest(nullptr))
      json["busiest_links"].push_back(
          {{"name", load.name}, {"bytes", load.bytes}, {"busy", load.share}});
    if (timeline_.unknown_speed) json["unknown_speed"] = unknown_speed();
    if (const auto& full = timeline_.overflow) {
      const Space& space = spaces_[index_of(full->memory)];
      json["out_of_memory"] = {{"line", schedule_.tasks[index_of(full->task)].line},
                               {"op", schedule_.text_of(full->task)},
                               {"space", space.name},
                               {"needed", full->needed},
                               {"capacity", space.capacity.value()},
                               {"seconds", time_json(full->time)}};
    }
    return json;
  }

  std::string text() const {
    std::string text = fmt::format(
        "{} ops on {}: {}\n", schedule_.ops, schedule_.topology.name(),
        timeline_.unknown_speed ? "the time is unknown" : format_seconds(timeline_.seconds));
    if (timeline_.unknown_speed)
      text += unknown_speed() + "\nThe peaks below suppose that such transfers take no time.\n";
    if (const auto& full = timeline_.overflow) {
      const Space& space = spaces_[index_of(full->memory)];
      text += fmt::format(
          "Out of memory at {}\n{} has {} and would need {} more. The figures here suppose that it "
          "had enough.\n",
          place_of(full->task), space.name, format_bytes(space.capacity.value()),
          format_bytes(full->needed - space.capacity.value()));
    }
    const std::vector<std::size_t> alike = topo::alike_nodes(schedule_.topology);
    text += peaks_text(alike) + busiest_text(alike);
    if (timeline_.free_rows) {
      text += fmt::format(
          "\nStrides were taken as free, first at {}. Give the spaces a row_overhead to charge for "
          "them.\n",
          place_of(*timeline_.free_rows));
    }
    if (timeline_.approximate) {
      text += fmt::format(
          "\nSo many unlike transfers contend that the times are approximate: each may hold its "
          "bandwidth {:.0f}% too long.\n",
          100 * topo::sharing_tolerance);
    }
    if (schedule_.ops_checked_for_races < schedule_.ops) {
      text += fmt::format("\nOnly the first {} ops were checked for races.\n",
                          schedule_.ops_checked_for_races);
    }
    if (schedule_.expectations > 0)
      text += fmt::format("\n{} expectations were not checked; `memspace run` checks them.\n",
                          schedule_.expectations);
    return text;
  }

  std::string unknown_speed() const {
    const auto [task, path] = timeline_.unknown_speed.value();
    return fmt::format("{}: {}", place_of(task),
                       topo::unknown_speed_of(schedule_.topology.graph(), *path));
  }

 private:
  struct Load {
    std::string name;
    double bytes = 0;
    double share = 0;       // of what it could have carried in the whole time
    std::size_t count = 1;  // of alike links or spaces with these figures
  };

  nlohmann::json time_json(double seconds) const {
    return timeline_.unknown_speed ? nlohmann::json() : nlohmann::json(seconds);
  }

  std::string place_of(simulate::TaskId task) const {
    return fmt::format("line {} ({})", schedule_.tasks[index_of(task)].line,
                       schedule_.text_of(task));
  }

  // With `alike`, those that join alike nodes and have the same figures are one.
  std::vector<Load> busiest(const std::vector<std::size_t>* alike) const {
    constexpr std::size_t most = 5;
    const Topology::Graph& graph = schedule_.topology.graph();
    std::vector<Load> loads;
    std::map<std::tuple<std::size_t, std::size_t, std::string>, std::size_t> positions;
    for (std::uint32_t i = 0; !timeline_.unknown_speed && i < timeline_.carried.size(); ++i) {
      const double bytes = timeline_.carried[i];
      const topo::ResourceId id{i};
      if (bytes == 0) continue;
      const double share = timeline_.busy_seconds[i] / timeline_.seconds;
      if (alike != nullptr) {
        const auto [from, to] = topo::ends_of(graph, id);
        const auto [entry, fresh] =
            positions.try_emplace({(*alike)[index_of(from)], (*alike)[index_of(to)],
                                   fmt::format("{:.4g} {:.4g}", bytes, share)},
                                  loads.size());
        if (!fresh) {
          ++loads[entry->second].count;
          continue;
        }
      }
      loads.push_back({topo::name_of(graph, id), bytes, share});
    }
    std::ranges::stable_sort(loads, std::greater{}, &Load::share);
    loads.resize(std::min(loads.size(), most));
    return loads;
  }

  static std::string rounded(std::uint64_t bytes) {
    return fmt::format("{:.4g}", static_cast<double>(bytes));
  }

  std::uint64_t peak_of(SpaceId id) const {
    return std::max(timeline_.peak_bytes[index_of(id)], timeline_.peak_memory_bytes[index_of(id)]);
  }

  std::string list_of(const std::vector<SpaceId>& ids) const {
    constexpr std::size_t longest = 40;
    const auto names = schedule_.topology.graph().description.names_of(ids);
    std::string list = topo::brief_list(names);
    if (names.size() == 1 || list.size() <= longest) return list;
    return fmt::format("{} and {} alike", names.front(), names.size() - 1);
  }

  // For alike spaces, with the figures of each.
  std::vector<std::string> peak_row(const std::vector<SpaceId>& ids) const {
    const auto [lowest, highest] =
        std::ranges::minmax(ids, {}, [&](SpaceId id) { return peak_of(id); });
    const std::string low = format_bytes(peak_of(lowest)), high = format_bytes(peak_of(highest));
    const Space& space = spaces_[index_of(highest)];
    std::vector<std::string> row{
        list_of(ids),
        rounded(peak_of(lowest)) == rounded(peak_of(highest)) ? high : low + " to " + high,
        space.capacity ? format_bytes(*space.capacity) : "unknown"};
    if (space.backed_by) {
      auto backing = transformed(ids, [&](SpaceId id) { return schedule_.topology.memory_of(id); });
      backing.erase(std::unique(backing.begin(), backing.end()), backing.end());
      row.back() = "in " + list_of(backing);
    }
    if (const auto most = static_cast<double>(space.capacity.value_or(0)); most > 0)
      row.push_back(fmt::format("{:.0f}%", 100 * static_cast<double>(peak_of(highest)) / most));
    return row;
  }

  std::string peaks_text(const std::vector<std::size_t>& alike) const {
    // Alike spaces share a line if their peaks round to the same. Many that differ share one too.
    constexpr std::size_t most_lines_of_a_group = 8;
    std::map<std::size_t, std::vector<std::vector<SpaceId>>> groups;
    std::map<std::pair<std::size_t, std::string>, std::size_t> positions;
    for (std::uint32_t i = 0; i < spaces_.size(); ++i) {
      if (peak_of(SpaceId{i}) == 0) continue;
      auto& lines = groups[alike[i]];
      const auto [entry, fresh] =
          positions.try_emplace({alike[i], rounded(peak_of(SpaceId{i}))}, lines.size());
      if (fresh) lines.emplace_back();
      lines[entry->second].push_back(SpaceId{i});
    }
    std::vector<std::vector<std::string>> rows{{"space", "peak", "capacity", "full"}};
    for (auto& [group, lines] : groups) {
      if (lines.size() > most_lines_of_a_group) {
        std::vector<SpaceId> all;
        for (const auto& line : lines) all.insert(all.end(), line.begin(), line.end());
        std::ranges::sort(all);
        lines = {all};
      }
      for (const auto& line : lines) rows.push_back(peak_row(line));
    }
    return rows.size() > 1 ? "\n" + topo::table(rows) : "";
  }

  std::string busiest_text(const std::vector<std::size_t>& alike) const {
    std::vector<std::vector<std::string>> rows{{"busiest link or space", "busy", "carried"}};
    for (const Load& load : busiest(&alike)) {
      rows.push_back(
          {load.count > 1 ? fmt::format("{} and {} alike", load.name, load.count - 1) : load.name,
           fmt::format("{:.0f}%", 100 * load.share),
           format_bytes(static_cast<std::uint64_t>(std::min(load.bytes, 0x1p63)))});
    }
    return rows.size() > 1 ? "\n" + topo::table(rows) : "";
  }

  const simulate::Schedule& schedule_;
  const simulate::Timeline& timeline_;
  const std::vector<Space>& spaces_;
};

}  // namespace

std::string simulation_text(const simulate::Schedule& schedule,
                            const simulate::Timeline& timeline) {
  return SimulationReport{schedule, timeline}.text();
}

nlohmann::json simulation_json(const simulate::Schedule& schedule,
                               const simulate::Timeline& timeline) {
  return SimulationReport{schedule, timeline}.json();
}

}  // namespace memspace::cli
