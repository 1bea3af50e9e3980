// What one case is about. Leaving most things out of each case makes what is left in go deep.
#pragma once

#include <memspace/capabilities.h>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "proptests/generate/dice.h"

namespace memspace::generating {

template <typename T>
using Few = boost::container::small_vector<T, 8>;

// What a backend declares, or lets be tried, for at least one op.
struct Supported {
  struct Range {
    Features features;
    std::bitset<op_kind_count> ops;
    std::vector<Type> types;
    bool exports = false;
  };
  Range declared, tried;
  std::bitset<op_kind_count> compiled;
  // Its spaces may share memory, yet no put between them is promised, as with two libraries. Such a
  // backend can declare little, since a capability names no space.
  bool piecemeal = false;
  std::size_t accelerators = 0;  // or CPUs, if there is nothing else

  Supported(const Topology& topology, const Capabilities& capabilities);
};

struct Profile {
  bool explores = false;   // it tries what is not declared
  bool oversteps = false;  // it tries arrays beyond the backend's limits
  bool crosses = false;    // its arrays go from one library's space to another's
  bool invalid_requests = false;
  bool fixed_shapes = false;  // its ops are compiled, so it keeps to a few shapes
  Features features;
  std::array<unsigned, op_kind_count> weights{};
  Few<Type> types;
  Few<Type> conversions;  // the types that it converts to
  Few<Dims> shapes;
  Few<SpaceId> spaces;
  Few<DeviceId> devices;
  Few<DeviceId> mesh;       // that its arrays are sharded over, if they are
  bool few_meshes = false;  // each costs the backend a compilation
  std::int64_t max_elements = 0;
  std::size_t length = 0;  // in steps, before the closing ones
  double queued = 0;       // the share of its ops that get a queue
  double contended = 0;    // of queued ops' operands, which another queue has just used
  double repeated = 0;     // of its moves, which issue an earlier op again
  std::size_t most_queues = 0;
  std::uint64_t schedule = 0;

  bool uses(Feature feature) const { return features[index_of(feature)]; }
  bool uses(OpKind kind) const { return weights[index_of(kind)] > 0; }
};

Profile draw_profile(Dice& dice, const Topology& topology, const Supported& supported,
                     std::optional<std::int64_t> max_elements);
// Changes nothing and returns false if the case has a subject that is rare or dear as it is.
bool make_a_case_of_chains(Dice& dice, const Supported& supported,
                           std::optional<std::int64_t> max_elements, Profile& profile);

OpKind draw_kind(Dice& dice, const Profile& profile);

}  // namespace memspace::generating
