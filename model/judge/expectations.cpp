#include "model/judge/expectations.h"

#include <fmt/core.h>

#include "model/values.h"

namespace memspace::judging {
namespace {

using Kind = Expectation::Kind;
using Shortfall = std::optional<std::string>;

Shortfall unmet_values(const Expectation& expected, const Bytes& got) {
  if (got.size() != expected.values.size()) return "the array has another number of elements";
  const Type type = expected.shape.type;
  const int bits = reference::significant_bits(expected.shape);
  for (std::int64_t at = 0; at < static_cast<std::int64_t>(got.size()); at += byte_width(type)) {
    const Value wanted = reference::value_at(expected.values.data(), {at}, bits);
    const Value found = reference::value_at(got.data(), {at}, bits);
    if (wanted == found || (type == Type::pred && wanted != Value{} && found != Value{})) continue;
    return fmt::format("element {}: expected {}, got {}", at / byte_width(type),
                       format_value(type, wanted), format_value(type, found));
  }
  return std::nullopt;
}

Shortfall unmet_sharing(const Expectation& expected, const Entry& array, const Judge& judge) {
  const reference::Ledger& ledger = judge.machine().ledger();
  const Entry* other = ledger.find(expected.other);
  if (other == nullptr) return fmt::format("{} was never made", judge.label(expected.other));
  bool frozen = false, shared = false;
  for_each_buffer(array, [&](const Entry& ours) {
    frozen |= ledger.storage(ours.storage).frozen;
    for_each_buffer(*other, [&](const Entry& theirs) {
      shared = shared || reference::share_a_byte({&ours}, {&theirs});
    });
  });
  if (frozen) return "the backend does not say what it shares";
  if (shared == (expected.kind == Kind::shared)) return std::nullopt;
  return fmt::format("{} and {} {}", judge.label(array.name), judge.label(other->name),
                     shared ? "share storage" : "share no byte");
}

Shortfall unmet_description(const Expectation& expected, const Entry& array, const Judge& judge) {
  const Topology& topology = judge.machine().topology();
  if (expected.kind == Kind::space) {
    if (array.space == expected.space) return std::nullopt;
    return fmt::format("expected '{}', got '{}'", topology.space(expected.space).name,
                       topology.space(array.space).name);
  }
  // The text of a program does not always tell an array's extents.
  Shape wanted = expected.shape;
  if (wanted.rank() == array.shape.rank()) wanted.dims = array.shape.dims;
  if (size_fits(wanted) && equivalent(wanted, array.shape)) return std::nullopt;
  return fmt::format("its layout is not equivalent to {}", to_string(wanted));
}

Shortfall unmet_count(std::uint64_t expected, std::uint64_t got) {
  if (expected == got) return std::nullopt;
  return fmt::format("expected {}, got {}", expected, got);
}

}  // namespace

Shortfall unmet(const Step& step, const Outcome& outcome, const Judge& judge) {
  const Expectation& expected = *step.expectation;
  if (expected.kind == Kind::refused) {
    return outcome.ok() ? Shortfall{"expected a refusal, but it was done"} : std::nullopt;
  }
  if (!outcome.ok()) return "the backend would not show it: " + outcome.message;
  Name name{};
  for_each_operand(step.op, [&](Name shown) { name = shown; });
  if (expected.kind == Kind::values) {
    if (judge.is_defined(name)) return unmet_values(expected, outcome.bytes);
    if (judge.machine().ledger().find(name)->shards)
      return "an element has no value, or its replicas differ; expect the values of one shard";
    return "no op has given every element a value; fill the array, or give it data=";
  }
  if (expected.kind == Kind::released) {
    return unmet_count(expected.number, judge.times_released(expected.other));
  }
  if (expected.kind == Kind::usage) {
    if (index_of(expected.space) >= outcome.usage.size()) return "the backend reports no usage";
    return unmet_count(expected.number, outcome.usage[index_of(expected.space)]);
  }
  const Entry& array = *judge.machine().ledger().find(name);
  if (expected.kind != Kind::space && expected.kind != Kind::layout)
    return unmet_sharing(expected, array, judge);
  Shortfall first;
  for_each_buffer(array, [&](const Entry& buffer) {
    if (!first) first = unmet_description(expected, buffer, judge);
  });
  return first;
}

}  // namespace memspace::judging
