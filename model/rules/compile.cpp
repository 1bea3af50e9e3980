// What a compiler promises.
#include "model/rules/definition.h"

namespace memspace::judging {

// It counts when values that an op of a group has made or written are compared.
template <>
Definition define<Rule::compile_same>() {
  return {"compile.same",
          "A compiled group does what its ops do one at a time.",
          {one_of({Feature::grouped})},
          {{Aspect::values, with<Feature::grouped>},
           {Aspect::values, does<Action::group>},
           {Aspect::acceptance, with<Feature::grouped>, never},
           {Aspect::acceptance, does<Action::group>, never}},
          {10, Standing::Family::circumstance}};
}

}  // namespace memspace::judging
