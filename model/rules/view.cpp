// What a view promises.
#include "model/rules/definition.h"

namespace memspace::judging {

// It counts when values that were read through a view or a wrap of a buffer are compared.
template <>
Definition define<Rule::view_elements>() {
  const Condition views = does<Action::view>;
  const Condition through_lazy = [](const Facts& op) { return reference::is_lazy(op.features); };
  const Condition lends_lazy = [](const Facts& op) {
    return op.action == Action::lend && reference::is_lazy(op.features);
  };
  // What goes wrong only in a compiled group is the group's, and a shard's values are its array's.
  const Condition alone = [](const Facts& op) {
    return has_elements(op) && !has(op.features, Feature::grouped) &&
           !has(op.features, Feature::sharded);
  };
  return {"view.elements",
          "A view selects exactly its elements, shares storage and allocates nothing.",
          {one_of({{Feature::from_buffer, OpKind::view}, OpKind::wrap})},
          {{Aspect::values, views, alone},
           {Aspect::values, does<Action::borrow>},
           {Aspect::values, through_lazy},
           {Aspect::sharing, lends_lazy, never},
           {Aspect::shape, views, alone},
           {Aspect::sharing, views, never},
           {Aspect::usage, views, alone},
           {Aspect::acceptance, views, never}},
          {5, Standing::Family::circumstance}};
}

}  // namespace memspace::judging
