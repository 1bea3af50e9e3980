// How long storage lives.
#include "model/rules/definition.h"

namespace memspace::judging {

static Need a_second_holder() {
  return one_of({Feature::may_alias,
                 Feature::alias,
                 Feature::queued,
                 OpKind::wrap,
                 OpKind::export_,
                 {Feature::from_buffer, OpKind::view}},
                "the backend declares no way to share or to queue a buffer");
}

// It counts when storage is read after one of its names, or the last under a pending op, has gone.
template <>
Definition define<Rule::life_held>() {
  return {"life.held",
          "Storage lives until its last name, export and pending op are gone.",
          {a_second_holder()},
          {{Aspect::lifetime}},
          {.family = Standing::Family::ordering}};
}

// It counts for memory that a buffer has had, or a descriptor of one.
template <>
Definition define<Rule::life_released>() {
  return {"life.released",
          "What nothing holds any more is released, exactly once and never earlier.",
          {one_of({Feature::releases}), a_second_holder()},
          {{Aspect::release}, {Aspect::acceptance, does<Action::drop>, never}}};
}

template <>
Definition define<Rule::life_dead>() {
  return {"life.dead",
          "Using a freed or consumed name is an error.",
          {one_of({Feature::refuse_dead})},
          {{Aspect::dead_name}}};
}

}  // namespace memspace::judging
