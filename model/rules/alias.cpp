// What the modes that may share their source's storage promise.
#include "model/rules/definition.h"

namespace memspace::judging {

template <>
Definition define<Rule::alias_honest>() {
  return {"alias.honest",
          "may-alias shares only where it may, and addresses and writes agree on it.",
          {one_of({Feature::may_alias}), reported(Detail::address)},
          {{Aspect::sharing, in_mode<Mode::may_alias>, shows_sharing}}};
}

// A wrap and an export are held to it too, but say nothing of the mode.
template <>
Definition define<Rule::alias_required>() {
  return {"alias.required",
          "mode=alias shares its source's storage or is refused; it never copies.",
          {one_of({Feature::alias}), reported(Detail::address)},
          {{Aspect::sharing, in_mode<Mode::alias>, shows_sharing},
           {Aspect::sharing, does<Action::borrow>, never},
           {Aspect::sharing, does<Action::lend>, never},
           {Aspect::refusal, calls_for<Feature::basic>, never}}};
}

template <>
Definition define<Rule::alias_donate>() {
  const Condition donates = in_mode<Mode::donate>;
  return {"alias.donate",
          "A donation consumes its source, harms no other holder, and gives a buffer.",
          {one_of({Feature::donate}), reported(Detail::address)},
          {{Aspect::sharing, donates, shows_sharing},
           {Aspect::dead_name, donates},
           {Aspect::lifetime, donates},
           {Aspect::consumption},
           {Aspect::usage, donates},
           {Aspect::acceptance, donates, never}},
          {.precedence = 1}};
}

}  // namespace memspace::judging
