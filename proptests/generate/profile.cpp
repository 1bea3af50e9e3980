#include "proptests/generate/profile.h"

#include <algorithm>
#include <numeric>

#include "model/layout/sharding.h"
#include "model/ops/spec.h"
#include "proptests/generate/shapes.h"
#include "proptests/moves/move.h"
#include "topology/support/every.h"

namespace memspace::generating {
namespace {

// The shares of cases that are of each kind.
constexpr double exploring_case = 1. / 3, invalid_case = 0.25, compiled_case = 1. / 3,
                 devices_only = 1. / 3, long_case = 1. / 150, packed_case = 0.05,
                 matrix_case = 1. / 24;
// Of the cases that may have groups. If each shape is compiled anyway, all with fixed shapes may.
constexpr double case_of_functions = 0.6;
// What a library makes of another's odd arrays is seldom declared, so exploring cases try it more.
constexpr double exchange_case = 0.05, explored_exchange = 0.2;
// With few accelerators, and with many: whoever asks for those wants them used. A backend that
// compiles runs a hundredth of the cases, and needs a larger share to see as much.
constexpr std::array sharded_case{0.08, 0.5}, compiled_sharded_case{0.2, 0.9};
constexpr std::size_t many_devices = 4, largest_mesh = 8;
constexpr double any_extents = 0.3, mesh_with_cpus = 0.25;
// With its thresholds unscaled, a backend takes its fast paths only for large arrays.
constexpr double unscaled = 1. / 16, large_unscaled = 0.5;
constexpr double favourite_type = 0.85, kept_in_long_case = 0.25, small_matrix_of_runs = 0.2,
                 many_channels = 1. / 3;
// A case draws one of each: the share of all ops that it uses, and those of Profile.
constexpr std::array breadths{0.35, 0.6, 0.9}, queued_shares{0.3, 0.6, 0.95},
    contended_shares{0., 0.25, 0.7}, repeated_shares{0., 0.05, 0.2},
    long_repeated_shares{0., 0.5, 0.9};
// The weight that Move::core adds, so that no case is left with nothing to draw.
constexpr unsigned core_weight = 3, long_core_weight = 1;
// And the weight that Move::favoured_by adds.
constexpr unsigned favoured_weight = 10;
// And that of a put between libraries.
constexpr unsigned crossing_weight = 30;
constexpr double odd_crossing = 0.12;
// Of the cases of chains. Tiles and packing allow few views and no export.
constexpr double roomy_shape = 0.8, square_shape = 0.25, chain_keeps_tiles = 0.3,
                 chain_with_rare_trait = 0.12;
// An allocator may treat small blocks apart, so a few are larger.
constexpr double larger_in_a_chain = 0.1;
constexpr std::array<std::int64_t, 3> larger_chain_sizes{72, 136, 300};
constexpr std::int64_t largest_ordinary_size = 136;
constexpr std::size_t longest_ordinary_case = 40, usual_length_of_chains = 120;
// Past 2^16 elements on one axis, and past 4 MiB of the widest type.
constexpr std::int64_t full_size = 300'000;

// The share of cases that use a feature. One that is slow, or crowds out the others, is rarer.
double share_using(Feature feature) {
  using enum Feature;
  if (feature == sharded) return 0;  // a theme brings it
  if (feature == huge) return 0.04;
  if (feature == fail || feature == empty || feature == scalar || feature == refuse_capacity)
    return 0.15;
  if (feature == tiles || feature == misaligned || feature == odd_strides) return 0.3;
  // Each of these is a subject of its own, which most cases leave out.
  if (feature == convert) return 0.15;
  if (feature == readonly || feature == positions || feature == mask || feature == grouped)
    return 0.1;
  if (feature == big_endian || feature == byte_strides || feature == lazy_conj ||
      feature == lazy_neg || feature == complex_part) {
    return 0.05;
  }
  return feature == queued ? 0.4 : 0.6;
}

// The most elements in an array of the case. The larger sizes are slow, and so rare.
std::int64_t draw_size(Dice& dice) {
  const unsigned roll = dice.below(20'000);
  if (roll == 0) return full_size;
  if (roll < 5) return 70'000;
  if (roll < 40) return 9000;
  if (roll < 500) return 1100;
  return roll < 3600 ? 136 : 24;
}

// Types that differ only in what their bits mean are one kind here, so that each width gets a turn.
Type draw_type(Dice& dice, const std::vector<Type>& allowed) {
  using enum Type;
  constexpr std::array favourites{u8,  s8,  s8,  u16,  s16,  bf16, s32, s32, u32, f32, f32,
                                  s64, f64, c64, c128, pred, s4,   s4,  u4,  s2,  u1};
  for (int attempt = 0; attempt < 4 && dice.chance(favourite_type); ++attempt) {
    const Type type = dice.pick(favourites);
    if (std::ranges::count(allowed, type) > 0) return type;
  }
  return allowed.empty() ? f32 : dice.pick(allowed);
}

template <typename Id>
Few<Id> draw_some(Dice& dice, std::size_t among) {
  Few<Id> ids;
  for (unsigned left = dice.any_of({1, 2, 2, 3, 4, 6}); left > 0; --left) {
    ids.push_back(static_cast<Id>(dice.below(among)));
  }
  return ids;
}

const Move& move_at(std::size_t kind) { return move_of(static_cast<OpKind>(kind)); }

// Gives a case with a theme more of the ops that suit it, and those features that the backend has.
void stress(unsigned Move::*weight, std::initializer_list<Feature> features,
            const Supported::Range& range, Profile& profile) {
  for (std::size_t i = 0; i < op_kind_count; ++i) {
    if (range.ops[i] || move_at(i).core) profile.weights[i] += move_at(i).*weight;
  }
  for (const Feature f : features) profile.features[index_of(f)] = range.features[index_of(f)];
}

void draw_weights(Dice& dice, const Supported& supported, Profile& profile) {
  const auto& ops = profile.explores ? supported.tried.ops : supported.declared.ops;
  const double breadth = dice.pick(breadths);
  for (std::size_t i = 0; i < op_kind_count; ++i) {
    const Move& move = move_at(i);
    const bool possible = ops[i] && (profile.fixed_shapes || !supported.compiled[i]) &&
                          (!move.needs_queues || profile.uses(Feature::queued));
    if (possible && dice.chance(breadth)) profile.weights[i] = move.weight;
    if (move.core) profile.weights[i] += core_weight;
    if (possible &&
        std::ranges::any_of(move.favoured_by, [&](Feature f) { return profile.uses(f); }))
      profile.weights[i] += favoured_weight;
  }
}

// Hundreds of ops of a few kinds: what overflows a table, a counter or a ring of staging blocks.
void make_a_long_case(Dice& dice, Profile& profile) {
  profile.length = dice.between(40, dice.any_of({80, 150, 330}));
  profile.most_queues = dice.any_of({1, 1, 2, 40});
  profile.repeated = dice.pick(long_repeated_shares);
  if (profile.queued > 0) profile.queued = 1;
  for (std::size_t i = 0; i < op_kind_count; ++i) {
    // A backend of level 1 gets the programs that it always has.
    if (i >= vocabulary_of(1).ops && profile.weights[i] == 0) continue;
    profile.weights[i] *= dice.chance(kept_in_long_case) ? 4 : 0;
    if (move_at(i).core) profile.weights[i] += long_core_weight;
  }
}

// Half of them work on the case's own spaces.
Few<DeviceId> draw_devices(Dice& dice, const Topology& topology, const Few<SpaceId>& spaces) {
  Few<DeviceId> devices = draw_some<DeviceId>(dice, topology.devices().size());
  for (DeviceId& device : devices) {
    const auto& near = topology.space(dice.pick(spaces)).devices;
    if (!near.empty() && dice.coin()) device = dice.pick(near);
  }
  return devices;
}

// Most arrays start on the host whatever the case, so some cases leave its spaces out.
void keep_to_devices(const Topology& topology, Profile& profile) {
  Few<SpaceId> spaces;
  for (std::size_t i = 0; i < topology.spaces().size(); ++i) {
    if (!is_host(topology.spaces()[i].kind)) spaces.push_back(static_cast<SpaceId>(i));
  }
  if (spaces.size() >= 2 && spaces.size() <= 8) profile.spaces = spaces;
}

void keep_to_fixed_shapes(Dice& dice, const std::vector<Type>& allowed, Profile& profile) {
  const std::array<Dims, 5> shapes{Dims{4}, Dims{2, 3}, Dims{2, 3}, Dims{}, Dims{0, 2}};
  profile.shapes = {dice.pick(shapes)};
  const Type type = dice.any_of({Type::s32, Type::s32, Type::f32, Type::s4, Type::u8, Type::bf16});
  profile.types = {std::ranges::count(allowed, type) > 0 || allowed.empty() ? type
                                                                            : allowed.front()};
}

// A compiler makes one function only of ops on one device.
void make_a_case_of_functions(Dice& dice, const Topology& topology, const Supported::Range& range,
                              Profile& profile) {
  using enum Feature;
  const DeviceId device = profile.devices.front();
  std::ranges::fill(profile.devices, device);
  std::ranges::fill(profile.spaces, topology.device(device).default_space);
  for (const Feature feature : {grouped, from_buffer, same_space, reshape, select})
    profile.features[index_of(feature)] = range.features[index_of(feature)];
  for (std::size_t i = 0; i < op_kind_count; ++i) {
    if (std::ranges::count(move_at(i).favoured_by, grouped) > 0)
      profile.weights[i] += (profile.fixed_shapes ? 12 : 3) * favoured_weight;
  }
  profile.queued = 0;
  if (!profile.fixed_shapes) return;
  // Each function costs a compilation, which is wasted on arrays that few ops take, and on what is
  // left of it once a request has been refused.
  profile.shapes = {dice.pick(std::array{Dims{4}, Dims{8}, Dims{4, 3}})};
  const Type type = dice.any_of({Type::s32, Type::f32, Type::u8});
  if (std::ranges::count(range.types, type) > 0) profile.types = {type};
  profile.explores = profile.invalid_requests = false;
  profile.features &= range.features;
  for (const Feature feature : {empty, scalar, layout, cross_space, alias})
    profile.features.reset(index_of(feature));
}

constexpr std::int64_t matrix_size = 1024;

// A square or oblong of blocks, a few channels of many items, or a small matrix of dense runs.
Dims draw_matrix(Dice& dice) {
  if (dice.coin()) return {dice.any_of({16, 16, 16, 32}), dice.any_of({16, 16, 16, 32})};
  const std::int64_t many = dice.any_of({16, 32, 64, 64, 128}) + dice.any_of({0, 0, 0, 1});
  if (dice.chance(small_matrix_of_runs)) return {dice.between(2, 3), dice.between(2, 4), many / 2};
  Dims dims{dice.chance(many_channels) ? std::min<std::int64_t>(matrix_size / many, 16)
                                       : dice.between(2, 4),
            many};
  dice.shuffle(dims);
  return dims;
}

// Kernels that work in blocks or vectors want both extents round, which chance seldom gives.
void keep_to_round_matrices(Dice& dice, const Supported::Range& range, Profile& profile) {
  profile.max_elements = matrix_size;
  profile.shapes = {draw_matrix(dice)};
  profile.length = 6;
  profile.features.reset(index_of(Feature::huge)).reset(index_of(Feature::tiles));
  stress(&Move::matrix_weight, {Feature::layout, Feature::permuted}, range, profile);
}

// Mostly arrays handed over by another library, with whatever strides and alignment it likes.
void make_an_exchange(const Supported::Range& range, Profile& profile) {
  using enum Feature;
  stress(&Move::exchange_weight,
         {permuted, strided, negative_strides, zero_strides, misaligned, may_alias, alias}, range,
         profile);
  // These replace the weights drawn, so that the ops of an exchange are never left out.
  for (std::size_t i = 0; i < op_kind_count; ++i) {
    if (move_at(i).exchange_weight > 0) profile.weights[i] = move_at(i).exchange_weight;
  }
}

// Elements that share a byte go wrong at the edges of windows, so these arrays are small.
void keep_to_packed_windows(Dice& dice, const Supported::Range& range, Profile& profile) {
  using enum Feature;
  const Type type = dice.any_of({Type::s4, Type::u4, Type::s2, Type::u1});
  if (std::ranges::count(range.types, type) == 0) return;
  profile.types = {type};
  stress(&Move::packed_weight, {packed, layout, window, overlap}, range, profile);
}

// Arrays go from space to space, shared where they can be, and are viewed on the way.
void favour_crossings(Dice& dice, const Topology& topology, const Supported::Range& range,
                      Profile& profile) {
  using enum Feature;
  profile.crosses = true;
  profile.spaces.clear();
  for (const SpaceId space : every<SpaceId>(topology.spaces().size()))
    profile.spaces.push_back(space);
  for (const Feature f : {may_alias, cross_space, write_shared})
    profile.features[index_of(f)] = range.features[index_of(f)];
  // A descriptor has no word for most of these, so they are where a crossing goes wrong.
  for (const Feature f : {readonly, lazy_conj, lazy_neg, complex_part}) {
    if (dice.chance(odd_crossing)) profile.features[index_of(f)] = range.features[index_of(f)];
  }
  // A descriptor goes back to the library that made it, which is no crossing.
  for (std::size_t i = 0; i < op_kind_count; ++i) {
    if (move_at(i).exports) profile.weights[i] = 0;
    if (spec_of(static_cast<OpKind>(i)).action == reference::Action::view)
      profile.weights[i] += favoured_weight;
  }
  profile.weights[index_of(OpKind::put)] += crossing_weight;
}

Few<DeviceId> draw_mesh(Dice& dice, const layout::Numbering& numbering, bool few) {
  const std::size_t among = numbering.usual_count < 2 || (!few && dice.chance(mesh_with_cpus))
                                ? numbering.devices.size()
                                : numbering.usual_count;
  Few<DeviceId> mesh(std::min(among, largest_mesh));
  const std::size_t first = dice.below(among - mesh.size() + 1);
  std::copy_n(&numbering.devices[first], mesh.size(), mesh.begin());
  if (dice.coin())
    mesh.resize(few ? std::min(mesh.size(), many_devices) : dice.between(2, std::ssize(mesh)));
  return mesh;
}

// Extents with many factors, so that most meshes can split them evenly.
void make_a_sharded_case(Dice& dice, const Topology& topology, const Supported& supported,
                         std::int64_t most_elements, Profile& profile) {
  using enum Feature;
  const Supported::Range& range = profile.explores ? supported.tried : supported.declared;
  profile.few_meshes = supported.compiled.any();
  profile.mesh = draw_mesh(dice, topology, profile.few_meshes);
  profile.length = std::min<std::size_t>(profile.length, profile.few_meshes ? 6 : 16);
  profile.features.reset(index_of(huge));
  // Where cases are dear, each is about nothing else, but for functions.
  for (std::size_t i = 0; profile.few_meshes && i < op_kind_count; ++i) {
    if (std::ranges::count(move_at(i).favoured_by, grouped) == 0) profile.weights[i] = 0;
  }
  stress(&Move::sharded_weight, {sharded, clamp}, range, profile);
  if (profile.few_meshes) {
    keep_to_fixed_shapes(dice, range.types, profile);
    profile.types.front() =
        std::ranges::count(range.types, Type::s32) > 0 ? Type::s32 : profile.types.front();
    profile.shapes = {dice.pick(std::array{Dims{8}, Dims{4, 4}})};
  } else if (!dice.chance(any_extents)) {
    profile.shapes = {Dims(dice.any_of({1, 2, 2, 2, 3}))};
    for (std::int64_t& extent : profile.shapes.front())
      extent = dice.any_of({2, 2, 4, 4, 6, 8, 12});
  }
  for (Dims& dims : profile.shapes) {
    while (element_count(dims) > most_elements) *std::ranges::max_element(dims) /= 2;
    profile.max_elements = std::max(profile.max_elements, element_count(dims));
  }
}

void draw_types_for_features(Dice& dice, const std::vector<Type>& allowed, Profile& profile) {
  using enum Feature;
  if (profile.uses(lazy_conj) || profile.uses(complex_part)) {
    const Type type = dice.any_of({Type::c64, Type::c128});
    if (std::ranges::count(allowed, type) > 0) profile.types.front() = type;
  }
  // An array of this type can hold its own positions.
  if (profile.uses(positions) && profile.uses(overlap) &&
      std::ranges::count(allowed, Type::s32) > 0 && dice.coin())
    profile.types.front() = Type::s32;
  if (!profile.uses(convert)) return;
  profile.conversions = {draw_type(dice, allowed), dice.pick(profile.types)};
  if (profile.fixed_shapes) return;
  profile.conversions.push_back(draw_type(dice, allowed));
  profile.types.push_back(profile.conversions.front());
}

// Extents that leave something to choose in a view of a view.
Dims draw_roomy_dims(Dice& dice, std::int64_t most, bool fills) {
  Dims dims(dice.any_of({1, 2, 2, 2, 3}));
  for (std::int64_t& extent : dims) extent = dice.between(2, dims.size() == 1 ? 16 : 6);
  if (dims.size() > 1 && dice.chance(square_shape)) dims[1] = dims[0];
  if (fills) dims.back() *= std::max<std::int64_t>(most / element_count(dims), 1);
  while (element_count(dims) > most) --*std::ranges::max_element(dims);
  return dims;
}

}  // namespace

Supported::Supported(const Topology& topology, const Capabilities& capabilities)
    : accelerators{layout::Numbering{topology}.usual_count} {
  if (capabilities.level() >= 2 &&
      capabilities.support(OpKind::put, Feature::cross_space) == Support::undeclared) {
    for (const SpaceId space : every<SpaceId>(topology.spaces().size()))
      piecemeal |= space != SpaceId{} && capabilities.can_share(SpaceId{}, space);
  }
  for (std::size_t i = 0; i < op_kind_count; ++i) {
    const auto op = static_cast<OpKind>(i);
    const Support basic = capabilities.support(op, Feature::basic);
    declared.ops[i] = basic == Support::declared;
    tried.ops[i] = basic != Support::undefined;
    declared.exports |= declared.ops[i] && move_of(op).exports;
    tried.exports |= tried.ops[i] && move_of(op).exports;
    compiled[i] = capabilities.compiled(op);
    const bool in_groups = tried.ops[i] && capabilities.declares(op, Feature::grouped);
    for (std::size_t f = 0; f < feature_count; ++f) {
      const Support support = capabilities.support(op, static_cast<Feature>(f));
      if ((declared.ops[i] || in_groups) && support == Support::declared) declared.features.set(f);
      if (tried.ops[i] && support != Support::undefined) tried.features.set(f);
    }
  }
  for (const Type type : every<Type>(type_count)) {
    const Support support = capabilities.support(OpKind::host, type);
    if (support == Support::declared) declared.types.push_back(type);
    if (support != Support::undefined) tried.types.push_back(type);
  }
  if (piecemeal) tried.types = declared.types;
}

Profile draw_profile(Dice& dice, const Topology& topology, const Supported& supported,
                     std::optional<std::int64_t> max_elements) {
  Profile profile;
  profile.explores = dice.chance(exploring_case);
  profile.invalid_requests = dice.chance(invalid_case);
  profile.fixed_shapes = supported.compiled.any() && dice.chance(compiled_case);
  const Supported::Range& range = profile.explores ? supported.tried : supported.declared;
  for (std::size_t i = 0; i < feature_count; ++i) {
    if (i == index_of(Feature::until_sync)) continue;  // no move draws it
    profile.features[i] = range.features[i] && dice.chance(share_using(static_cast<Feature>(i)));
  }
  profile.explores |= supported.piecemeal;
  if (max_elements || profile.fixed_shapes) profile.features.reset(index_of(Feature::huge));
  draw_weights(dice, supported, profile);

  profile.max_elements = draw_size(dice);
  const bool largest = profile.max_elements == full_size;
  if (max_elements && (largest || *max_elements < profile.max_elements)) {
    profile.max_elements = *max_elements;
  }
  const bool large = profile.max_elements > 1100;
  profile.schedule =
      largest || dice.chance(large ? large_unscaled : unscaled) ? 0 : 1 + dice.below(99999);
  profile.length = large ? 5 : dice.between(4, dice.any_of({12, 24, 40}));
  profile.queued = profile.uses(Feature::queued) ? dice.pick(queued_shares) : 0;
  profile.most_queues = dice.any_of({1, 3, 4, 4, 4, 4, 4, 5});
  profile.contended = dice.pick(contended_shares);
  profile.repeated = dice.pick(repeated_shares);
  if (profile.max_elements <= 24 && dice.chance(long_case)) make_a_long_case(dice, profile);
  profile.spaces = draw_some<SpaceId>(dice, topology.spaces().size());
  profile.devices = draw_devices(dice, topology, profile.spaces);
  if (dice.chance(devices_only)) keep_to_devices(topology, profile);
  for (unsigned left = dice.any_of({1, 1, 1, 2}); left > 0; --left) {
    profile.types.push_back(draw_type(dice, range.types));
  }
  if (largest && dice.coin() && std::ranges::count(range.types, Type::c128) > 0) {
    profile.types = {Type::c128};
  }
  for (unsigned left = dice.any_of({1, 1, 2, 3}); left > 0; --left) {
    profile.shapes.push_back(draw_dims(dice, profile));
  }
  if (range.exports && dice.chance(profile.explores ? explored_exchange : exchange_case)) {
    make_an_exchange(range, profile);
  }
  if (profile.max_elements <= 24 && dice.chance(packed_case))
    keep_to_packed_windows(dice, range, profile);
  if (profile.fixed_shapes) keep_to_fixed_shapes(dice, range.types, profile);
  if (!profile.fixed_shapes && !large && max_elements.value_or(matrix_size) >= matrix_size &&
      dice.chance(matrix_case)) {
    keep_to_round_matrices(dice, range, profile);
  }
  if (supported.piecemeal) favour_crossings(dice, topology, range, profile);
  const bool may_group =
      range.features[index_of(Feature::grouped)] && !large && !supported.piecemeal &&
      (profile.fixed_shapes || (profile.uses(Feature::grouped) && supported.compiled.none()));
  if (may_group && dice.chance(case_of_functions))
    make_a_case_of_functions(dice, topology, profile.fixed_shapes ? supported.declared : range,
                             profile);
  if (supported.declared.features[index_of(Feature::sharded)] && topology.devices().size() > 1 &&
      !large &&
      dice.chance((supported.compiled.any()
                       ? compiled_sharded_case
                       : sharded_case)[supported.accelerators >= many_devices ? 1 : 0])) {
    make_a_sharded_case(dice, topology, supported,
                        std::max<std::int64_t>(max_elements.value_or(matrix_size), 1), profile);
  }
  draw_types_for_features(dice, range.types, profile);
  return profile;
}

bool make_a_case_of_chains(Dice& dice, const Supported& supported,
                           std::optional<std::int64_t> max_elements, Profile& profile) {
  using enum Feature;
  if (profile.uses(huge) || profile.max_elements > largest_ordinary_size ||
      profile.length > longest_ordinary_case || profile.fixed_shapes || profile.few_meshes ||
      profile.crosses) {
    return false;
  }
  const Supported::Range& range = profile.explores ? supported.tried : supported.declared;
  const auto use = [&](Feature f) { profile.features[index_of(f)] = range.features[index_of(f)]; };
  for (const Feature f :
       {may_alias, alias, donate, cross_space, other_host, strided, window, queued, host_until_done,
        select, transpose, reshape, broadcast, retype, bitcast}) {
    use(f);
  }
  for (const Feature f : {readonly, lazy_conj, lazy_neg, complex_part, convert, positions}) {
    if (dice.chance(chain_with_rare_trait)) use(f);
  }
  if (!dice.chance(chain_keeps_tiles)) profile.features.reset(index_of(tiles));
  // A chain places its own queues, refusals and failures.
  profile.features.reset(index_of(fail)).reset(index_of(refuse_capacity));
  profile.invalid_requests = false;
  profile.queued = profile.contended = 0;
  profile.most_queues = dice.between(2, 4);
  profile.length = usual_length_of_chains;
  for (std::size_t i = 0; i < op_kind_count; ++i) {
    const bool possible = range.ops[i] && !supported.compiled[i];
    if (possible) profile.weights[i] = std::max(profile.weights[i], move_at(i).weight);
  }
  profile.types.push_back(draw_type(dice, range.types));
  draw_types_for_features(dice, range.types, profile);
  if (!profile.mesh.empty()) {
    // A refusal may swap them for an array of another rank, which a sharding's text cannot follow.
    profile.features.reset(index_of(positions)).reset(index_of(mask));
    return true;
  }
  const bool larger = dice.chance(larger_in_a_chain);
  if (larger)
    profile.max_elements =
        std::min(dice.pick(larger_chain_sizes), max_elements.value_or(INT64_MAX));
  profile.shapes.resize(2, profile.shapes.front());
  for (Dims& dims : profile.shapes) {
    if (dice.chance(roomy_shape))
      dims = draw_roomy_dims(dice, std::max<std::int64_t>(profile.max_elements, 1), larger);
  }
  return true;
}

OpKind draw_kind(Dice& dice, const Profile& profile) {
  unsigned roll = dice.below(std::accumulate(profile.weights.begin(), profile.weights.end(), 0U));
  std::size_t kind = 0;
  for (; roll >= profile.weights[kind]; ++kind) roll -= profile.weights[kind];
  return static_cast<OpKind>(kind);
}

}  // namespace memspace::generating
