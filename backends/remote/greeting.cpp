// What a backend says of itself: its topology, capabilities and remarks.
#include <fmt/core.h>

#include <array>

#include "backends/remote/fields.h"
#include "backends/remote/limits.h"
#include "backends/remote/wire.h"
#include "model/ops/spec.h"
#include "model/text/line.h"
#include "topology/support/every.h"
#include "topology/support/words.h"

namespace memspace::remote {
namespace {

constexpr const char* usual_topology = R"(
version: 1
name: remote
devices:
  - {name: cpu, kind: cpu, default: ram}
  - {name: dev, kind: accelerator, default: mem}
spaces:
  - {name: ram, kind: unpinned_host, devices: [cpu]}
  - {name: mem, kind: device, devices: [dev]}
)";

// In the order in which they apply.
constexpr std::array<std::pair<const char*, Support>, 3> support_tables{
    {{"declared", Support::declared},
     {"undeclared", Support::undeclared},
     {"undefined", Support::undefined}}};

Capabilities core_for(const std::vector<Type>& types, int level) {
  Capabilities core = Capabilities::core(Type::f32, level).set(Type::f32, Support::undeclared);
  for (const Type type : types) core.set(type, Support::declared);
  return core;
}

void set_word(Capabilities& capabilities, const std::string& word, Support support,
              std::optional<OpKind> op) {
  const Vocabulary known = vocabulary_of(capabilities.level());
  if (const auto feature = find_feature(word); feature && index_of(*feature) < known.features) {
    capabilities.set(*feature, support, op);
  } else if (const auto type = find_type(word); type && index_of(*type) < known.types) {
    capabilities.set(*type, support, op);
  } else {
    std::vector<std::string> words = words_for<Feature>(known.features);
    std::ranges::move(words_for<Type>(known.types), std::back_inserter(words));
    throw InputError{fmt::format("no feature or type is named '{}' at level {}; {}", word,
                                 capabilities.level(), suggest(word, words))};
  }
}

void read_table(Json& table, Support support, Capabilities& capabilities) {
  Fields fields{table, Fields::Direction::read, nullptr};
  std::vector<std::string> common;
  fields.optional("*", common);
  for (const std::string& word : common) set_word(capabilities, word, support, {});
  for (const OpKind op : every<OpKind>(vocabulary_of(capabilities.level()).ops)) {
    std::optional<std::vector<std::string>> words;
    fields.optional(to_string(op).data(), words);
    if (!words) continue;
    if (support == Support::declared) capabilities.set(Feature::basic, support, op);
    for (const std::string& word : *words) set_word(capabilities, word, support, op);
  }
  fields.finish();
}

// The words that take `so_far` to `wanted`, of those that have this support.
Json write_table(const Capabilities& wanted, Support support, Capabilities& so_far) {
  const std::vector<OpKind> ops = every<OpKind>(vocabulary_of(wanted.level()).ops);
  Json table = Json::object();
  const auto add = [&](auto trait) {
    const auto has = [&](OpKind op) { return wanted.support(op, trait) == support; };
    const auto lacks = [&](OpKind op) { return has(op) && so_far.support(op, trait) != support; };
    if (std::ranges::all_of(ops, has) && std::ranges::any_of(ops, lacks)) {
      table["*"].push_back(to_string(trait));
      so_far.set(trait, support);
    }
    for (const OpKind op : ops) {
      if (!lacks(op)) continue;
      table[std::string{to_string(op)}].push_back(to_string(trait));
      so_far.set(trait, support, op);
      if (support == Support::declared) so_far.set(Feature::basic, support, op);
    }
  };
  for (const Feature feature : every<Feature>(feature_count)) add(feature);
  for (const Type type : every<Type>(type_count)) add(type);
  return table;
}

void read_spaces(Fields& fields, const Topology& topology, Capabilities& capabilities) {
  std::vector<std::vector<SpaceId>> sharing;
  fields.optional("sharing", sharing);
  for (const auto& pair : sharing) {
    if (pair.size() != 2) throw InputError{"\"sharing\" must list pairs, each [from, to]"};
    capabilities.allow_sharing(pair[0], pair[1]);
  }
  Json headroom = Json::object();
  fields.optional("headroom", headroom);
  Fields by_space{headroom, Fields::Direction::read, nullptr};
  for (const SpaceId space : every<SpaceId>(topology.spaces().size())) {
    std::optional<std::uint64_t> bytes;
    by_space.optional(topology.space(space).name.c_str(), bytes);
    if (bytes) capabilities.set_headroom(space, *bytes);
  }
  by_space.finish();
}

// Capabilities lists a spelling as many times as its weight.
Json spellings_json(const std::vector<std::string>& names) {
  Json weights = Json::object();
  for (const std::string& name : names) weights[name] = weights.value(name, 0) + 1;
  return weights.size() == names.size() ? Json(names) : weights;
}

void read_spellings(Fields& fields, Capabilities& capabilities) {
  Json table = Json::object();
  fields.optional("spellings", table);
  constexpr int most_weight = 1000;
  Fields by_op{table, Fields::Direction::read, nullptr};
  for (const OpKind op : every<OpKind>(vocabulary_of(capabilities.level()).ops)) {
    const char* key = to_string(op).data();
    std::vector<std::string> names;
    if (by_op.has(key) && table[key].is_object()) {
      Json weights;
      by_op.required(key, weights);
      for (const auto& [name, weight] : weights.items()) {
        if (!weight.is_number_unsigned() || weight < 1 || weight > most_weight) {
          throw InputError{
              fmt::format("the weight of '{}' must be from 1 to {}", name, most_weight)};
        }
        names.insert(names.end(), weight.get<std::size_t>(), name);
      }
    } else {
      by_op.optional(key, names);
    }
    for (std::string& name : names) name = text::parse_spelling(name);
    capabilities.set_spellings(op, std::move(names));
  }
  by_op.finish();
}

Capabilities capabilities_from(Json& json, const Topology& topology) {
  Fields fields{json, Fields::Direction::read, &topology};
  std::vector<Type> types{Type::f32};
  fields.optional("types", types);
  int level = 1;
  fields.optional("level", level);
  if (level < 1) throw InputError{"\"level\" must be 1 or more"};
  Capabilities capabilities = core_for(types, level);
  for (const auto& [key, support] : support_tables) {
    Json table = Json::object();
    fields.optional(key, table);
    read_table(table, support, capabilities);
  }
  read_spaces(fields, topology, capabilities);
  read_limits(fields, capabilities);
  read_spellings(fields, capabilities);
  std::vector<OpKind> compiled;
  fields.optional("compiled", compiled);
  for (const OpKind op : compiled) capabilities.set_compiled(op);
  fields.finish();
  return capabilities;
}

Json json_of(const Capabilities& capabilities, const Topology& topology) {
  Json json;
  Fields fields{json, Fields::Direction::write, &topology};
  std::vector<Type> types = every<Type>(type_count);
  std::erase_if(types, [&](Type type) {
    return std::ranges::any_of(every<OpKind>(op_kind_count), [&](OpKind op) {
      return spec_of(op).core && capabilities.support(op, type) != Support::declared;
    });
  });
  int level = capabilities.level();
  fields.optional("level", level, 1);
  fields.required("types", types);
  Capabilities so_far = core_for(types, level);
  for (const auto& [key, support] : support_tables) {
    Json table = write_table(capabilities, support, so_far);
    fields.optional(key, table, Json::object());
  }
  write_limits(capabilities, json);
  const std::vector<SpaceId> spaces = every<SpaceId>(topology.spaces().size());
  for (const SpaceId from : spaces) {
    const std::string& name = topology.space(from).name;
    if (const auto bytes = capabilities.headroom(from)) json["headroom"][name] = *bytes;
    for (const SpaceId to : spaces) {
      if (from == to || !capabilities.can_share(from, to)) continue;
      json["sharing"].push_back(Json::array({name, topology.space(to).name}));
    }
  }
  for (const OpKind op : every<OpKind>(op_kind_count)) {
    if (capabilities.compiled(op)) json["compiled"].push_back(to_string(op));
    if (const auto& names = capabilities.spellings(op); !names.empty())
      json["spellings"][std::string{to_string(op)}] = spellings_json(names);
  }
  return json;
}

Topology topology_from(Json json) {
  if (json.is_object()) {
    json.emplace("version", 1);
    json.emplace("name", "remote");
  }
  // JSON is YAML.
  return Topology::parse(json.is_string() ? json.get<std::string>() : one_line(json), "topology");
}

std::string entry_a_line(const Json& json, const std::string& indent) {
  if (!json.is_object() || json.empty()) return one_line(json);
  std::string text;
  for (const auto& [key, value] : json.items()) {
    text += fmt::format("{}\n{}  {}: {}", text.empty() ? "{" : ",", indent, one_line(key),
                        entry_a_line(value, indent + "  "));
  }
  return text + "\n" + indent + "}";
}

}  // namespace

