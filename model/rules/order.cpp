// What runs before what. Each counts when values that depend on the order are compared.
#include "model/rules/definition.h"

namespace memspace::judging {

constexpr Standing ordering{.family = Standing::Family::ordering};

template <>
Definition define<Rule::order_queue>() {
  return {"order.queue",
          "A queue runs its ops in order.",
          {one_of({OpKind::queue}), one_of({Feature::queued})},
          {{Aspect::queue_order}, {Aspect::acceptance, does<Action::schedule>, never}},
          ordering};
}

template <>
Definition define<Rule::order_event>() {
  return {"order.event",
          "What follows a wait comes after everything that the event recorded.",
          {one_of({OpKind::queue}), one_of({OpKind::record})},
          {{Aspect::event_order}, {Aspect::acceptance, does<Action::signal>, never}},
          ordering};
}

template <>
Definition define<Rule::order_implicit>() {
  return {"order.implicit",
          "An ordering that a backend declares counts like a wait.",
          {one_of({OpKind::queue}), one_of({Feature::export_order, Feature::destination_order})},
          {{Aspect::implicit_order}},
          ordering};
}

template <>
Definition define<Rule::order_host>() {
  return {"order.host",
          "Host memory is the caller's again when the op says so, and is not read after.",
          {one_of({OpKind::queue}), one_of({Feature::queued})},
          {{Aspect::host_reuse}},
          ordering};
}

}  // namespace memspace::judging
