// export and import: arrays to and from DLPack descriptors.
#include "model/ops/planner.h"

namespace memspace {

using namespace reference;

static void plan_export(Planner& p, const Op& op) {
  const op::Export& request = *op.as<op::Export>();
  if (!p.use_source(request.source)) return;
  const Shape& shape = p.source().shape;
  if (is_lazy(p.source().traits)) {
    // DLPack has no flag for it, so only a copy has the right values.
    p.plan.reads = p.plan.may_refuse = true;
    if (!p.makes(shape.type, shape.dims, p.source().space, std::nullopt)) return;
  } else {
    p.shares(shape, p.source().space);
  }
  add(p.result().traits, Feature::byte_offset, request.byte_offset);
  add(p.result().traits, Feature::null_pointer,
      request.null_pointer && has(p.source().traits, Feature::empty));
  p.plan.features |= p.result().traits;
  p.plan.follows_pending_work =
      op.queue && p.capabilities.declares(op.kind(), Feature::export_order);
  p.require(!is_encoded(p.source().traits),
            invalid(Feature::refuse_view, "DLPack has no byte order, and no strides in bytes"));
  p.require(is_plain(shape) && (value_bits(shape.type) >= 8 || shape.type == Type::pred),
            invalid(Feature::refuse_view, "DLPack has no tiles, and no types under 8 bits"));
}

OpSpec specify(Of<op::Export>) {
  using op::Export;
  return {.name = "export",
          .action = Action::lend,
          .makes = Role::descriptor,
          .label = 'd',
          .queue = OpSpec::Queue::optional,
          .fields = {word<&Export::source>("source", "its source"),
                     option<&Export::byte_offset>("byte_offset", "byte_offset"),
                     option<&Export::null_pointer>("null_pointer", "null_pointer")},
          .plan = plan_export,
          .values = copy_unless_shared};
}

static void plan_import(Planner& p, const Op& op) {
  const auto& [name, mode] = *op.as<op::Import>();
  if (!p.expect_role(name, Role::descriptor) ||
      !p.require(mode != Mode::donate, undefined("an import cannot donate")))
    return;
  const Entry& descriptor = *p.ledger.find(name);
  p.plan.sources.push_back({&descriptor});
  p.plan.features |= descriptor.traits;
  p.plan.type = descriptor.shape.type;
  p.plan.dropped = &descriptor;
  p.needs(Feature::from_buffer);
  p.place_source(descriptor.space, std::nullopt, mode);
}

OpSpec specify(Of<op::Import>) {
  return {.name = "import",
          .action = Action::transfer,
          .makes = Role::buffer,
          .queue = OpSpec::Queue::optional,
          .fields = {word<&op::Import::descriptor>("descriptor", "a descriptor",
                                                   Field::Kind::descriptor),
                     option<&op::Import::mode>("mode", "mode", Field::Kind::mode_without_donation)},
          .plan = plan_import,
          .values = copy_unless_shared};
}

}  // namespace memspace
