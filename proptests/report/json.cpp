// Reports as JSON, which `merge` reads back.
#include <fmt/core.h>
#include <memspace/error.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "proptests/report/report.h"
#include "topology/support/every.h"

namespace memspace {
namespace {

using ReportJson = nlohmann::ordered_json;

constexpr int report_version = 1;
constexpr int deepest_report = 16;

template <typename T>
ReportJson or_null(const std::optional<T>& value) {
  return value ? ReportJson(*value) : ReportJson();
}

ReportJson or_null(const std::string& text) {
  return text.empty() ? ReportJson() : ReportJson(text);
}

// Reads a report's values, and takes none that is missing or of another type.
class Reader {
 public:
  Reader(const ReportJson& json, std::string path) : json_{json}, path_{std::move(path)} {}

  bool has(const std::string& key) const { return json_.contains(key); }
  Reader operator[](const std::string& key) const {
    require(json_.is_object(), "an object");
    if (!has(key)) throw InputError{fmt::format("{}/{} is missing", path_, key)};
    return {json_[key], path_ + "/" + key};
  }
  std::vector<Reader> items() const {
    require(json_.is_array(), "a list");
    std::vector<Reader> all;
    for (const ReportJson& item : json_)
      all.emplace_back(item, fmt::format("{}/{}", path_, all.size()));
    return all;
  }

  template <typename T>
  void into(T& value) const {
    if constexpr (std::is_same_v<T, bool>) {
      require(json_.is_boolean(), "true or false");
    } else if constexpr (std::is_integral_v<T>) {
      require(json_.is_number_unsigned() && std::in_range<T>(json_.get<std::uint64_t>()),
              "a count");
    } else if constexpr (std::is_floating_point_v<T>) {
      require(json_.is_number() && json_.get<T>() >= 0, "a time");
    } else {
      require(json_.is_string(), "a string");
    }
    json_.get_to(value);
  }
  template <typename T>
  void into(std::optional<T>& value) const {
    if (!json_.is_null()) into(value.emplace());
  }
  template <typename T>
  void into(std::vector<T>& values) const {
    for (const Reader& item : items()) item.into(values.emplace_back());
  }
  void into(std::set<std::string>& values) const {
    for (const Reader& item : items()) values.insert(item.as<std::string>());
  }
  template <typename T>
  void into(std::map<std::string, T>& values) const {
    require(json_.is_object(), "an object");
    for (const auto& entry : json_.items()) (*this)[entry.key()].into(values[entry.key()]);
  }
  template <typename T>
  T as() const {
    T value{};
    into(value);
    return value;
  }
  // For a key that is not always written.
  template <typename T>
  void if_given(const std::string& key, T& value) const {
    if (has(key) && !json_[key].is_null()) (*this)[key].into(value);
  }
  void require(bool holds, const char* what) const {
    if (!holds) throw InputError{fmt::format("{} must be {}", path_.empty() ? "it" : path_, what)};
  }

