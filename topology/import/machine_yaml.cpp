// Writes an imported machine as YAML that a person would want to edit.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bitset>

#include "topology/import/machine.h"
#include "topology/support/words.h"
#include "topology/yaml/names.h"
#include "topology/yaml/tree.h"

namespace memspace::topo {
namespace {

using NameList = std::vector<std::string>;

// The keys of an entry after its name or ends, and what the comment beside it says of them.
struct Fields {
  std::string keys;
  std::string comment;
  auto operator<=>(const Fields&) const = default;

  Fields& remark(const std::string& text) {
    if (!text.empty()) comment += (comment.empty() ? "" : "; ") + text;
    return *this;
  }
  Fields& add(const std::string& key, const Figure& figure) {
    constexpr std::array bases{"read", "measured", "given", "assumed"};
    if (!figure) return key == "latency" ? *this : remark(key + " unknown");
    const std::string value =
        key == "capacity" ? exact_bytes(static_cast<std::uint64_t>(std::min(figure->value, 0x1p63)))
        : key == "latency" ? format_seconds(figure->value)
                           : format_bandwidth(figure->value);
    keys += fmt::format(", {}: {}", key, value);
    return remark(fmt::format("{} {}", key, bases.at(static_cast<std::size_t>(figure->basis))));
  }
};

std::string entry_line(const std::string& start, const Fields& fields) {
  return fmt::format("  - {{{}{}}}{}\n", start, fields.keys,
                     fields.comment.empty() ? "" : "  # " + one_line(fields.comment));
}

// Entries with consecutive numbers and the same fields become one, with a range for a name.
std::string numbered_entries(const std::string& stem, const std::map<int, Fields>& entries) {
  std::string text;
  for (auto first = entries.begin(); first != entries.end();) {
    int last = first->first;
    auto next = std::next(first);
    for (; next != entries.end() && next->first == last + 1 && next->second == first->second;
         ++next)
      ++last;
    Fields fields = first->second;
    std::string name = stem + std::to_string(first->first);
    if (last == first->first) {
      fields.keys = with_index(fields.keys, last);
    } else {
      name += fmt::format("..{}", last);
    }
    text += entry_line("name: " + name, fields);
    first = next;
  }
  return text;
}

class LinkLines {
 public:
  void add(const std::string& a, const std::string& b, const std::string& what,
           const Figure& bandwidth, const Figure& latency = {}) {
    const Fields fields = Fields{}.remark(what).add("bandwidth", bandwidth).add("latency", latency);
    const auto [entry, fresh] = pairs_.try_emplace(fields);
    if (fresh) order_.push_back(fields);
    entry->second.emplace_back(a, b);
  }

  std::string text() const {
    std::string text;
    for (const Fields& fields : order_) {
      for (const std::string& ends : ends_of(pairs_.at(fields))) text += entry_line(ends, fields);
    }
    return text.empty() ? "links: []\n" : "links:\n" + text;
  }

 private:
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  static std::string one_or_list(const NameList& names) {
    const NameList brief = with_ranges(names);
    return brief.size() == 1 ? brief.front() : yaml_list(brief);
  }

  // As one entry, if the pairs are such as hbm0 and pcie0, hbm1 and pcie0, hbm2 and pcie1...
  static std::optional<std::string> as_repeated_entry(const Pairs& pairs) {
    const auto [a, b] = pairs.front();
    const auto each = std::ranges::count(pairs, b, &Pairs::value_type::second);
    if (pairs.size() < 3 || each == std::ssize(pairs)) return std::nullopt;
    const std::string left = a.substr(0, a.size() - 1) + "$i";
    const std::string right =
        b.substr(0, b.size() - 1) + (each == 1 ? "$i" : fmt::format("$(i/{})", each));
    for (std::int64_t i = 0; i < std::ssize(pairs); ++i) {
      if (pairs[i] != std::pair{with_index(left, i), with_index(right, i)}) return std::nullopt;
    }
    return fmt::format("between: [{}, {}], count: {}", left, right, pairs.size());
  }

