#include "model/judge/tally.h"

#include "model/reference/traits.h"

namespace memspace::judging {

using reference::Entry;
using reference::has;
using reference::Plan;

void Tally::reset(Coverage* coverage) {
  coverage_ = coverage;
  owed_.clear();
  orderings_.reset();
  reliances_seen_ = 0;
}

void Tally::count(Rule rule) {
  if (coverage_ != nullptr) ++coverage_->rules[index_of(rule)];
}

void Tally::owe(const Entry& array, Rule rule, bool when) {
  if (when) owed_[index_of(array.storage)].rules.set(index_of(rule));
}

void Tally::refused(const Plan& plan) {
  if (coverage_ == nullptr) return;
  if (plan.objection) count(plan.objection->rule);
  if (has(plan.features, Feature::refuse_capacity)) count(Rule::space_capacity);
  if (plan.source) owe(*plan.source.array, Rule::error_clean);
  if (plan.target) owe(*plan.target.array, Rule::error_clean);
}

void Tally::count_result(const Op& op, const Plan& plan, const Entry& result) {
  const Entry* source = plan.source.array;
  const auto& ledger = machine_.ledger();
  if (op.kind() == OpKind::view) {
    owe(result, Rule::view_elements);
    return;
  }
  if (result.role == reference::Role::buffer) count(Rule::space_placed);
  owe(result, Rule::view_elements, op.kind() == OpKind::wrap);
  if (op.kind() == OpKind::compute) count(Rule::space_access);
  if (op.kind() == OpKind::compute || op.kind() == OpKind::wrap) {
    if (machine_.topology().space(source->space).devices.size() > 1) count(Rule::space_shared);
  }
  if (has(plan.features, Feature::donate)) count(Rule::alias_donate);
  if (source == nullptr || has(result.traits, Feature::empty)) return;

  if (has(plan.features, Feature::may_alias)) {
    count(Rule::alias_honest);
  } else if (has(plan.features, Feature::alias)) {
    count(Rule::alias_required);
  } else if (op.kind() == OpKind::put || op.kind() == OpKind::import_) {
    // Told by the addresses at once, or else by a later write to the copy.
    if (!ledger.storage(result.storage).address) {
      owed_[index_of(result.storage)].copied_from = source->storage;
    } else if (!has(plan.features, Feature::donate)) {
      count(Rule::copy_fresh);
    }
  }
  const bool respelled = !plan.result->layout_open && plan.result->shape != source->shape;
  if (result.storage == source->storage && respelled) count(Rule::layout_equivalent);
}

void Tally::owe_for_write(const Op& op, const Plan& plan, const Entry& written) {
  Owed& owed = owed_[index_of(written.storage)];
  const bool transfer = plan.reads && op.kind() != OpKind::compute;
  if (plan.reads) {
    const Entry& source = *plan.source.array;
    owed.rules |= owed_[index_of(source.storage)].rules;
    owed.transfers |= owed_[index_of(source.storage)].transfers;
    const auto kind = [&](const Entry& e) {
      return index_of(machine_.topology().space(e.space).kind);
    };
    if (transfer) owed.transfers.set(kind(source) * Coverage::space_kinds + kind(written));
  }
  owe(written, Rule::copy_values, transfer);
  owe(written, Rule::copy_anywhere, transfer);
  owe(written, Rule::data_values, !transfer);
  owe(written, Rule::copy_context, transfer && has(plan.features, Feature::cross_context));
  owe(written, Rule::copy_overlap, has(plan.features, Feature::overlap));
  owe(written, Rule::layout_clamp, has(plan.features, Feature::clamp));
  owe(written, Rule::limits_size, has(plan.features, Feature::huge));
  if (!plan.target) return;
  const std::int64_t bytes = plan.target.count() * byte_width(written.shape.type);
  owe(written, Rule::copy_bounds, bytes < machine_.ledger().storage(written.storage).bytes);
  if (owed.copied_from) owed_[index_of(*owed.copied_from)].rules.set(index_of(Rule::copy_fresh));
}

void Tally::done(const Op& op, const Plan& plan, const Entry* result) {
  if (coverage_ == nullptr) return;
  owed_.resize(machine_.ledger().storages().size());
  const auto& reliances = machine_.order().reliances();
  for (; reliances_seen_ < reliances.size(); ++reliances_seen_) {
    orderings_.set(index_of(rule_of(reliances[reliances_seen_].kind)));
  }
  const Features& features = plan.features;
  if (has(features, Feature::empty) || has(features, Feature::scalar)) count(Rule::limits_size);
  if (has(features, Feature::no_relayout)) {
    count(Rule::layout_offload);
    if (plan.target && !plan.target.window &&
        plan.source.array->shape != plan.target.array->shape) {
      count(Rule::layout_equivalent);
    }
  }
  if (plan.result) count_result(op, plan, *result);
  if (plan.target && plan.target.count() > 0) {
    owe_for_write(op, plan, *plan.target.array);
  } else if (plan.result && (!plan.source || plan.source.array->storage != result->storage)) {
    owe_for_write(op, plan, *result);
  }
  if (plan.dropped != nullptr && plan.dropped->has_storage()) owe(*plan.dropped, Rule::life_held);
}

void Tally::compared(reference::StorageId storage) {
  if (coverage_ == nullptr) return;
  Owed& owed = owed_[index_of(storage)];
  const Rules rules = std::exchange(owed.rules, {}) | std::exchange(orderings_, {});
  for (std::size_t i = 0; i < rules.size(); ++i) coverage_->rules[i] += rules[i] ? 1 : 0;
  for (std::size_t i = 0; i < owed.transfers.size(); ++i) {
    coverage_->transfers[i] += owed.transfers[i] ? 1 : 0;
  }
  owed.transfers.reset();
}

}  // namespace memspace::judging
