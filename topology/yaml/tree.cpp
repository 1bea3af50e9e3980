#include "topology/yaml/tree.h"

#include <fmt/format.h>
#include <memspace/error.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include "topology/support/lists.h"
#include "topology/support/words.h"

namespace memspace::topo {
namespace {

std::string too_many_values() {
  return fmt::format(
      "the file has over {} values, with aliases expanded; use 'count' and name ranges",
      max_yaml_values);
}

// yaml-cpp's own tree accepts repeated keys and aliases that contain themselves, so use its events.
class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const std::string& origin) : origin_{origin} {}
  Yaml::Ptr root() const { return root_ ? root_ : std::make_shared<Yaml>(); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (++documents_ > 2) fail(mark.line + 1, "this is outside the topology; remove it");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish({.line = mark.line + 1}, anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                const std::string& text) override {
    finish({.kind = Yaml::Kind::text, .line = mark.line + 1, .text = text}, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      fail(mark.line + 1, "an alias is inside its own anchor; remove it");
    count(found->second->values, mark.line + 1);
    attach(found->second);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(Yaml::Kind::list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(Yaml::Kind::map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  [[noreturn]] void fail(int line, const std::string& message) const {
    throw InputError{origin_, line, message};
  }

  void count(std::size_t values, int line) {
    total_ += values;
    if (total_ > max_yaml_values) fail(line, too_many_values());
  }

  void open(Yaml::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() == max_yaml_depth) {
      fail(mark.line + 1,
           fmt::format("this is nested over {} deep; check the brackets", max_yaml_depth));
    }
    open_.emplace_back(Yaml{.kind = kind, .line = mark.line + 1}, anchor);
  }

  void close() {
    auto [node, anchor] = std::move(open_.back());
    open_.pop_back();
    if (node.kind == Yaml::Kind::map) pair_up(node);
    finish(std::move(node), anchor);
  }

  void pair_up(Yaml& map) const {
    std::set<std::string> seen;
    std::vector<Yaml::Ptr> merged;
    for (std::size_t i = 0; i + 1 < map.items.size(); i += 2) {
      const Yaml& key = *map.items[i];
      const Yaml::Ptr& value = map.items[i + 1];
      if (key.kind != Yaml::Kind::text) fail(key.line, "a key is not a word; write 'key: value'");
      if (!seen.insert(lower_case(key.text)).second) {
        fail(key.line, fmt::format("the key '{}' is repeated; keep one", key.text));
      }
      if (key.text == "<<") {
        merged = value->kind == Yaml::Kind::list ? value->items : std::vector{value};
      } else if (value->kind == Yaml::Kind::nothing) {  // yaml-cpp puts it at the next token
        map.fields.emplace_back(lower_case(key.text),
                                std::make_shared<Yaml>(Yaml{.line = key.line}));
      } else {
        map.fields.emplace_back(lower_case(key.text), value);
      }
    }
    for (const Yaml::Ptr& base : merged) {
      if (base->kind != Yaml::Kind::map)
        fail(map.line, "'<<' merges maps only; give it an alias of one");
      for (const auto& field : base->fields) {
        if (seen.insert(field.first).second) map.fields.push_back(field);
      }
    }
    map.items.clear();
  }

  void finish(Yaml node, YAML::anchor_t anchor) {
    count(1, node.line);
    const auto shared = std::make_shared<const Yaml>(std::move(node));
    if (anchor != YAML::NullAnchor) anchors_[anchor] = shared;
    attach(shared);
  }

  void attach(const Yaml::Ptr& node) {
    if (!open_.empty()) {
      open_.back().first.values += node->values;
      open_.back().first.items.push_back(node);
    } else if (node->kind != Yaml::Kind::nothing) {
      if (root_) fail(node->line, "a second YAML document starts here; keep one topology a file");
      root_ = node;
    }
  }

  const std::string& origin_;
  std::vector<std::pair<Yaml, YAML::anchor_t>> open_;
  std::map<YAML::anchor_t, Yaml::Ptr> anchors_;
  Yaml::Ptr root_;
  std::size_t total_ = 0;
  int documents_ = 0;
};

// yaml-cpp reads some of these as another structure than the one meant, without complaint.
void refuse_what_is_not_yaml(const std::string& text, const std::string& origin) {
  std::istringstream lines{text};
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    const std::size_t start = line.find_first_not_of(" \t\r");
    if (start != std::string::npos && line[start] != '#' && line.find('\t') < start) {
      throw InputError{origin, number,
                       "the line is indented with a tab, which YAML forbids; use spaces"};
    }
    if (number == 1 && line.starts_with('<'))
      throw InputError{origin, number, "this is XML; convert it with `memspace topo import`"};
    if (line.starts_with("```"))
      throw InputError{origin, number, "this is a Markdown fence; remove it, and the other one"};
  }
}

}  // namespace

const Yaml* Yaml::find(std::string_view key) const {
  for (const auto& [name, value] : fields) {
    if (name == key) return value.get();
  }
  return nullptr;
}

Yaml::Ptr parse_yaml(std::string_view text, const std::string& origin) {
  if (text.size() > max_yaml_bytes) {
    throw InputError{origin, 1,
                     fmt::format("the text is over the limit of {}; use 'count' and name "
                                 "ranges",
                                 format_bytes(max_yaml_bytes))};
  }
  // yaml-cpp scans a whole line before it reports any of it, at 200 bytes a bracket.
  const auto opens = [](char c) { return c == '[' || c == '{'; };
  if (std::cmp_greater(std::count_if(text.begin(), text.end(), opens), max_yaml_values))
    throw InputError{origin, 1, too_many_values()};
  // Text copied from a web page has no-break spaces.
  std::istringstream stream{boost::replace_all_copy(std::string{text}, "\u00a0", " ")};
  refuse_what_is_not_yaml(stream.str(), origin);
  TreeBuilder builder{origin};
  try {
    YAML::Parser parser{stream};
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    throw InputError{
        origin, std::max(error.mark.line + 1, 1),
        fmt::format("this is not YAML ({}); check the brackets, quotes and indentation "
                    "here and just above",
                    error.msg)};
  }
  return builder.root();
}

std::string yaml_scalar(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  };
  if (!text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
      std::all_of(text.begin(), text.end(), plain) && lower_case(text) != "null") {
    return std::string{text};
  }
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted +=
        static_cast<unsigned char>(c) < ' ' ? fmt::format("\\x{:02x}", int{c}) : std::string{c};
  }
  return quoted + '"';
}

std::string yaml_list(const std::vector<std::string>& texts) {
  return fmt::format("[{}]", fmt::join(transformed(texts, yaml_scalar), ", "));
}

}  // namespace memspace::topo
