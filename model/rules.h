// The promises that a backend is held to. Each is defined in model/rules/, in the file of its area.
#pragma once

#include <memspace/capabilities.h>
#include <memspace/topology.h>

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace memspace {

enum class Rule : std::uint8_t {
  copy_fresh,
  space_shared,
  copy_context,
  space_placed,
  layout_offload,
  copy_anywhere,
  copy_values,
  copy_bounds,
  copy_overlap,
  data_values,
  alias_honest,
  alias_required,
  alias_donate,
  view_elements,
  space_access,
  space_capacity,
  layout_honest,
  layout_equivalent,
  layout_clamp,
  life_held,
  life_released,
  life_dead,
  order_queue,
  order_event,
  order_implicit,
  order_host,
  error_refused,
  error_clean,
  error_survives,
  limits_size,
  copy_convert,
  access_readonly,
  compile_same,
  shard_values,
  expect,  // not a rule of the specification: a program's own `expect` line
};
inline constexpr std::size_t rule_count = static_cast<std::size_t>(Rule::expect);
using Rules = std::bitset<rule_count>;

std::string_view to_string(Rule rule);  // its id
std::string_view promise_of(Rule rule);
std::optional<Rule> find_rule(std::string_view id);

// What a backend may leave out when it describes a buffer.
enum class Detail : std::uint8_t { space, layout, address };
using Details = std::bitset<3>;

// What is known of a campaign. Whatever is left out is taken to be no hindrance.
struct Setting {
  const Capabilities* capabilities = nullptr;
  const Topology* topology = nullptr;
  Details withheld;
};
std::optional<std::string> why_unobservable(Rule rule, const Setting& setting);

// What a backend may only be emulating: limits on access and size, contexts, or several devices.
enum class Emulated : std::uint8_t { limits, contexts, devices };
bool rests_on(Rule rule, Emulated hardware);

// Some rules are blamed because the op was huge, or overlapped, or came between two queues, which
// may be no part of the bug. Whether a failure under `first` may turn out to be one under `plainer`
// once that is taken out of the program. `same_op`: the causes differ only in the rule.
bool may_turn_out(Rule first, Rule plainer, bool same_op);
// Whether it is blamed for a trait of the op; for a symptom that goes away when queues are drained.
bool is_of_circumstance(Rule rule);
bool is_of_ordering(Rule rule);

}  // namespace memspace
