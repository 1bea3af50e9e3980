#include "backends/remote/limits.h"

#include <fmt/core.h>

#include <algorithm>

#include "topology/support/every.h"

namespace memspace::remote {
namespace {

void read_limits_of(Fields& by_op, std::optional<OpKind> op, Capabilities& capabilities) {
  const char* key = op ? to_string(*op).data() : "*";
  Json entry = Json::object();
  by_op.optional(key, entry);
  if (!entry.is_object())
    throw InputError{fmt::format(R"("{}" must be an object, such as {{"rank": 4}})", key)};
  Fields fields{entry, Fields::Direction::read, nullptr};
  for (const Limit limit : every<Limit>(limit_count)) {
    Json greatest;
    fields.optional(to_string(limit).data(), greatest);
    if (greatest.is_null()) continue;
    // Elsewhere 0 often stands for no limit, and here it would leave nothing to check.
    const std::uint64_t least = limit == Limit::rank ? 0 : 1;
    if (!greatest.is_number_unsigned() || greatest.get<std::uint64_t>() < least) {
      throw InputError{fmt::format(
          R"("{}" of "{}" cannot be {:.40}; give a whole number from {} to 2^64 - 1, or leave it out)",
          to_string(limit), key, one_line(greatest), least)};
    }
    capabilities.set_limit(limit, greatest.get<std::uint64_t>(), op);
  }
  fields.finish();
}

}  // namespace

void read_limits(Fields& fields, Capabilities& capabilities) {
  Json table = Json::object();
  fields.optional("limits", table);
  try {
    if (!table.is_object()) throw InputError{R"(must be an object, such as {"*": {"rank": 4}})"};
    for (const Limit limit : every<Limit>(limit_count)) {
      if (!table.contains(to_string(limit).data())) continue;
      throw InputError{fmt::format(R"("{0}" belongs under an op, or under "*" for all: )"
                                   R"({{"*": {{"{0}": ...}}}})",
                                   to_string(limit))};
    }
    Fields by_op{table, Fields::Direction::read, nullptr};
    read_limits_of(by_op, {}, capabilities);
    for (const OpKind op : every<OpKind>(vocabulary_of(capabilities.level()).ops))
      read_limits_of(by_op, op, capabilities);
    by_op.finish();
  } catch (const InputError& error) {
    throw InputError{fmt::format("\"limits\": {}", error.what())};
  }
}

void write_limits(const Capabilities& capabilities, Json& json) {
  const std::vector<OpKind> ops = every<OpKind>(vocabulary_of(capabilities.level()).ops);
  for (const Limit limit : every<Limit>(limit_count)) {
    const std::string name{to_string(limit)};
    const auto of = [&](OpKind op) { return capabilities.limit(op, limit); };
    // An op can replace the common limit but not lift it, so there is one only if all have some.
    std::optional<std::uint64_t> common;
    if (!ops.empty() && std::ranges::count(ops, std::optional<std::uint64_t>{}, of) == 0) {
      const auto sharers = [&](OpKind op) { return std::ranges::count(ops, of(op), of); };
      common = of(std::ranges::max(ops, {}, sharers));
      json["limits"]["*"][name] = *common;
    }
    for (const OpKind op : ops) {
      if (of(op) != common) json["limits"][std::string{to_string(op)}][name] = *of(op);
    }
  }
}

}  // namespace memspace::remote
