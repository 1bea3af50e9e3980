// What may be done with memory that is read-only.
#include "model/rules/definition.h"

namespace memspace::judging {

template <>
Definition define<Rule::access_readonly>() {
  return {"access.readonly",
          "Read-only memory is used like any other, and is never written.",
          {one_of({Feature::readonly}),
           one_of({Feature::refuse_readonly},
                  "the backend ignores the read-only flag: it does not declare 'refuse-readonly'")},
          {{Aspect::refusal, calls_for<Feature::refuse_readonly>},
           {Aspect::acceptance, with<Feature::readonly>, never}},
          {1, Standing::Family::circumstance}};
}

}  // namespace memspace::judging
