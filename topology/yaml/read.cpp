// Reads a topology file into a description.

#include <algorithm>
#include <filesystem>

#include "topology/support/words.h"
#include "topology/yaml/links.h"

namespace memspace {
namespace topo {
namespace {

using Sort = Names::Sort;

SpaceKind read_space_kind(const Entry& entry) {
  const Yaml& value = entry.need("kind");
  const std::string word = lower_case(entry.text(value));
  std::vector<std::string> known;
  for (const SpaceKind kind :
       {SpaceKind::device, SpaceKind::pinned_host, SpaceKind::unpinned_host, SpaceKind::managed}) {
    if (word == known.emplace_back(to_string(kind))) return kind;
  }
  entry.fail(value, "'{}' is not a kind of space; {}", word, suggest(word, known));
}

class TopologyReader {
 public:
  TopologyReader(const Yaml& root, std::string_view yaml, const std::string& origin,
                 const ParameterValues& given)
      : yaml_{yaml},
        origin_{origin},
        given_{given},
        top_{root,
             origin,
             "a topology",
             {"devices", "spaces", "switches", "links", "no_peer", "name", "version", "params",
              "stripe"},
             &parameters_} {}

  Topology read() {
    read_header();
    read_parameters();
    read_striping();
    top_.need("devices");
    top_.need("spaces");
    const auto devices = declare("devices", "a device", Sort::device,
                                 {"name", "count", "kind", "default", "context"});
    const auto spaces =
        declare("spaces", "a space", Sort::space,
                {"name", "count", "kind", "devices", "capacity", "bandwidth", "alignment",
                 "backed_by", "forwards", "color", "read_bandwidth", "write_bandwidth",
                 "pageable_upload", "pageable_download", "copy_overhead", "row_overhead"});
    for (const Entry& entry :
         declare("switches", "a switch", Sort::node, {"name", "count", "bandwidth"})) {
      result_.switches.push_back({entry.name(), entry.quantity("bandwidth", parse_bandwidth)});
    }
    first_addressed_.resize(devices.size());
    for (const Entry& entry : spaces) read_space(entry);
    for (const Entry& entry : devices) read_device(entry);
    read_links();
    read_no_peer();
    try {
      return make_topology(std::move(result_));
    } catch (const Invalid& error) {
      throw InputError{origin_, names_.line_of(error.name).value_or(top_.line()), error.what()};
    }
  }

 private:
  void read_header() {
    const Yaml* version = top_.find("version");
    if (version != nullptr && top_.text(*version) != "1") {
      top_.fail(*version, "version '{}' is unknown; this program reads version 1", version->text);
    }
    const Yaml* name = top_.find("name");
    if (name != nullptr && name->kind != Yaml::Kind::text)
      top_.fail(*name, "the name is not text; give a word");
    result_.name = name != nullptr ? name->text : std::filesystem::path{origin_}.stem().string();
  }

  void read_parameters() {
    const Yaml* declared = top_.find("params");
    if (declared == nullptr) return;
    if (declared->kind != Yaml::Kind::map)
      top_.fail(*declared, "'params' is not a map; write names and defaults, such as {{nodes: 4}}");
    Parameterized source{std::string{yaml_}, origin_, {}, given_};
    for (const auto& [name, value] : declared->fields) {
      if (name.empty() || name == "i" || name[0] <= '9' || word_length(name) != name.size()) {
        top_.fail(*value,
                  "'{:.80}' cannot name a param; use letters, digits and underscores, start with a "
                  "letter, and avoid i",
                  name);
      }
      std::string text = given_.contains(name) ? given_.at(name) : top_.text(*value);
      parameters_.emplace(name, std::move(text));
      source.names.push_back(name);
    }
    result_.source = std::make_shared<const Parameterized>(std::move(source));
  }

  void read_striping() {
    const Yaml* value = top_.find("stripe");
    if (value == nullptr) return;
    const std::string word = lower_case(top_.text(*value));
    std::vector<std::string> known;
    for (const Striping striping : {Striping::switches, Striping::all, Striping::none}) {
      result_.striping = striping;
      if (word == known.emplace_back(to_string(striping))) return;
    }
    top_.fail(*value, "'stripe' cannot be '{}'; {}", word, suggest(word, known));
  }

  const std::vector<Yaml::Ptr>& section(std::string_view key) const {
    static const Yaml absent;
    const Yaml& list = top_.find(key) != nullptr ? *top_.find(key) : absent;
    if (list.kind != Yaml::Kind::list && list.kind != Yaml::Kind::nothing) {
      top_.fail(list, "'{}' is not a list; start each entry with '- '", key);
    }
    return list.items;
  }

  std::vector<Entry> declare(std::string_view key, std::string_view what, Sort sort,
                             const std::vector<std::string>& keys) {
    std::vector<Entry> entries;
    for (const Yaml::Ptr& item : section(key)) {
      for (const Entry& entry : Entry{*item, origin_, what, keys, &parameters_}.repeats()) {
        const std::string name = entry.name();
        entry.at(*item, [&] { names_.declare(name, sort, entry.line()); });
        entries.push_back(entry);
      }
    }
    return entries;
  }

