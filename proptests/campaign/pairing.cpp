#include "proptests/campaign/pairing.h"

#include <algorithm>

namespace memspace::campaigning {
namespace {

Support least_of(Support a, Support b) {
  if (a == Support::undefined || b == Support::undefined) return Support::undefined;
  return a == b ? a : Support::undeclared;
}

template <typename Thing>
std::size_t counterpart(std::size_t index, const std::vector<Thing>& ours,
                        const std::vector<Thing>& theirs) {
  const auto alike = [&](const Thing& thing) { return thing.kind == ours[index].kind; };
  std::vector<std::size_t> candidates;
  for (std::size_t i = 0; i < theirs.size(); ++i) {
    if (alike(theirs[i])) candidates.push_back(i);
  }
  const std::size_t nth =
      std::count_if(ours.begin(), ours.begin() + static_cast<int>(index), alike);
  return candidates.empty() ? index % theirs.size() : candidates[nth % candidates.size()];
}

}  // namespace

Capabilities common_capabilities(const Capabilities& first, const Capabilities& second) {
  Capabilities both = first;
  for (std::size_t i = 0; i < op_kind_count; ++i) {
    const auto op = static_cast<OpKind>(i);
    for (std::size_t f = 0; f < feature_count; ++f) {
      const auto feature = static_cast<Feature>(f);
      both.set(feature, least_of(first.support(op, feature), second.support(op, feature)), op);
    }
    for (std::size_t t = 0; t < type_count; ++t) {
      const auto type = static_cast<Type>(t);
      both.set(type, least_of(first.support(op, type), second.support(op, type)), op);
    }
    for (std::size_t l = 0; l < limit_count; ++l) {
      const auto limit = static_cast<Limit>(l);
      const auto theirs = second.limit(op, limit);
      if (theirs && *theirs < first.limit(op, limit).value_or(UINT64_MAX))
        both.set_limit(limit, theirs, op);
    }
    if (second.compiled(op)) both.set_compiled(op);
    // Each passes over the spellings that it lacks.
    std::vector<std::string> names = first.spellings(op);
    names.insert(names.end(), second.spellings(op).begin(), second.spellings(op).end());
    both.set_spellings(op, std::move(names));
  }
  // Whatever either may share counts as shared.
  return both.allow_sharing(
      [second](SpaceId from, SpaceId to) { return second.can_share(from, to); });
}

Program translated(const Program& program, const Topology& topology) {
  const Topology& ours = program.topology;
  Program moved = program;
  moved.topology = topology;
  for (Step& step : moved.steps) {
    for_each_place(step.op, Overloaded{[&](SpaceId& id) {
                                         id = static_cast<SpaceId>(counterpart(
                                             index_of(id), ours.spaces(), topology.spaces()));
                                       },
                                       [&](DeviceId& id) {
                                         id = static_cast<DeviceId>(counterpart(
                                             index_of(id), ours.devices(), topology.devices()));
                                       }});
    keep_host_arrays_on_the_host(step.op, topology);
  }
  return moved;
}

}  // namespace memspace::campaigning
