// What layouts and windows promise.
#include "model/rules/definition.h"

namespace memspace::judging {

template <>
Definition define<Rule::layout_offload>() {
  const Condition disagree = [](const Facts& op) {
    return op.invalid == Feature::refuse_relayout ||
           (op.invalid == Feature::refuse_space && op.action != Action::borrow);
  };
  return {"layout.offload",
          "With relayout=no, layouts must agree, whatever their memory spaces.",
          {one_of({Feature::no_relayout, Feature::refuse_space})},
          {{Aspect::acceptance, with<Feature::no_relayout>},
           {Aspect::refusal, disagree},
           {Aspect::kept_order}},
          {.precedence = 5}};
}

// Only the bytes themselves can confirm a layout, and only one that the backend has reported.
template <>
Definition define<Rule::layout_honest>() {
  const Condition reported_layout = [](const Facts& op) {
    return op.shown[index_of(Detail::layout)];
  };
  return {"layout.honest",
          "The reported layout is the one asked for, and describes the real bytes.",
          {reported(Detail::layout), one_of({{Feature::from_buffer, OpKind::raw}})},
          {{Aspect::layout, otherwise, reported_layout}, {Aspect::shape}}};
}

template <>
Definition define<Rule::layout_equivalent>() {
  const Condition oddly_written = [](const Facts& op) { return op.idle_strides || op.respelled; };
  const Condition compared = [](const Facts& op) {
    return has(op.features, Feature::no_relayout) && has_elements(op);
  };
  return {"layout.equivalent",
          "Layouts that put every element in the same place are interchangeable.",
          {one_of({Feature::no_relayout})},
          {{Aspect::acceptance, oddly_written, compared}},
          {6, Standing::Family::circumstance}};
}

template <>
Definition define<Rule::layout_clamp>() {
  return {
      "layout.clamp",
      "A window's start is clamped so that the window fits.",
      {one_of({Feature::clamp})},
      {{Aspect::values, with<Feature::clamp>}, {Aspect::acceptance, with<Feature::clamp>, never}},
      {2, Standing::Family::circumstance}};
}

}  // namespace memspace::judging
