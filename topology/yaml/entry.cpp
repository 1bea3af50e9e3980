#include "topology/yaml/entry.h"

#include <algorithm>

#include "topology/support/arithmetic.h"

namespace memspace::topo {

Entry::Entry(const Yaml& map, const std::string& origin, std::string_view what,
             const std::vector<std::string>& keys, const ParameterValues* parameters)
    : map_{&map}, origin_{&origin}, what_{what}, parameters_{parameters} {
  if (map.kind != Yaml::Kind::map) {
    fail("this is not {}; write keys and values, such as '{}: ...'", what, keys.front());
  }
  for (const auto& [key, value] : map.fields) {
    // Keys that start with x- are the user's own, such as a place for anchors.
    if (key.starts_with("x-") || std::find(keys.begin(), keys.end(), key) != keys.end()) continue;
    const bool bare = value->kind == Yaml::Kind::nothing;
    if (bare && key.find_first_of("0123456789") == 0) {
      fail(*value,
           "a comma splits a number before '{}'; use a decimal point and no "
           "thousands separator",
           key);
    }
    if (bare && key.find(':') != std::string::npos) {
      fail(*value, "'{}' is read as one word; put a space after the colon", key);
    }
    fail(*value, "{} has no key '{:.80}'; {}", what, key, suggest(key, keys));
  }
}

std::vector<Entry> Entry::repeats() const {
  std::optional<NameRange> range;
  if (const Yaml* name = find("name");
      name != nullptr && raw_text(*name).find("..") != std::string::npos) {
    const std::string written = text(*name);
    range = at(*name, [&] { return NameRange::parse(written); });
  }
  if (const Yaml* count = find("count")) {
    if (range) fail(*count, "the entry has both a range for a name and a count; keep one");
    range = NameRange{.last = number(*count, 1, max_count) - 1};
  }
  if (!range) return {*this};
  if (range->last - range->first >= max_count) {
    fail("the range has over {} names; model a part of the machine", max_count);
  }
  std::vector<Entry> entries;
  for (std::int64_t i = range->first; i <= range->last; ++i) entries.emplace_back(*this).index_ = i;
  return entries;
}

const Yaml& Entry::need(std::string_view key) const {
  const Yaml* value = find(key);
  if (value == nullptr) fail("{} needs the key '{}'; add it", what_, key);
  return *value;
}

std::string Entry::name() const {
  const std::string written = text(need("name"));
  const auto range = NameRange::parse(written);
  if (range && !index_)
    fail("a param gives the range '{}'; write the '..' in the name itself", written);
  return range ? range->at(index_.value()) : written;
}

const std::string& Entry::raw_text(const Yaml& value) const {
  if (value.kind == Yaml::Kind::nothing)
    fail(value, "a value is missing; give one, or remove the key");
  if (value.kind != Yaml::Kind::text)
    fail(value, "one value is expected here; remove the brackets");
  if (value.text.size() > max_value_length) {
    fail(value, "a value is over {} characters long; shorten it", max_value_length);
  }
  return value.text;
}

std::string Entry::text(const Yaml& value) const {
  const std::string& written = raw_text(value);
  static const ParameterValues none;
  std::string result = at(value, [&] {
    return with_index(written, index_, parameters_ != nullptr ? *parameters_ : none);
  });
  if (result.size() > max_value_length)
    fail(value, "a value is over {} characters long with its params; shorten them",
         max_value_length);
  return result;
}

std::int64_t Entry::number(const Yaml& value, std::int64_t least, std::int64_t most) const {
  const std::string written = text(value);
  const auto number = parse_number<std::int64_t>(written);
  if (!number || *number < least || *number > most) {
    fail(value, "'{}' is not allowed here; give a whole number from {} to {}", written, least,
         most);
  }
  return *number;
}

bool Entry::flag(std::string_view key) const {
  const Yaml* value = find(key);
  if (value == nullptr) return false;
  const std::string word = lower_case(text(*value));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  fail(*value, "'{}' cannot be '{}'; write true or false", key, word);
}

std::vector<std::uint32_t> Entry::ids(const Yaml& value, Names& names, Names::Sort sort) const {
  if (value.kind != Yaml::Kind::list) {
    const std::string written = text(value);
    return at(value, [&] { return names.resolve(written, sort); });
  }
  std::vector<std::uint32_t> all;
  for (const Yaml::Ptr& item : value.items) {
    if (item->kind == Yaml::Kind::list && item->items.empty())
      fail(*item, "a list is empty; remove it");
    const auto some = ids(*item, names, sort);
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

std::uint32_t Entry::one_id(const Yaml& value, Names& names, Names::Sort sort) const {
  const auto all = ids(value, names, sort);
  if (all.size() != 1) fail(value, "this names {} spaces; name one", all.size());
  return all.front();
}

}  // namespace memspace::topo
