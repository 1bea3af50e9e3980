#include <memspace/capabilities.h>

#include <algorithm>

#include "model/ops/spec.h"
#include "topology/support/every.h"

namespace memspace {
namespace {

static_assert(index_of(Feature::until_sync) + 1 == feature_count);

// From level 0. A level that has been released never changes, so a new word needs a new row.
constexpr std::array vocabularies{Vocabulary{}, Vocabulary{22, 58, 32}, Vocabulary{28, 86, 32}};
static_assert(vocabularies.back() == Vocabulary{op_kind_count, feature_count, type_count});

// clang-format off
constexpr std::array<std::string_view, feature_count> feature_names{
    "basic", "may-alias", "alias", "donate", "from-host", "from-buffer", "into-host", "into-buffer",
    "write-shared", "same-space", "cross-space", "cross-context", "other-host", "permuted",
    "strided", "negative-strides", "zero-strides", "odd-strides", "tiles", "packed", "misaligned",
    "empty", "scalar", "huge", "layout", "window", "clamp", "no-relayout", "overlap", "queued",
    "host-until-done", "fail", "widen", "byte-offset", "null-pointer", "select", "transpose",
    "reshape", "broadcast", "retype", "bitcast", "refuse-dead", "refuse-shape", "refuse-type",
    "refuse-window", "refuse-view", "refuse-overflow", "refuse-self-overlap", "refuse-access",
    "refuse-space", "refuse-relayout", "refuse-capacity", "consume", "one-address-space",
    "releases", "export-order", "destination-order", "counts-bytes",
    "convert", "true-bytes", "big-endian", "byte-strides", "readonly", "positions", "mask",
    "gather", "negative-positions", "repeated-positions", "position-types", "foreign-positions",
    "lazy-conj", "lazy-neg", "complex-part", "other-holders", "grouped", "aliased-inputs",
    "refuse-readonly", "refuse-position", "convert-wraps", "convert-rounds", "detaches",
    "sharded", "uneven-shards", "other-devices", "other-kinds", "until-sync"};
// clang-format on
static_assert(!feature_names.back().empty());

template <typename Bits>
void assign(Bits& declared, Bits& undefined, std::size_t bit, Support support) {
  declared[bit] = support == Support::declared;
  undefined[bit] = support == Support::undefined;
}

Support support_from(bool declared, bool undefined) {
  if (undefined) return Support::undefined;
  return declared ? Support::declared : Support::undeclared;
}

}  // namespace

std::string_view to_string(Feature feature) { return feature_names[index_of(feature)]; }

std::optional<Feature> find_feature(std::string_view name) {
  const auto* found = std::find(feature_names.begin(), feature_names.end(), name);
  if (found == feature_names.end()) return std::nullopt;
  return static_cast<Feature>(found - feature_names.begin());
}

std::string_view to_string(Limit limit) {
  constexpr std::array<std::string_view, limit_count> names{"rank", "elements", "bytes", "extent",
                                                            "stride"};
  return names[index_of(limit)];
}

int latest_level() { return static_cast<int>(vocabularies.size()) - 1; }

Vocabulary vocabulary_of(int level) { return vocabularies[std::clamp(level, 0, latest_level())]; }

Capabilities::Capabilities(int level) : level_{std::min(level, latest_level())} {
  const Vocabulary known = vocabulary_of(level);
  for (std::size_t i = 0; i < op_kind_count; ++i) {
    ops_[i].undefined.set() <<= i < known.ops ? known.features : 0;
    ops_[i].undefined_types.set() <<= i < known.ops ? known.types : 0;
  }
  // A backend that never looked at Op::sharding would seem to accept it.
  set(Feature::sharded, Support::undefined);
}

Capabilities Capabilities::core(Type type, int level) {
  Capabilities core{level};
  for (const OpKind op : every<OpKind>(op_kind_count)) {
    const std::optional<Feature> feature = spec_of(op).core;
    if (feature)
      core.set(Feature::basic, Support::declared, op).set(*feature, Support::declared, op);
  }
  // Trying huge arrays on a backend that does not expect them could exhaust a real device.
  return core.set(type, Support::declared).set(Feature::huge, Support::undefined);
}

Capabilities Capabilities::all(int level) {
  Capabilities all{level};
  all.set(Feature::sharded, Support::declared);
  for (PerOp& op : all.ops_) {
    op.declared = ~op.undefined;
    op.declared_types = ~op.undefined_types;
  }
  return all;
}

Capabilities& Capabilities::set(Feature feature, Support support, std::optional<OpKind> op) {
  const Vocabulary known = vocabulary_of(level_);
  for (std::size_t i = 0; i < known.ops && index_of(feature) < known.features; ++i) {
    if (op && index_of(*op) != i) continue;
    assign(ops_[i].declared, ops_[i].undefined, index_of(feature), support);
  }
  return *this;
}

Capabilities& Capabilities::set(Type type, Support support, std::optional<OpKind> op) {
  const Vocabulary known = vocabulary_of(level_);
  for (std::size_t i = 0; i < known.ops && index_of(type) < known.types; ++i) {
    if (op && index_of(*op) != i) continue;
    assign(ops_[i].declared_types, ops_[i].undefined_types, index_of(type), support);
  }
  return *this;
}

Capabilities& Capabilities::allow_sharing(SpaceId from, SpaceId to) {
  sharing_.emplace(std::ranges::upper_bound(sharing_, std::pair{from, to}), from, to);
  return *this;
}

Capabilities& Capabilities::allow_sharing(std::function<bool(SpaceId, SpaceId)> can) {
  sharing_tests_.push_back(std::move(can));
  return *this;
}

Capabilities& Capabilities::set_headroom(SpaceId space, std::uint64_t bytes) {
  headroom_.resize(std::max(headroom_.size(), index_of(space) + 1));
  headroom_[index_of(space)] = bytes;
  return *this;
}

Capabilities& Capabilities::set_spellings(OpKind op, std::vector<std::string> names) {
  ops_[index_of(op)].spellings = std::move(names);
  return *this;
}

Capabilities& Capabilities::set_limit(Limit limit, std::optional<std::uint64_t> greatest,
                                      std::optional<OpKind> op) {
  for (std::size_t i = 0; i < op_kind_count; ++i) {
    if (!op || index_of(*op) == i) ops_[i].limits[index_of(limit)] = greatest;
  }
  has_limits_ = has_limits_ || greatest.has_value();
  return *this;
}

Capabilities& Capabilities::set_compiled(OpKind op) {
  compiled_.set(index_of(op));
  return *this;
}

Support Capabilities::support(OpKind op, Feature feature) const {
  const PerOp& entry = ops_[index_of(op)];
  return support_from(entry.declared[index_of(feature)], entry.undefined[index_of(feature)]);
}

Support Capabilities::support(OpKind op, Type type) const {
  const PerOp& entry = ops_[index_of(op)];
  return support_from(entry.declared_types[index_of(type)], entry.undefined_types[index_of(type)]);
}

Support Capabilities::support(OpKind op, const Features& features) const {
  const PerOp& entry = ops_[index_of(op)];
  return support_from((features & ~entry.declared).none(), (features & entry.undefined).any());
}

bool Capabilities::can_share(SpaceId from, SpaceId to) const {
  return from == to || std::ranges::binary_search(sharing_, std::pair{from, to}) ||
         std::ranges::any_of(sharing_tests_, [&](const auto& can) { return can(from, to); });
}

std::optional<std::uint64_t> Capabilities::headroom(SpaceId space) const {
  return index_of(space) < headroom_.size() ? headroom_[index_of(space)] : std::nullopt;
}

}  // namespace memspace
