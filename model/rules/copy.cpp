// What a copy promises: put, copy, slice, update, and an import that does not share.
#include "model/rules/definition.h"

namespace memspace::judging {

// Addresses show it at once. Without them, a write to one array and a read of the other do.
template <>
Definition define<Rule::copy_fresh>() {
  const Condition forced = [](const Facts& op) {
    return op.action == Action::transfer && op.sharing_shown;
  };
  return {"copy.fresh",
          "A forced copy gets storage that is shared with nothing.",
          {reported(Detail::address)},
          {{Aspect::sharing, otherwise, forced}}};
}

template <>
Definition define<Rule::copy_context>() {
  const auto two_contexts = [](const Topology& topology) {
    return std::ranges::any_of(topology.devices(), [&](const Device& device) {
      return device.context != topology.devices().front().context;
    });
  };
  const Condition crosses = [](const Facts& op) {
    return op.action == Action::transfer && has(op.features, Feature::cross_context);
  };
  return {"copy.context",
          "A copy between two contexts arrives intact.",
          {topology_with(two_contexts, "one context"), one_of({Feature::cross_context})},
          {{Aspect::values, crosses}, {Aspect::acceptance, crosses, never}},
          {3, Standing::Family::circumstance, Emulated::contexts}};
}

template <>
Definition define<Rule::copy_anywhere>() {
  return {"copy.anywhere",
          "Any space copies to any space, itself included.",
          {},
          {{Aspect::acceptance, does<Action::transfer>}},
          {.rests_on = Emulated::devices}};
}

template <>
Definition define<Rule::copy_values>() {
  return {"copy.values",
          "The destination's elements get the source's bits, whatever the layouts.",
          {},
          {{Aspect::values, does<Action::transfer>}}};
}

template <>
Definition define<Rule::copy_convert>() {
  using enum Feature;
  const Condition converts = [](const Facts& op) {
    return op.action == Action::transfer &&
           (has(op.features, convert) || reference::is_encoded(op.features));
  };
  return {"copy.convert",
          "A copy to another type or byte order keeps the values.",
          {one_of({convert, big_endian, byte_strides})},
          {{Aspect::values, converts}, {Aspect::acceptance, converts, never}},
          {1, Standing::Family::circumstance}};
}

bool writes_buffers(const Capabilities& capabilities) {
  return Capability{Feature::into_buffer, OpKind::copy}.declared_by(capabilities) ||
         Capability{Feature::into_buffer, OpKind::fill}.declared_by(capabilities);
}

static Need a_write() {
  return {"the backend declares no write into a buffer", [](const Setting& setting) {
            return setting.capabilities == nullptr || writes_buffers(*setting.capabilities);
          }};
}

template <>
Definition define<Rule::copy_bounds>() {
  return {"copy.bounds",
          "A write changes no element but those of its destination.",
          {a_write()},
          {{Aspect::bounds}, {Aspect::bystanders}}};
}

template <>
Definition define<Rule::copy_overlap>() {
  return {
      "copy.overlap",
      "An overlapping copy reads its source first or is refused; no destination overlaps itself.",
      {a_write(), one_of({Feature::overlap, Feature::refuse_self_overlap})},
      {{Aspect::values, with<Feature::overlap>},
       {Aspect::refusal, calls_for<Feature::refuse_self_overlap>}},
      {4, Standing::Family::circumstance}};
}

}  // namespace memspace::judging
