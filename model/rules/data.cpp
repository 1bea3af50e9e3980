// What the ops that are no copies promise.
#include "model/rules/definition.h"

namespace memspace::judging {

// A plain read is not counted, since a wrong one cannot be told from a wrong copy before it.
template <>
Definition define<Rule::data_values>() {
  const Condition makes_values = [](const Facts& op) {
    return op.action == Action::fill || op.action == Action::compute;
  };
  return {"data.values",
          "Filling, computing and reading give the model's values.",
          {one_of({{Feature::into_buffer, OpKind::fill},
                   OpKind::compute,
                   {Feature::layout, OpKind::read}})},
          {{Aspect::values, otherwise, makes_values},
           {Aspect::readback, otherwise, with<Feature::layout>},
           {Aspect::acceptance, otherwise, never}}};
}

}  // namespace memspace::judging
