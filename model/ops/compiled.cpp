// compiled and end, which enclose a group.
#include "model/ops/planner.h"

namespace memspace {

OpSpec specify(Of<op::Compiled>) {
  return {.name = "compiled", .action = reference::Action::group};
}
OpSpec specify(Of<op::End>) { return {.name = "end", .action = reference::Action::group}; }

bool opens_a_group(const Op& op) { return op.as<op::Compiled>() != nullptr; }
bool closes_a_group(const Op& op) { return op.as<op::End>() != nullptr; }

bool can_be_compiled(const Op& op) {
  using enum reference::Action;
  const OpSpec& spec = spec_of(op.kind());
  if (op.queue || op.fail != 0 || spec.in_place || op.kind() == OpKind::import_) return false;
  if (spec.action == view && spec.shards != OpSpec::Shards::never) return false;
  return spec.action == create || spec.action == transfer || spec.action == fill ||
         spec.action == compute || spec.action == view || spec.action == drop;
}

}  // namespace memspace
