// The steps that the ops' specifications are written in.
#pragma once

#include "model/ops/spec.h"
#include "model/reference/contents.h"
#include "model/reference/traits.h"

namespace memspace::reference {

// Each check returns whether planning may go on.
class Planner {
 public:
  Plan& plan;
  const Op& op;
  const Ledger& ledger;
  const Topology& topology;
  const Capabilities& capabilities;
  const Contents* contents;  // null if values are not followed

  bool object(const Objection& objection);
  bool require(bool holds, const Objection& otherwise) { return holds || object(otherwise); }
  void needs(Feature feature, bool when = true) { add(plan.features, feature, when); }
  bool expect_role(Name name, Role role);

  // The first source, and the array that it is in.
  Region& source_region() { return plan.sources.front(); }
  const Entry& source() const { return *plan.source().array; }
  Result& result() { return plan.results.front(); }

  bool use_source(Name name);
  bool use_target(Name name, const std::optional<Window>& window);
  bool target_is_writable();  // once its positions have been picked
  // Gives the region the window, with its start clamped.
  bool narrow(Region& region, Window window);
  // Gives the region the elements `at`, if the op has any. In positions.cpp.
  bool pick(Region& region, std::optional<Name> at, std::size_t axis);
  // Whether the source has the same values wherever the target's positions repeat. Likewise.
  bool repeats_agree();
  // Notes whether the op writes a byte that it reads, which a backend may refuse.
  void may_overlap();
  // Bytes of `from` go to `space`.
  void moves(const Entry& from, SpaceId space);
  void reads_host_until(HostUntil until);
  bool same_type(const Entry& a, const Entry& b);
  bool converts(Type from, Type to);
  // The op has `relayout`, or else it does nothing to values but move them.
  bool allows_relayout(bool relayout);
  bool keeps_order(const Shape& a, const Shape& b);

  bool check_shape(const Shape& shape, SpaceId space);
  // New storage. With no layout, the backend chooses.
  bool makes(Type type, const Dims& dims, SpaceId space, const std::optional<Layout>& layout);
  // Another name for elements of the source.
  void shares(Shape shape, SpaceId space, std::int64_t offset = 0);
  // The source's values in that space and mode: what put and import have in common.
  void place_source(SpaceId space, const std::optional<Layout>& layout, Mode mode,
                    std::optional<Type> type = {});
  // New storage for the source's region: what slice and update have in common.
  bool makes_from_source(const std::optional<Place>& place, const std::optional<Layout>& layout,
                         bool relayout);
  bool donates();

  // In shards.cpp. An op is planned as if its arrays were whole, each in the space of its first
  // shard, and then split.
  bool is_sharded() const { return has(plan.features, Feature::sharded); }
  bool sharding_is_sound(const OpSpec& spec);
  SpaceId space_at(const Place& place) const;
  void split();

 private:
  bool use_array(Regions& regions, Name name);
  bool result_fits_source();
  bool result_fills_source();
};

// The source's elements, as that type.
Elements source_as(Type type, const Contents& contents, const Plan& plan);
// The result gets the source's values, unless it has the source's storage.
void copy_unless_shared(Contents& contents, const Op& op, const Plan& plan, const Entry* made);

}  // namespace memspace::reference
