#include "model/judge/history.h"

#include <algorithm>

#include "model/reference/traits.h"

namespace memspace::judging {

static Cause cause_of(const Op& op, const Plan& plan, const Facts& facts) {
  Cause cause{rule_broken(Aspect::values, facts), op.kind(), plan.mode};
  if (has(plan.features, Feature::sharded)) cause.span = Cause::Span::sharded;
  const Entry* source = plan.source().array;
  if (source == nullptr) return cause;
  cause.from = source->role == Role::host         ? Cause::From::host
               : source->role == Role::descriptor ? Cause::From::descriptor
                                                  : Cause::From::buffer;
  if (cause.span != Cause::Span::sharded && plan.action == Action::transfer &&
      (plan.target() || plan.result())) {
    const SpaceId to = plan.target() ? plan.target().array->space : plan.result()->space;
    cause.span = to == source->space ? Cause::Span::same_space : Cause::Span::cross_space;
  }
  return cause;
}

Aspect aspect_of(reference::Reliance::Kind kind) {
  using enum Aspect;
  constexpr std::array by_kind{queue_order, event_order, implicit_order,
                               host_reuse,  lifetime,    consumption};
  return by_kind[index_of(kind)];
}

// Dense, but written with strides, some of which mean nothing. A backend may have tidied them in
// its description, so the op that made the storage is asked too.
bool History::has_idle_strides(const reference::Region& region) const {
  if (!region || has(region.array->traits, Feature::strided)) return false;
  const Shape& shape = region.array->shape;
  bool strides = !shape.layout.strides.empty();
  for_each_field(
      steps_[ledger_.storage(region.array->storage).made_at].op,
      Overloaded{[&](const Field&, Shape* asked) { strides |= !asked->layout.strides.empty(); },
                 [](const Field&, auto) {}});
  return strides && std::find(shape.dims.begin(), shape.dims.end(), 1) != shape.dims.end();
}

const Cause& History::begin(StepIndex step, const Op& op, const Plan& plan) {
  const Topology& topology = machine_.topology();
  Record& record = records_[step];
  record.action = plan.action;
  record.mode = plan.mode;
  record.features = plan.features;
  any_in_place_ |= plan.in_place;
  if (plan.in_place) record.changed_in_place = plan.source().array;
  record.cause = cause_of(op, plan, record);
  if (plan.objection) record.invalid = plan.objection->refusal;
  if (plan.source()) record.from = &topology.space(plan.source().array->space);
  if (plan.result()) record.to = &topology.space(plan.result()->space);
  record.makes_buffer = plan.result() && plan.result()->role == Role::buffer;
  record.idle_strides = has_idle_strides(plan.source()) || has_idle_strides(plan.target());
  if (has(plan.features, Feature::no_relayout) && plan.target() && !plan.source().window) {
    const Entry& target = *plan.target().array;
    Layout layout = plan.source().array->shape.layout;
    layout.color = target.shape.layout.color;
    record.respelled =
        record.from->color == topology.space(target.space).color && layout != target.shape.layout;
  }

  bool any_array = (plan.result() != nullptr);
  bool any_buffer = record.makes_buffer;
  for_each_operand(op, [&](Name name) {
    const Entry& operand = *ledger_.find(name);
    any_array |= operand.has_storage();
    any_buffer |= operand.has_storage() && !records_[operand.made_at].host_only;
  });
  record.host_only = any_array && !any_buffer;
  return record.cause;
}

// The array, the one that it was made from, and so on, while a backend might have shared them.
std::vector<const Entry*> History::lineage(const Entry& array) const {
  std::vector<const Entry*> line{&array};
  for (;;) {
    const Entry& last = *line.back();
    const Record& made = records_[last.made_at];
    if (made.source == nullptr || made.action == Action::compute) return line;
    const bool near = made.source->storage == last.storage || made.source->space == last.space ||
                      made.source->role == Role::host || has(made.features, Feature::sharded);
    if (!near) return line;
    line.push_back(made.source);
  }
}

// Of the ops that lead from one array to the other, the likeliest to have got sharing wrong.
std::optional<Blame> History::link_between(const Entry& a, const Entry& b) const {
  std::vector<const Entry*> path = lineage(a);
  std::vector<const Entry*> other = lineage(b);
  if (path.back() != other.back()) return std::nullopt;
  while (!path.empty() && !other.empty() && path.back() == other.back()) {
    path.pop_back();
    other.pop_back();
  }
  path.insert(path.end(), other.begin(), other.end());
  if (path.empty()) return std::nullopt;
  const auto suspicion = [&](const Entry* entry) {
    const Record& made = records_[entry->made_at];
    return std::tuple{made.source->storage != entry->storage, made.mode.has_value(),
                      made.action != Action::view, entry->made_at};
  };
  const Entry* culprit = *std::max_element(
      path.begin(), path.end(),
      [&](const Entry* x, const Entry* y) { return suspicion(x) < suspicion(y); });
  return Blame{Aspect::sharing, culprit->made_at};
}

// Bytes that were right where they were written come out wrong through a lazy view, or through
// what shares one. The flag is likeliest lost where it first leaves its space, and else by the last
// op that had to heed it.
std::optional<Blame> History::for_lazy_view(const Entry& array) const {
  std::optional<Blame> blame;
  for (const Entry* entry : lineage(array)) {
    if (entry->storage != array.storage) break;
    const Record& made = records_[entry->made_at];
    if (reference::is_lazy(made.features) && (!blame || made.crosses_spaces()))
      blame = {Aspect::values, entry->made_at};
  }
  return blame;
}

std::optional<Blame> History::for_early_release(reference::StorageId storage) const {
  const auto drop = ledger_.storage(storage).last_drop;
  return drop ? std::optional{Blame{Aspect::lifetime, *drop}} : std::nullopt;
}

Blame History::for_change(StepIndex step, const reference::Region& wrong) const {
  const Record& record = records_[step];
  const Entry& array = *wrong.array;
  if (record.refused) return {Aspect::cleanup, step};
  if (record.result != nullptr && record.result->name == array.name && array.made_at == step)
    return for_stale_source(step).value_or(Blame{Aspect::values, step});

  if (record.target && record.target.array->storage == array.storage) {
    if (!share_a_byte(record.target, wrong)) return {Aspect::bounds, step};
    // Unless it is huge, the target is looked at first, so if this is another name, the write did
    // not reach it.
    if (has(record.target.array->traits, Feature::huge)) return {Aspect::values, step};
    if (record.target.array != &array) {
      const auto written = for_lazy_view(*record.target.array);
      if (written && records_[written->step].crosses_spaces()) return *written;
      if (const auto lazy = for_lazy_view(array)) return *lazy;
    }
    if (reference::is_lazy(record.features)) return {Aspect::values, step};
    return link_between(*record.target.array, array).value_or(Blame{Aspect::values, step});
  }
  // What a move or resize gave away shows only once another array has been put there.
  if (any_in_place_ && step > 0) {
    const Blame earlier = for_last_write(step - 1, array);
    if (earlier.aspect == Aspect::lifetime) return earlier;
  }
  const Entry* touched = record.target ? record.target.array : record.dropped;
  if (touched != nullptr && touched->has_storage() && touched->storage != array.storage) {
    if (const auto link = link_between(*touched, array)) return *link;
  }
  return for_early_release(array.storage).value_or(Blame{Aspect::bystanders, step});
}

std::optional<Blame> History::for_refused_change(StepIndex step, const Entry& array) const {
  if (!any_in_place_) return std::nullopt;
  for (; step > array.made_at; --step) {
    if (records_[step].refused && records_[step].changed_in_place == &array)
      return Blame{Aspect::cleanup, step};
  }
  return std::nullopt;
}

Blame History::for_usage(StepIndex step) const {
  const Record& record = records_[step];
  if (record.refused) return {Aspect::cleanup, step};
  if (record.action != Action::drop || record.dropped == nullptr) return {Aspect::usage, step};
  const bool still_held =
      record.dropped->has_storage() && ledger_.storage(record.dropped->storage).names > 0;
  return {still_held ? Aspect::lifetime : Aspect::release, step};
}

// Memory that has been given away may be read any number of times before it shows.
std::optional<Blame> History::for_stale_source(StepIndex step) const {
  const Entry* source = records_[step].source;
  if (!any_in_place_ || source == nullptr || step == 0) return std::nullopt;
  const Blame earlier = for_last_write(step - 1, *source);
  return earlier.aspect == Aspect::lifetime ? std::optional{earlier} : std::nullopt;
}

static bool changes_storage_of(const History::Record& record, const Entry& array) {
  return record.changed_in_place != nullptr && !record.refused &&
         record.changed_in_place->storage == array.storage;
}

Blame History::for_last_write(StepIndex step, const Entry& array) const {
  const StepIndex made_at = ledger_.storage(array.storage).made_at;
  for (; step > made_at; --step) {
    const Record& record = records_[step];
    if (record.target && record.target.array->storage == array.storage) break;
    if (changes_storage_of(record, array)) return {Aspect::lifetime, step};
  }
  if (const auto stale = for_stale_source(step)) return *stale;
  return {Aspect::values, step};
}

}  // namespace memspace::judging
