// What a sharded array promises, beyond what each of its buffers does.
#include "model/rules/definition.h"

namespace memspace::judging {

template <>
Definition define<Rule::shard_values>() {
  const auto two_devices = [](const Topology& topology) { return topology.devices().size() > 1; };
  const Condition sharded = with<Feature::sharded>;
  return {"shard.values",
          "Each shard holds its window, on its device, and replicas agree.",
          {one_of({Feature::sharded}), topology_with(two_devices, "one device")},
          {{Aspect::values, sharded},
           {Aspect::acceptance, sharded, never},
           {Aspect::shape, sharded},
           {Aspect::readback, sharded, never},
           {Aspect::tiling, otherwise, never}},
          {9, Standing::Family::circumstance, Emulated::devices}};
}

}  // namespace memspace::judging
