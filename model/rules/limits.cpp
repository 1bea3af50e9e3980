// The largest and the smallest arrays.
#include "model/rules/definition.h"

namespace memspace::judging {

template <>
Definition define<Rule::limits_size>() {
  // A refusal where layouts have to be compared is more likely to be about them.
  const Condition extreme = [](const Facts& op) {
    return !has(op.features, Feature::no_relayout) &&
           (!has_elements(op) || has(op.features, Feature::scalar) ||
            (has(op.features, Feature::huge) && !op.idle_strides));
  };
  return {"limits.size",
          "Sizes are 64-bit, overflow is refused, and empty arrays and scalars work.",
          {one_of({Feature::empty, Feature::scalar, Feature::huge, Feature::refuse_overflow})},
          {{Aspect::acceptance, extreme, always},
           {Aspect::values, with<Feature::huge>},
           {Aspect::bounds, with<Feature::huge>},
           {Aspect::refusal, calls_for<Feature::refuse_overflow>, always}},
          {7, Standing::Family::circumstance}};
}

}  // namespace memspace::judging
