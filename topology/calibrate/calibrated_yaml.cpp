// Writes a calibrated topology, with the origin of each figure in a comment.
#include <fmt/format.h>

#include <array>
#include <sstream>

#include "topology/calibrate/calibrate.h"
#include "topology/import/machine.h"

namespace memspace::topo {
namespace {

class OriginComments {
 public:
  OriginComments(const Fit& fit, const Remarks& remarks) : fit_{fit}, remarks_{remarks} {}

  // Of the entry at that position in that section of the YAML.
  std::string comment(const std::string& section, std::size_t i) {
    using enum FigureKey;
    const Description& all = fit_.description;
    parts_.clear();
    if (section == "devices:" && remarks_.models.contains(all.devices[i].name)) {
      parts_.push_back(remarks_.models.at(all.devices[i].name));
    } else if (section == "spaces:") {
      add_space(all.spaces[i], i);
    } else if (section == "switches:") {
      add({switch_bandwidth, i}, all.switches[i].bandwidth);
    } else if (section == "links:") {
      const Link& link = all.links.value()[i];
      if (!link.bandwidth) parts_.emplace_back("bandwidth unknown");
      add({link_bandwidth, i}, link.bandwidth);
      add({both_ways, i}, link.both_ways);
      add({latency, i}, link.latency);
    }
    return fmt::to_string(fmt::join(parts_, "; "));
  }

 private:
  void add_space(const Space& space, std::size_t i) {
    using enum FigureKey;
    if (space.capacity && !space.backed_by)
      add_unfitted("capacity", static_cast<double>(*space.capacity));
    // One direction's rate may stand for both.
    FigureId whole{space_bandwidth, i};
    if (!space.read_bandwidth && !space.write_bandwidth) {
      for (const FigureKey key : {read_bandwidth, write_bandwidth}) {
        if (fit_.origins.contains({key, i})) whole.key = key;
      }
    }
    add(whole, space.bandwidth, "bandwidth");
    add({read_bandwidth, i}, space.read_bandwidth);
    add({write_bandwidth, i}, space.write_bandwidth);
    add({pageable_upload, i}, space.pageable_upload);
    add({pageable_download, i}, space.pageable_download);
    add({copy_overhead, i}, space.copy_overhead);
    if (space.row_overhead > 0) add_unfitted("row_overhead", space.row_overhead);
  }

  void add(FigureId figure, std::optional<double> value, const char* name = nullptr) {
    constexpr std::array words{"measured", "fitted", "fitted, a lower bound"};
    if (value.value_or(0) == 0) return;
    if (name == nullptr) name = to_string(figure.key);
    const auto origin = fit_.origins.find(figure);
    if (origin == fit_.origins.end()) return add_unfitted(name, value.value_or(0));
    parts_.push_back(fmt::format("{} {}", name, words.at(index_of(origin->second))));
  }

  void add_unfitted(const char* name, double value) {
    parts_.push_back(
        fmt::format("{} {}", name, remarks_.given.contains(value) ? "given" : "assumed"));
  }

  const Fit& fit_;
  const Remarks& remarks_;
  std::vector<std::string> parts_;
};

}  // namespace

std::string calibrated_yaml(const Calibration& calibration, const Remarks& remarks) {
  std::string text = fmt::format(
      "# Fitted to the output of {}.\n"
      "# Each figure is marked: measured by a transfer that ran alone, fitted, or assumed.\n#\n",
      fmt::join(calibration.tools, ", "));
  std::istringstream report{calibration_report(calibration)};
  for (std::string line; std::getline(report, line);) text += "# " + one_line(line) + "\n";

  // Topology::yaml() writes the entries of each section in order, one to a line.
  OriginComments comments{calibration.fit, remarks};
  std::istringstream yaml{make_topology(calibration.fit.description).yaml()};
  std::string section;
  std::size_t entry = 0;
  for (std::string line; std::getline(yaml, line);) {
    if (!line.starts_with("  - ")) {
      section = line;
      entry = 0;
    } else if (const std::string comment = comments.comment(section, entry++); !comment.empty()) {
      line += "  # " + one_line(comment);
    }
    text += line + "\n";
  }
  return text;
}

}  // namespace memspace::topo