std::string write_greeting(const Backend& backend) {
  const Remarks remarks = backend.remarks();
  Json json{{"version", protocol_version},
            {"topology", backend.topology().yaml()},
            {"capabilities", json_of(backend.capabilities(), backend.topology())},
            {"remarks", remarks.lines},
            {"emulated", remarks.emulated_rules}};
  if (!remarks.version.empty()) json["library_version"] = remarks.version;
  return one_line(json);
}

Greeting read_greeting(std::string_view line) {
  Json json = parse_object(line);
  Fields fields{json, Fields::Direction::read, nullptr};
  stop_on_adapter_error(fields);
  std::uint32_t version = 0;
  fields.required("version", version);
  if (version != protocol_version) {
    throw Unavailable{fmt::format(
        "the backend speaks version {} of the protocol, and this memspace version {}; update one",
        version, protocol_version)};
  }
  std::optional<std::string> unavailable;
  fields.optional("unavailable", unavailable);
  if (unavailable) throw Unavailable{*unavailable};

  Json machine = usual_topology;
  Json offered = Json::object();
  Remarks remarks;
  fields.optional("topology", machine);
  fields.optional("capabilities", offered);
  fields.optional("remarks", remarks.lines);
  fields.optional("emulated", remarks.emulated_rules);
  fields.optional("library_version", remarks.version);
  bool scripts = false;
  fields.optional("scripts", scripts);
  fields.finish();
  const Topology topology = topology_from(machine);
  return {topology, capabilities_from(offered, topology), remarks, scripts};
}

std::string write_capabilities(const Capabilities& capabilities, const Topology& topology) {
  return entry_a_line(json_of(capabilities, topology), "") + "\n";
}

Capabilities read_capabilities(std::string_view text, const Topology& topology) {
  Json json = parse_object(text);
  return capabilities_from(json, topology);
}

}  // namespace memspace::remote
