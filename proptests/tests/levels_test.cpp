// Nothing newer than its level of the vocabulary reaches a backend.
#include <gmock/gmock.h>
#include <memspace/gtest.h>

#include "backends/cpu/cpu.h"
#include "proptests/tests/level1/clients.h"
#include "topology/support/every.h"

namespace memspace {
namespace {

MEMSPACE_TEST_FACTORY(Level1Backend, gtest::construct<level1::EveryOpBackend>,
                      .topology = "two-gpus-one-pool", .cases = 500);
MEMSPACE_TEST_FACTORY(Level1Driver, gtest::construct<level1::HeapDriver>,
                      .topology = "two-gpus-one-pool", .cases = 500);

TEST(Levels, WhatStatesNoLevelIsAtLevelOne) {
  const Topology topology = Topology::load("one-gpu");
  EXPECT_EQ(vocabulary_of(1), (Vocabulary{22, 58, 32}));
  EXPECT_EQ(Capabilities{}.level(), 1);
  EXPECT_EQ(Capabilities::all().level(), 1);
  EXPECT_EQ(Capabilities::core(Type::f32).level(), 1);
  EXPECT_EQ(make_runtime(topology, std::make_unique<level1::HeapDriver>())->capabilities().level(),
            1);
  EXPECT_EQ(make_cpu_backend(topology)->capabilities().level(), latest_level());
}

// Level 0 is to level 1 as level 1 is to whatever comes next.
TEST(Levels, WhatIsAboveTheLevelStaysUndefinedWhateverIsDeclared) {
  for (int level = 0; level <= latest_level(); ++level) {
    const Vocabulary known = vocabulary_of(level);
    Capabilities capabilities = Capabilities::all(level);
    for (const Feature feature : every<Feature>(feature_count))
      capabilities.set(feature, Support::declared);
    for (const Type type : every<Type>(type_count)) capabilities.set(type, Support::declared);
    for (const OpKind op : every<OpKind>(op_kind_count)) {
      for (const Feature feature : every<Feature>(feature_count)) {
        const bool old = index_of(op) < known.ops && index_of(feature) < known.features;
        ASSERT_EQ(capabilities.support(op, feature), old ? Support::declared : Support::undefined);
      }
      for (const Type type : every<Type>(type_count)) {
        if (index_of(type) < known.types) continue;
        ASSERT_EQ(capabilities.support(op, type), Support::undefined);
      }
    }
  }
}

}  // namespace
}  // namespace memspace
