// compute: source + 1, on a device.
#include <cstring>

#include "model/ops/planner.h"
#include "model/values.h"

namespace memspace {

using namespace reference;

static void plan_compute(Planner& p, const Op& op) {
  const auto& [source, device, widen] = *op.as<op::Compute>();
  if (!p.use_source(source)) return;
  const Type from = p.source().shape.type;
  const Type to = widen.value_or(from);
  const SpaceId space = p.space_at(device);
  // With a sharding, each device is brought what it needs.
  bool addressed = true;
  for_each_buffer(p.source(), [&, on = device](const Entry& buffer) {
    addressed = addressed && (op.sharding || p.topology.addresses(on, buffer.space));
  });
  p.needs(Feature::widen, widen.has_value());
  p.moves(p.source(), space);
  const bool widens = is_integer(from) && is_integer(to) && value_bits(to) > value_bits(from);
  if (p.require(is_integer(from) || from == Type::f32 || from == Type::f64,
                undefined("compute takes integers, f32 and f64")) &&
      p.require(!widen || widens, undefined("only an integer widens, to a wider one")) &&
      p.require(!op.sharding || op.sharding->kind == SpaceKind::device,
                undefined("compute leaves its shards in the kind of space `device`")) &&
      p.require(addressed, invalid(Feature::refuse_access,
                                   "the device does not address the source's space"))) {
    p.makes(to, p.source().shape.dims, space, std::nullopt);
  }
}

template <typename Number>
static Value plus_one(Value value) {
  Number number{};
  std::memcpy(&number, value.data(), sizeof number);
  number += 1;
  std::memcpy(value.data(), &number, sizeof number);
  return value;
}

template <typename Number>
static bool adds_exactly(const Value& value) {
  Number number{};
  std::memcpy(&number, value.data(), sizeof number);
  const Number sum = number + 1;
  return sum - 1 == number && sum - number == 1;
}

static bool sum_is_rounded(const Value& value, Type type) {
  if (type == Type::f32) return !adds_exactly<float>(value);
  return type == Type::f64 && !adds_exactly<double>(value);
}

static Value computed(const Value& value, Type from, Type to) {
  if (from == Type::f32) return plus_one<float>(value);
  if (from == Type::f64) return plus_one<double>(value);
  std::uint64_t number = 0;
  std::memcpy(&number, value.data(), sizeof number);
  const int bits = value_bits(from);
  const bool negative = is_signed_integer(from) && (number >> (bits - 1)) != 0;
  if (negative && bits < 64) number |= ~std::uint64_t{0} << bits;
  return value_from(to, number + 1);
}

static void compute_values(Contents& contents, const Op&, const Plan& plan, const Entry* made) {
  Elements elements = without_nans(contents.load(plan.source()), *plan.type);
  const bool grouped = has(plan.features, Feature::grouped);
  for (Element& element : elements) {
    // A compiler may add in another order, and so round otherwise.
    if (element && grouped && sum_is_rounded(*element, *plan.type)) element.reset();
    if (element) element = computed(*element, *plan.type, made->shape.type);
  }
  contents.store({made}, elements);
}

OpSpec specify(Of<op::Compute>) {
  using op::Compute;
  return {.name = "compute",
          .action = Action::compute,
          .makes = Role::buffer,
          .queue = OpSpec::Queue::optional,
          .shards = OpSpec::Shards::optional,
          .fields = {word<&Compute::source>("source", "its source"),
                     word<&Compute::device>("device", "a device"),
                     option<&Compute::widen>("widen", "widen")},
          .plan = plan_compute,
          .values = compute_values};
}

}  // namespace memspace
