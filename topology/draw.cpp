#include "topology/draw.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "topology/explain.h"
#include "topology/graph.h"
#include "topology/support/every.h"
#include "topology/support/lists.h"
#include "topology/support/process.h"
#include "topology/support/words.h"
#include "topology/yaml/names.h"

namespace memspace::topo {
namespace {

constexpr std::size_t most_drawn_singly = 10;

struct Box {
  std::string name;
  std::string details;  // lines, each after a newline
  std::string style;
};

enum class Tie : std::uint8_t { link, one_way_link, addresses, face_of };

struct Line {
  std::size_t from = 0;
  std::size_t to = 0;
  Tie tie = Tie::link;
  std::string label;
  auto operator<=>(const Line&) const = default;
};

struct Picture {
  std::vector<Box> boxes;  // the spaces, the switches, then the devices
  std::vector<Line> lines;
};

// Graphviz reads backslashes and HTML entities inside a quoted label.
std::string dot_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    if (c == '\n') {
      quoted += "\\n";
    } else if (c == '&') {
      quoted += "&amp;";
    } else {
      quoted += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return quoted + '"';
}

Box space_box(const Topology::Graph& graph, std::size_t index) {
  const Space& space = graph.description.spaces[index];
  std::string details = fmt::format("\n{}", to_string(space.kind));
  if (space.capacity && !space.backed_by) details += ", " + format_bytes(*space.capacity);
  if (read_rate(space)) details += "\n" + rates_text(space);
  if (space.forwards) details += "\nforwards";
  if (!graph.no_peer_groups[index].empty()) details += "\nunder no_peer";
  const bool shared = space.devices.size() > 1;
  if (shared) details += fmt::format("\nSHARED by {} devices", space.devices.size());
  return {space.name, details,
          shared ? R"(shape=box, fillcolor="#ffd9a0", color="#c05a00", penwidth=2.5)"
                 : R"(shape=box, fillcolor="#dcebfa")"};
}

std::string link_label(const Link& link) {
  const std::string label = link.bandwidth ? format_bandwidth(*link.bandwidth) : "unknown speed";
  return link.both_ways ? label + "\n" + format_bandwidth(*link.both_ways) + " both ways" : label;
}

Picture picture_of(const Topology::Graph& graph) {
  const Description& all = graph.description;
  Picture picture;
  for (std::size_t i = 0; i < all.spaces.size(); ++i) {
    picture.boxes.push_back(space_box(graph, i));
    for (const DeviceId device : all.spaces[i].devices) {
      picture.lines.push_back({all.node_count() + index_of(device), i, Tie::addresses});
    }
    if (const auto backing = all.spaces[i].backed_by)
      picture.lines.push_back({i, index_of(*backing), Tie::face_of});
  }
  for (const auto& [name, bandwidth] : all.switches) {
    picture.boxes.push_back({name, bandwidth ? "\n" + format_bandwidth(*bandwidth) : "",
                             R"(shape=hexagon, fillcolor="#eeeeee")"});
  }
  for (const Device& device : all.devices) {
    const std::string context = device.context.empty() ? "" : "\ncontext " + device.context;
    const std::string kind = device.name.starts_with(device.kind) ? "" : "\n" + device.kind;
    picture.boxes.push_back({device.name, kind + context, R"(shape=ellipse, fillcolor="#d9f0d3")"});
  }
  for (const Link& link : graph.links) {
    picture.lines.push_back({index_of(link.from), index_of(link.to),
                             link.one_way ? Tie::one_way_link : Tie::link, link_label(link)});
  }
  return picture;
}

// Numbers equal keys alike, in order of first appearance.
template <typename Key>
std::vector<std::size_t> number_alike(const std::vector<Key>& keys) {
  std::map<Key, std::size_t> numbers;
  return transformed(
      keys, [&](const Key& key) { return numbers.try_emplace(key, numbers.size()).first->second; });
}

// Boxes are alike if they read the same but for a number, and so do their neighbours, and theirs.
std::vector<std::size_t> group_alike(const Picture& picture) {
  constexpr int rounds = 4;
  if (picture.boxes.size() <= most_drawn_singly) return every<std::size_t>(picture.boxes.size());
  std::vector<std::string> texts;
  for (const Box& box : picture.boxes) {
    texts.push_back(box.name.substr(0, box.name.find_last_not_of("0123456789") + 1) + box.details +
                    box.style);
  }
  std::vector<std::size_t> groups = number_alike(texts);
  for (int round = 0; round < rounds; ++round) {
    std::vector<std::pair<std::size_t, std::vector<Line>>> views(groups.size());
    for (const Line& line : picture.lines) {
      views[line.from].second.push_back({0, groups[line.to], line.tie, line.label});
      views[line.to].second.push_back(
          {line.tie != Tie::link, groups[line.from], line.tie, line.label});
    }
    for (std::size_t i = 0; i < views.size(); ++i) {
      views[i].first = groups[i];
      std::sort(views[i].second.begin(), views[i].second.end());
    }
    groups = number_alike(views);
  }
  return groups;
}

// One line for all that tie two groups in one way, with how many they are.
std::map<Line, std::size_t> lines_between(const Picture& picture,
                                          const std::vector<std::size_t>& groups) {
  std::map<Line, std::map<std::string, std::size_t>> labels;
  for (const Line& line : picture.lines) {
    Line ends{groups[line.from], groups[line.to], line.tie};
    if (ends.tie == Tie::link && ends.from > ends.to) std::swap(ends.from, ends.to);
    ++labels[ends][line.label];
  }
  std::map<Line, std::size_t> lines;
  for (const auto& [ends, counts] : labels) {
    Line line = ends;
    std::size_t total = 0;
    for (const auto& [label, count] : counts) {
      line.label += (total > 0 ? " \n " : "") +
                    (count > 1 ? fmt::format("{} \u00d7 {}", count, label) : label);
      total += count;
    }
    lines[line] = total;
  }
  return lines;
}

std::string box_statement(std::size_t group, const Box& box,
                          const std::vector<std::string>& names) {
  constexpr std::size_t longest = 40;
  if (names.size() == 1) {
    return fmt::format("  n{} [label={}, {}];\n", group, dot_string(box.name + box.details),
                       box.style);
  }
  std::string list = brief_list(names);
  if (list.size() > longest) list = fmt::format("{}, ..., {}", names.front(), names.back());
  const std::string label = fmt::format(
      "{}  (\u00d7{}){}{}", list, names.size(),
      box.details.empty() ? "" : "\neach:", box.details.empty() ? "" : " " + box.details.substr(1));
  return fmt::format("  n{} [label={}, {}, peripheries=2];\n", group, dot_string(label), box.style);
}

// `count` lines join a group of `from` boxes to one of `to`.
std::string line_statement(const Line& line, std::size_t count, std::size_t from, std::size_t to,
                           bool shared) {
  std::string label = line.label;
  std::string style = line.tie == Tie::link ? "dir=none, penwidth=1.6" : "penwidth=1.6";
  if (line.tie == Tie::face_of) {
    label = "backed by";
    style = "style=dotted, arrowhead=empty";
  } else if (line.tie == Tie::addresses) {
    label = to == 1 ? "" : count == from * to ? "all" : fmt::format("{} each", count / from);
    style = fmt::format(R"(style=dashed, arrowhead=vee, color="{0}", fontcolor="{0}")",
                        shared ? "#c05a00" : "#4d8c45");
  }
  return fmt::format("  n{} -> n{} [label={}, {}];\n", line.from, line.to,
                     dot_string(label.empty() ? "" : " " + label + " "), style);
}

}  // namespace

std::vector<std::size_t> alike_nodes(const Topology& topology) {
  std::vector<std::size_t> groups = group_alike(picture_of(topology.graph()));
  groups.resize(topology.graph().description.node_count());
  return groups;
}

std::string draw_dot(const Topology& topology, bool expand) {
  const Picture picture = picture_of(topology.graph());
  const auto groups = expand ? every<std::size_t>(picture.boxes.size()) : group_alike(picture);

  std::map<std::size_t, std::vector<std::string>> members;
  std::map<std::size_t, std::size_t> first;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    members[groups[i]].push_back(picture.boxes[i].name);
    first.try_emplace(groups[i], i);
  }
  const std::map<Line, std::size_t> lines = lines_between(picture, groups);
  if (members.size() + lines.size() > max_drawn_parts) {
    throw InputError{fmt::format(
        "the picture would have {} boxes and lines, over the limit of {}; "
        "draw {}a smaller machine",
        members.size() + lines.size(), max_drawn_parts, expand ? "without --expand, or " : "")};
  }

  const std::string caption =
      "\n" + topology.name() +
      "\ndashed: addresses    solid: link, speed per direction    orange: shared space";
  std::string dot = fmt::format(
      "digraph topology {{\n  graph [label={}, fontname=Helvetica, fontsize=11, nodesep=0.5, "
      "pad=0.2];\n"
      "  node [style=filled, fontname=Helvetica, fontsize=11];\n"
      "  edge [fontname=Helvetica, fontsize=10];\n",
      dot_string(caption));
  for (const auto& [group, names] : members)
    dot += box_statement(group, picture.boxes[first[group]], names);
  for (const auto& [line, count] : lines) {
    const bool shared =
        line.tie == Tie::addresses && topology.spaces()[first[line.to]].devices.size() > 1;
    dot += line_statement(line, count, members[line.from].size(), members[line.to].size(), shared);
  }
  return dot + "}\n";
}

// Graphviz runs as a program, so that only those who draw need it installed.
std::string dot_to_svg(const std::string& dot) {
  Process graphviz{std::vector<std::string>{"dot", "-Tsvg"}};
  graphviz.send(dot);
  const Ending ending = graphviz.finish(no_time_limit, 1 << 28);
  if (ending.clean()) return graphviz.unread();
  throw Unavailable{
      ending.number == 127
          ? "SVG needs Graphviz's dot; install the package graphviz, or write a .dot file"
          : "Graphviz's dot failed; write a .dot file and run dot on it to see why"};
}

}  // namespace memspace::topo
