#include "model/judge/display.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/layout/sharding.h"
#include "model/values.h"

namespace memspace::judging {
namespace {

constexpr std::int64_t most_values_shown = 64;

std::string values_text(Type type, const Bytes& bytes) {
  const std::int64_t count = static_cast<std::int64_t>(bytes.size()) / byte_width(type);
  const int bits = reference::significant_bits(Shape{type});
  std::string text;
  for (std::int64_t i = 0; i < std::min(count, most_values_shown); ++i) {
    text +=
        format_value(type, reference::value_at(bytes.data(), {i * byte_width(type)}, bits)) + " ";
  }
  return text + fmt::format("{}({} of {})", count > most_values_shown ? "... " : "", count,
                            to_string(type));
}

std::string usage_text(const std::vector<std::uint64_t>& usage, const Topology& topology) {
  std::string text;
  for (std::size_t i = 0; i < std::min(usage.size(), topology.spaces().size()); ++i) {
    if (usage[i] == 0) continue;
    text += fmt::format("{}{} bytes in {}", text.empty() ? "" : ", ", usage[i],
                        topology.spaces()[i].name);
  }
  if (usage.empty()) return "the backend reports no usage";
  return text.empty() ? "nothing is in use" : text;
}

}  // namespace

std::string shape_text(const Shape& shape) {
  Shape bare = shape;
  bare.layout.strides.clear();
  std::string text = to_string(bare);
  const char* separator = " strides=";
  for (const std::int64_t stride : shape.layout.strides) {
    text += fmt::format("{}{}", std::exchange(separator, ","), stride);
  }
  return text;
}

std::string what_was_shown(const Step& step, const Plan& plan, const Outcome& outcome,
                           const Judge& judge) {
  const Topology& topology = judge.machine().topology();
  if (step.expectation) return "";
  switch (plan.action) {
    case Action::show_values:
      return values_text(plan.source().array->shape.type, outcome.bytes);
    case Action::show_bytes:
      return values_text(Type::u8, outcome.bytes);
    case Action::show_description:
      if (const Entry& array = *plan.source().array; array.shards) {
        const Sharding& sharding = *array.shards->sharding;
        return fmt::format("{} in {} {}", shape_text(array.shape), to_string(sharding.kind),
                           layout::sharding_text(sharding, array.shape.rank(), topology));
      }
      return fmt::format("{} in {}", shape_text(plan.source().array->shape),
                         topology.space(plan.source().array->space).name);
    case Action::show_usage:
      return usage_text(outcome.usage, topology);
    default:
      return "";
  }
}

}  // namespace memspace::judging