  static NameList ends_of(const Pairs& pairs) {
    NameList members;
    NameList hubs;
    std::map<std::string, NameList> spokes;
    std::set<std::string> seen;
    for (const auto& [a, b] : pairs) {
      for (const std::string& name : {a, b}) {
        if (seen.insert(name).second) members.push_back(name);
      }
      if (!spokes.contains(b)) hubs.push_back(b);
      spokes[b].push_back(a);
    }
    if (members.size() > 2 && pairs.size() == members.size() * (members.size() - 1) / 2) {
      return {"all_to_all: " + yaml_list(with_ranges(members))};
    }
    if (const auto line = as_repeated_entry(pairs)) return {*line};
    NameList lines;
    for (const std::string& hub : hubs)
      lines.push_back(fmt::format("between: [{}, {}]", one_or_list(spokes[hub]), hub));
    return lines;
  }

  std::vector<Fields> order_;
  std::map<Fields, Pairs> pairs_;
};

std::string hbm(int number) { return "hbm" + std::to_string(number); }

std::string upper_end(const Uplink& uplink) {
  return uplink.parent ? fmt::format("pcie{}", *uplink.parent)
                       : fmt::format("ram{}", uplink.numa_node);
}

std::string devices_yaml(const Machine& machine) {
  std::map<int, Fields> gpus;
  for (const auto& [number, gpu] : machine.gpus)
    gpus[number] = {", kind: gpu, default: hbm$i", gpu.model};
  return fmt::format("devices:\n  - {{name: cpu, kind: cpu, default: ram{}}}\n",
                     machine.numa_nodes.begin()->first) +
         numbered_entries("gpu", gpus);
}

std::string spaces_yaml(const Machine& machine) {
  std::map<int, Fields> rams, pinned, hbms, cxls;
  bool coherent = false;
  for (const auto& [number, gpu] : machine.gpus) {
    coherent = coherent || gpu.coherent;
    pinned[gpu.uplink.numa_node] = {", kind: pinned_host, backed_by: ram$i, devices: [cpu, gpu*]"};
    hbms[number] =
        Fields{", kind: device"}.add("capacity", gpu.capacity).add("bandwidth", gpu.bandwidth);
    if (machine.gpus_forward()) hbms[number].keys += ", forwards: true";
    hbms[number].keys += gpu.coherent ? ", devices: [cpu, gpu$i]" : ", devices: [gpu$i]";
  }
  for (const auto& [number, node] : machine.numa_nodes) {
    rams[number] = Fields{", kind: unpinned_host", node.sort}
                       .add("capacity", node.capacity)
                       .add("bandwidth", node.bandwidth);
    rams[number].keys +=
        coherent ? ", forwards: true, devices: [cpu, gpu*]" : ", forwards: true, devices: [cpu]";
  }
  for (const auto& [number, memory] : machine.cxl) {
    cxls[number] = Fields{", kind: device", memory.sort}.add("capacity", memory.capacity);
    cxls[number].keys += ", devices: [cpu]";
  }
  return "spaces:\n" + numbered_entries("ram", rams) + numbered_entries("pinned", pinned) +
         numbered_entries("hbm", hbms) + numbered_entries("cxl", cxls);
}

std::string switches_yaml(const Machine& machine) {
  std::map<int, Fields> pcie, fabrics;
  for (int i = 0; i < std::ssize(machine.switches); ++i) pcie[i];
  for (int i = 0; i < machine.fabrics(); ++i) fabrics[i];
  const std::string entries =
      numbered_entries("pcie", pcie) + numbered_entries(machine.fabric_name, fabrics);
  return entries.empty() ? "" : "switches:\n" + entries;
}

std::string links_yaml(const Machine& machine) {
  const auto fabric = [&](int number) { return machine.fabric_name + std::to_string(number); };
  LinkLines lines;
  for (const auto& [a, first] : machine.numa_nodes) {
    for (const auto& [b, second] : machine.numa_nodes) {
      if (a < b)
        lines.add(fmt::format("ram{}", a), fmt::format("ram{}", b), "between NUMA nodes",
                  machine.numa_link);
    }
  }
  for (std::size_t i = 0; i < machine.switches.size(); ++i) {
    lines.add(fmt::format("pcie{}", i), upper_end(machine.switches[i]), "PCIe uplink",
              machine.switches[i].bandwidth);
  }
  for (const auto& [number, gpu] : machine.gpus) {
    lines.add(hbm(number), upper_end(gpu.uplink), gpu.coherent ? "coherent link" : "PCIe",
              gpu.uplink.bandwidth, gpu.uplink.latency);
  }
  for (const auto& [number, memory] : machine.cxl) {
    lines.add(fmt::format("cxl{}", number), upper_end(memory.uplink), "CXL",
              memory.uplink.bandwidth);
  }
  for (const FastLink& link : machine.fast_links) {
    const std::string what = link.lanes > 0
                                 ? fmt::format("{} x {}", link.lanes, machine.fast_link_name)
                                 : machine.fast_link_name;
    lines.add(hbm(link.gpu), link.to_fabric ? fabric(link.other) : hbm(link.other), what,
              link.bandwidth, link.latency);
  }
  for (int i = 1; i < machine.fabrics(); ++i) {
    lines.add(fabric(i), fabric(0), "between switches", machine.fabric_trunk);
  }
  return lines.text();
}

// Covers the pairs that lack peer access with few groups, greedily.
std::string no_peer_yaml(const Machine& machine) {
  using GpuSet = std::bitset<max_import_parts>;  // by position in `numbers`
  std::vector<int> numbers;
  for (const auto& [number, gpu] : machine.gpus) numbers.push_back(number);
  std::vector<GpuSet> apart(numbers.size());
  for (std::size_t a = 0; a < numbers.size(); ++a) {
    for (std::size_t b = 0; b < numbers.size(); ++b)
      apart[a].set(b, a != b && !machine.peers->contains(std::minmax(numbers[a], numbers[b])));
  }
  std::string text;
  std::vector<GpuSet> uncovered = apart;
  for (std::size_t a = 0; a < numbers.size(); ++a) {
    for (std::size_t b = a + 1; b < numbers.size(); ++b) {
      if (!uncovered[a][b]) continue;
      std::set<std::size_t> group{a, b};
      GpuSet apart_from_all = apart[a] & apart[b];
      for (std::size_t other = 0; other < numbers.size(); ++other) {
        if (!apart_from_all[other]) continue;
        group.insert(other);
        apart_from_all &= apart[other];
      }
      NameList names;
      for (const std::size_t member : group) {
        names.push_back(hbm(numbers[member]));
        for (const std::size_t other : group) uncovered[member][other] = false;
      }
      text += "  - " + yaml_list(with_ranges(names)) + "\n";
    }
  }
  return text.empty() ? "" : "no_peer:\n" + text;
}

}  // namespace

std::string one_line(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c > '~'; }, ' ');
  return text;
}

std::string machine_yaml(const Machine& machine, const std::string& name) {
  std::string text = fmt::format(
      "# From {}. Each figure is marked: read from the source, measured, given by a flag,\n"
      "# or assumed. ramN is NUMA node N; it forwards because it stands for its CPU's bus too.\n",
      machine.source);
  for (const std::string& note : machine.notes) text += "# " + one_line(note) + "\n";
  for (const std::string& warning : machine.warnings)
    text += "# Warning: " + one_line(warning) + "\n";
  return text + "version: 1\nname: " + yaml_scalar(name) + "\n" + devices_yaml(machine) +
         spaces_yaml(machine) + switches_yaml(machine) + links_yaml(machine) +
         no_peer_yaml(machine);
}

}  // namespace memspace::topo