 private:
  const ReportJson& json_;
  std::string path_;
};

ReportJson finding_json(const Finding& finding) {
  ReportJson json{
      {"rule", to_string(finding.rule)},
      {"cause", finding.cause},
      {"backend", finding.backend},
      {"message", finding.message},
      {"ops", finding.ops},
      {"program", finding.program},
      {"cases", finding.cases},
      {"first_case", or_null(finding.first_case)},
      {"reproduced", finding.reproduced},
      {"replays", finding.replays},
      {"file", finding.file},
      {"replay", finding.replay_command},
      {"via", or_null(finding.via)},
      {"type", or_null(finding.type)},
      {"library_version", or_null(finding.version)},
      {"seen",
       {{"message", finding.variety.messages},
        {"via", finding.variety.vias},
        {"type", finding.variety.types}}},
      {"script", or_null(finding.script.text)},
      {"script_reproduces",
       finding.script.text.empty() ? ReportJson() : ReportJson(finding.script.reproduces)},
      {"script_note", finding.script.note},
      {"script_file", or_null(finding.script_file)}};
  if (const auto& [cause, of_op, of_program] = finding.trigger; !cause.empty())
    json["trigger"] = {{"cause", cause}, {"op", of_op}, {"program", of_program}};
  if (finding.line > 0) json["line"] = finding.line;
  if (finding.accepted_because) json["reason"] = *finding.accepted_because;
  if (!finding.script.side.empty()) {
    json["side"] = finding.script.side;
    json["blame"] = finding.script.blame;
  }
  if (finding.fatal) json["fatal"] = true;
  for (const Finding& side : finding.while_shrinking)
    json["while_shrinking"].push_back(finding_json(side));
  return json;
}

Finding read_finding(const Reader& json) {
  const auto rule = find_rule(json["rule"].as<std::string>());
  json["rule"].require(rule.has_value(), "the id of a rule");
  Finding finding{.rule = *rule};
  json["backend"].into(finding.backend);
  json["cause"].into(finding.cause);
  json["message"].into(finding.message);
  json["cases"].into(finding.cases);
  json["first_case"].into(finding.first_case);
  json["program"].into(finding.program);
  json["ops"].into(finding.ops);
  json["reproduced"].into(finding.reproduced);
  json["replays"].into(finding.replays);
  json["file"].into(finding.file);
  json["replay"].into(finding.replay_command);
  json.if_given("reason", finding.accepted_because);
  json.if_given("line", finding.line);
  json.if_given("fatal", finding.fatal);
  json.if_given("via", finding.via);
  json.if_given("type", finding.type);
  json.if_given("library_version", finding.version);
  json.if_given("script", finding.script.text);
  json.if_given("script_reproduces", finding.script.reproduces);
  json.if_given("script_note", finding.script.note);
  json.if_given("side", finding.script.side);
  json.if_given("blame", finding.script.blame);
  json.if_given("script_file", finding.script_file);
  if (json.has("trigger")) {
    json["trigger"]["cause"].into(finding.trigger.cause);
    json["trigger"]["op"].into(finding.trigger.of_op);
    json["trigger"]["program"].into(finding.trigger.of_program);
  }
  if (json.has("seen")) {
    json["seen"]["message"].into(finding.variety.messages);
    json["seen"]["via"].into(finding.variety.vias);
    json["seen"]["type"].into(finding.variety.types);
  }
  if (!json.has("while_shrinking")) return finding;
  for (const Reader& side : json["while_shrinking"].items())
    finding.while_shrinking.push_back(read_finding(side));
  return finding;
}

ReportJson bug_json(const Bug& bug, const Report& report) {
  const std::vector<const Finding*> failures = report.failures();
  ReportJson json{{"rule", to_string(bug.front()->rule)}, {"cause", bug.front()->cause}};
  for (const Finding* face : bug)
    json["failures"].push_back(std::ranges::find(failures, face) - failures.begin());
  return json;
}

ReportJson count_json(const Report& report, const std::string& name, std::uint64_t exercised) {
  ReportJson json{{"exercised", exercised}};
  if (exercised == 0) json["why_not"] = report.why_unexercised(name);
  return json;
}

ReportJson rules_json(const Report& report) {
  ReportJson rules = ReportJson::object();
  const auto& emulated = report.remarks.emulated_rules;
  for (std::size_t i = 0; i < rule_count; ++i) {
    const std::string id{to_string(static_cast<Rule>(i))};
    rules[id] = count_json(report, id, report.times_exercised(static_cast<Rule>(i)));
    rules[id]["failed"] = report.times_failed(static_cast<Rule>(i), false);
    if (std::find(emulated.begin(), emulated.end(), id) != emulated.end()) {
      rules[id]["emulated"] = true;
    }
  }
  return rules;
}

constexpr std::size_t first_release_rule_count = 30;

std::uint64_t read_count(const Reader& counts, const std::string& name, Report& report) {
  const Reader json = counts[name];
  if (json.has("why_not")) json["why_not"].into(report.why_not[name]);
  if (json.has("emulated") && json["emulated"].as<bool>())
    report.remarks.emulated_rules.push_back(name);
  return json["exercised"].as<std::uint64_t>();
}

// By Situation.
constexpr std::array<const char*, situation_count> situation_keys{
    "two_steps",      "three_steps",     "four_steps",
    "behind_a_stall", "after_a_refusal", "after_the_last_free"};

ReportJson situations_json(const Situations& situations) {
  ReportJson json;
  for (std::size_t i = 0; i < situation_count; ++i) {
    json[situation_keys[i]] = {{"distinct", situations[i].distinct()},
                               {"sketch", situations[i].text()}};
  }
  return json;
}

void read_situations(const Reader& json, Situations& situations) {
  for (std::size_t i = 0; i < situation_count; ++i) {
    const Reader text = json[situation_keys[i]]["sketch"];
    const std::optional<Sketch> sketch = Sketch::parse(text.as<std::string>());
    text.require(sketch.has_value(), "1,024 digits of base 36");
    situations[i] = *sketch;
  }
}

void read_findings(const Reader& json, Report& report) {
  for (const Reader& entry : json["known"].items()) {
    report.known.push_back({entry["cause"].as<std::string>(), entry["reason"].as<std::string>()});
    for (const auto& [key, list] : narrowings) entry.if_given(key, report.known.back().*list);
  }
  for (const Reader& entry : json["failures"].items()) {
    entry.require(!entry.has("reason"), "without a reason, or among the known failures");
    report.add(read_finding(entry));
  }
  // They follow from the failures, so they are only checked. The first release has none.
  for (const Reader& bug :
       json.has("findings") ? json["findings"].items() : std::vector<Reader>{}) {
    for (const char* key : {"rule", "cause"}) bug[key].as<std::string>();
    bug["failures"].as<std::vector<std::uint64_t>>();
  }
  for (const Reader& entry : json["known_failures"].items()) {
    const Finding finding = read_finding(entry);
    const auto accepts = [&](const KnownFailure& known) { return known.has_cause(finding.cause); };
    entry.require(finding.accepted_because && std::ranges::any_of(report.known, accepts),
                  "accepted by an entry of /known, with its reason");
    report.add(finding);
  }
}

Report read_report(const Reader& json) {
  if (json["version"].as<int>() != report_version) throw InputError{"it is of a later version"};
  Report report;
  json["backend"].into(report.backend);
  json["topology"].into(report.topology);
  json["faults"].into(report.faults);
  json["seed"].into(report.seed);
  json["max_elements"].into(report.max_elements);
  json["cases_asked"].into(report.cases_asked);
  json["topology_digest"].into(report.topology_digest);
  json.if_given("backend_digest", report.backend_digest);
  json.if_given("flags", report.flags);
  json["shard"]["index"].into(report.shard.index);
  json["shard"]["count"].into(report.shard.count);
  json["shard"].require(report.shard.index < report.shard.count, "an index below a count");
  json["remarks"].into(report.remarks.lines);
  json.if_given("library_version", report.remarks.version);
  json["cases"].into(report.coverage.cases);
  json["ops"].into(report.coverage.ops);
  json.if_given("sharded_cases", report.coverage.sharded_cases);
  json["seconds"].into(report.seconds);
  json["interrupted"].into(report.interrupted);
  json.if_given("stopped", report.stopped);
  json["replayed"].into(report.replayed);
  json["differences"].into(report.differences);
  // The first release did not say.
  report.one_program = report.coverage.cases == 1 && !report.cases_asked && report.seed == 0;
  json.if_given("one_program", report.one_program);
  read_findings(json, report);
  for (const Rule rule : every<Rule>(rule_count)) {
    const std::string id{to_string(rule)};
    if (index_of(rule) >= first_release_rule_count && !json["rules"].has(id)) {
      report.why_not[id] = "the report is of a release that lacks the rule";
      continue;
    }
    report.coverage.rules[index_of(rule)] = read_count(json["rules"], id, report);
    const Reader failed = json["rules"][id]["failed"];
    failed.require((failed.as<std::uint64_t>() > 0) == (report.times_failed(rule, false) > 0),
                   "0 unless /failures has one under that rule, and only then");
  }
  for (std::size_t i = 0; i < report.coverage.transfers.size(); ++i) {
    report.coverage.transfers[i] = read_count(json["transfers"], transfer_name(i), report);
  }
  if (json.has("situations")) read_situations(json["situations"], report.coverage.situations);
  if (json["passed"].as<bool>()) {
    json["passed"].require(report.failures().empty(), "false, since it has failures");
  } else if (report.passed()) {
    report.stopped = "a report says that it did not pass";
  }
  return report;
}

ReportJson report_json(const Report& report) {
  ReportJson json{{"version", report_version},
                  {"backend", report.backend},
                  {"topology", report.topology},
                  {"faults", report.faults},
                  {"seed", report.seed},
                  {"max_elements", or_null(report.max_elements)},
                  {"cases_asked", or_null(report.cases_asked)},
                  {"topology_digest", report.topology_digest},
                  {"backend_digest", or_null(report.backend_digest)},
                  {"flags", or_null(report.flags)},
                  {"one_program", report.one_program},
                  {"shard", {{"index", report.shard.index}, {"count", report.shard.count}}},
                  {"remarks", report.remarks.lines},
                  {"library_version", or_null(report.remarks.version)},
                  {"passed", report.passed()},
                  {"interrupted", report.interrupted},
                  {"stopped", or_null(report.stopped)},
                  {"cases", report.coverage.cases},
                  {"sharded_cases", report.coverage.sharded_cases},
                  {"ops", report.coverage.ops},
                  {"replayed", report.replayed},
                  {"seconds", report.seconds},
                  {"rules", rules_json(report)}};
  for (std::size_t i = 0; i < report.coverage.transfers.size(); ++i) {
    const std::string name = transfer_name(i);
    json["transfers"][name] = count_json(report, name, report.coverage.transfers[i]);
  }
  for (const char* key : {"findings", "failures", "known_failures", "known"})
    json[key] = ReportJson::array();
  for (const Finding& finding : report.findings) {
    json[finding.accepted_because ? "known_failures" : "failures"].push_back(finding_json(finding));
  }
  for (const Bug& bug : report.bugs()) json["findings"].push_back(bug_json(bug, report));
  for (const KnownFailure& entry : report.known) {
    json["known"].push_back(
        {{"cause", entry.cause}, {"reason", entry.reason}, {"seen", report.saw(entry)}});
    for (const auto& [key, list] : narrowings) {
      if (!(entry.*list).empty()) json["known"].back()[key] = entry.*list;
    }
  }
  json["differences"] = report.differences;
  // Reports of earlier releases have none, and so neither has their sum.
  if (report.coverage.situations != Situations{})
    json["situations"] = situations_json(report.coverage.situations);
  return json;
}

}  // namespace

std::string to_json(const Report& report) {
  return report_json(report).dump(2, ' ', false, ReportJson::error_handler_t::replace) + "\n";
}

std::string to_job_message(const Report& report) {
  ReportJson json = report_json(report);
  json["unpublished_files"] = report.unpublished_files;
  return json.dump(-1, ' ', false, ReportJson::error_handler_t::replace);
}

Report from_job_message(std::string_view line) {
  const ReportJson json = ReportJson::parse(line);
  Report report = read_report({json, ""});
  // A job that has checked too little by itself stops nothing.
  report.stopped = Reader{json["stopped"], ""}.as<std::optional<std::string>>();
  report.unpublished_files = json["unpublished_files"];
  return report;
}

Report report_from_json(std::string_view text, const std::string& origin) {
  const auto shallow = [](int depth, ReportJson::parse_event_t /*event*/, ReportJson& /*value*/) {
    if (depth > deepest_report) throw InputError{"it is nested too deeply"};
    return true;
  };
  try {
    return read_report({ReportJson::parse(text, shallow), ""});
  } catch (const std::exception& error) {
    throw InputError{
        fmt::format("{}: is not a whole report ({}); make it with `memspace check --json`", origin,
                    error.what())};
  }
}

}  // namespace memspace
