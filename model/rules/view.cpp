// What a view promises.
#include "model/rules/definition.h"

namespace memspace::judging {

// It counts when values that were read through a view or a wrap of a buffer are compared.
template <>
Definition define<Rule::view_elements>() {
  const Condition views = does<Action::view>;
  return {"view.elements",
          "A view selects exactly its elements, shares storage and allocates nothing.",
          {one_of({{Feature::from_buffer, OpKind::view}, OpKind::wrap})},
          {{Aspect::values, views},
           {Aspect::values, does<Action::borrow>},
           {Aspect::shape, views},
           {Aspect::sharing, views, never},
           {Aspect::usage, views},
           {Aspect::acceptance, views, never}}};
}

}  // namespace memspace::judging
