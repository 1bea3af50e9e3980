// What memory spaces promise.
#include "model/rules/definition.h"

namespace memspace::judging {

static bool is_shared(const Space& space) { return space.devices.size() > 1; }

template <>
Definition define<Rule::space_shared>() {
  const auto a_shared_space = [](const Topology& topology) {
    return std::ranges::any_of(topology.spaces(), is_shared);
  };
  const Condition to_shared = [](const Facts& op) { return is_shared(*op.to); };
  const Condition computes_in_shared = [](const Facts& op) {
    return op.action == Action::compute && is_shared(*op.from);
  };
  return {"space.shared",
          "Every device of a space can use whatever is in that space.",
          {topology_with(a_shared_space, "no space of two devices"),
           one_of({OpKind::wrap, OpKind::compute})},
          {{Aspect::devices, to_shared, always},
           {Aspect::acceptance, does<Action::borrow>, to_shared},
           {Aspect::acceptance, computes_in_shared}},
          {.precedence = 8, .rests_on = Emulated::devices}};
}

template <>
Definition define<Rule::space_placed>() {
  const auto two_spaces = [](const Topology& topology) { return topology.spaces().size() > 1; };
  const Condition places = [](const Facts& op) {
    return op.makes_buffer && op.action != Action::view && op.shown[index_of(Detail::space)];
  };
  const Condition allocates = [](const Facts& op) {
    return op.action == Action::create && op.makes_buffer;
  };
  return {"space.placed",
          "A result is in the space that was asked for.",
          {topology_with(two_spaces, "one space"), reported(Detail::space)},
          {{Aspect::space, otherwise, places},
           {Aspect::devices, otherwise, never},
           {Aspect::acceptance, allocates, never}}};
}

template <>
Definition define<Rule::space_access>() {
  return {"space.access",
          "A device computes on the spaces that it addresses, and on no others.",
          {one_of({OpKind::compute})},
          {{Aspect::acceptance, does<Action::compute>},
           {Aspect::refusal, calls_for<Feature::refuse_access>}},
          {.rests_on = Emulated::limits}};
}

template <>
Definition define<Rule::space_capacity>() {
  return {
      "space.capacity",
      "Usage adds up, and a space runs out cleanly, when it is full.",
      {one_of({Feature::counts_bytes, Feature::refuse_capacity})},
      {{Aspect::usage}, {Aspect::capacity}, {Aspect::acceptance, does<Action::show_usage>, never}},
      {.rests_on = Emulated::limits}};
}

}  // namespace memspace::judging