  void read_space(const Entry& entry) {
    Space space{.name = entry.name(),
                .kind = read_space_kind(entry),
                .capacity = entry.quantity("capacity", parse_bytes),
                .bandwidth = entry.quantity("bandwidth", parse_bandwidth),
                .alignment = entry.quantity("alignment", parse_bytes).value_or(1),
                .forwards = entry.flag("forwards"),
                .read_bandwidth = entry.quantity("read_bandwidth", parse_bandwidth),
                .write_bandwidth = entry.quantity("write_bandwidth", parse_bandwidth),
                .pageable_upload = entry.quantity("pageable_upload", parse_bandwidth),
                .pageable_download = entry.quantity("pageable_download", parse_bandwidth),
                .copy_overhead = entry.quantity("copy_overhead", parse_seconds).value_or(0),
                .row_overhead = entry.quantity("row_overhead", parse_seconds).value_or(0)};
    if (const Yaml* devices = entry.find("devices")) {
      for (const std::uint32_t id : entry.ids(*devices, names_, Sort::device)) {
        space.devices.push_back(DeviceId{id});
        if (!first_addressed_[id])
          first_addressed_[id] = static_cast<SpaceId>(result_.spaces.size());
      }
    }
    if (const Yaml* backing = entry.find("backed_by")) {
      space.backed_by = SpaceId{entry.one_id(*backing, names_, Sort::space)};
    }
    const Yaml* color = entry.find("color");
    space.color = color != nullptr ? entry.number(*color, 0, INT32_MAX) : default_color(space.kind);
    result_.spaces.push_back(std::move(space));
  }

  void read_device(const Entry& entry) {
    Device device{.name = entry.name(), .kind = lower_case(entry.text(entry.need("kind")))};
    if (const Yaml* context = entry.find("context"))
      device.context = lower_case(entry.text(*context));
    if (const Yaml* space = entry.find("default")) {
      device.default_space = SpaceId{entry.one_id(*space, names_, Sort::space)};
    } else if (const auto first = first_addressed_[result_.devices.size()]) {
      device.default_space = *first;
    } else {
      entry.fail("device '{}' addresses no space; add it to the devices of one", device.name);
    }
    result_.devices.push_back(std::move(device));
  }

  void read_links() {
    if (top_.find("links") == nullptr) return;
    const std::vector<std::string> keys{"between",   "from",      "to",     "all_to_all",
                                        "ring",      "torus",     "shape",  "count",
                                        "bandwidth", "both_ways", "latency"};
    auto& links = result_.links.emplace();
    for (const Yaml::Ptr& item : section("links")) {
      for (const Entry& entry : Entry{*item, origin_, "a link", keys, &parameters_}.repeats()) {
        add_links(entry, names_, links);
      }
    }
  }

  // One list of spaces, or a list of such lists.
  void read_no_peer() {
    const auto& items = section("no_peer");
    const auto is_list = [](const Yaml::Ptr& item) { return item->kind == Yaml::Kind::list; };
    if (std::any_of(items.begin(), items.end(), is_list)) {
      for (const Yaml::Ptr& group : items) read_no_peer_group(*group);
    } else if (!items.empty()) {
      read_no_peer_group(top_.need("no_peer"));
    }
  }

  void read_no_peer_group(const Yaml& list) {
    auto& group = result_.no_peer.emplace_back();
    for (const std::uint32_t id : top_.ids(list, names_, Sort::space)) group.push_back(SpaceId{id});
    if (std::adjacent_find(group.begin(), group.end(), std::not_equal_to{}) == group.end()) {
      top_.fail(list, "a no_peer list keeps nothing apart; name two or more spaces");
    }
  }

  std::string_view yaml_;
  const std::string& origin_;
  const ParameterValues& given_;
  ParameterValues parameters_;
  Entry top_;
  Names names_;
  Description result_;
  std::vector<std::optional<SpaceId>> first_addressed_;  // by device
};

Topology read_topology(std::string_view yaml, const std::string& origin,
                       const ParameterValues& given) {
  const Yaml::Ptr root = parse_yaml(yaml, origin);
  if (root->kind == Yaml::Kind::nothing)
    throw InputError{origin, 1, "the topology is empty; list its 'devices' and 'spaces'"};
  return TopologyReader{*root, yaml, origin, given}.read();
}

}  // namespace

bool has_parameter(const Topology& topology, std::string_view name) {
  const auto& source = topology.graph().description.source;
  return source && std::ranges::count(source->names, lower_case(name)) > 0;
}

Topology with_parameters(const Topology& topology, const ParameterValues& values) {
  if (values.empty()) return topology;
  const auto& source = topology.graph().description.source;
  ParameterValues given = source ? source->given : ParameterValues{};
  for (const auto& [name, value] : values) {
    if (!has_parameter(topology, name)) {
      throw InputError{
          fmt::format("{} has no param '{}'; {}", topology.name(), name,
                      source ? suggest(name, source->names) : "declare it under 'params'")};
    }
    given[lower_case(name)] = value;
  }
  return read_topology(source->yaml, source->origin, given);
}

}  // namespace topo

Topology Topology::parse(std::string_view yaml, const std::string& origin) {
  return topo::read_topology(yaml, origin, {});
}

}  // namespace memspace
