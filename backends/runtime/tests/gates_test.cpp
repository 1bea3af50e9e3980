#include "backends/runtime/gates.h"

#include <gmock/gmock.h>

namespace memspace::runtime {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// A gate has the number of its stream.
struct GatedDriver final : Driver {
  std::byte* allocate(const Allocation&) override { return nullptr; }
  void release(std::byte*, const Allocation&) override {}
  Event record(Stream) override { return Event{next_event++}; }
  Gate close_gate(Stream stream, double) override { return Gate{index_of(stream)}; }
  void open_gate(Gate gate) override { opened.push_back(index_of(gate)); }

  std::uint64_t next_event = 0;
  std::vector<std::size_t> opened;
};

TEST(Gates, TheHostOpensOnlyThoseThatItsEventLiesBehind) {
  GatedDriver driver;
  Gates gates{driver};
  const Event before = gates.record(Stream{1});
  gates.close(Stream{1}, 1);
  gates.close(Stream{2}, 1);
  gates.finish(before);
  gates.finish(gates.record(Stream{3}));
  EXPECT_THAT(driver.opened, IsEmpty());
  gates.wait(Stream{3}, gates.record(Stream{1}));
  gates.finish(gates.record(Stream{3}));
  EXPECT_THAT(driver.opened, ElementsAre(1));
  gates.open_all();
  EXPECT_THAT(driver.opened, ElementsAre(1, 2));
}

TEST(Gates, AnEventThatReusesAHandleLiesBehindNoneOfTheOldOnesGates) {
  GatedDriver driver;
  Gates gates{driver};
  gates.close(Stream{1}, 1);
  driver.next_event = index_of(gates.record(Stream{1}));
  gates.finish(gates.record(Stream{2}));
  EXPECT_THAT(driver.opened, IsEmpty());
}

TEST(Gates, OneTooManyOpensTheOldest) {
  GatedDriver driver;
  Gates gates{driver};
  for (std::uint64_t i = 0; i <= Driver::most_closed_gates; ++i) gates.close(Stream{i}, 1);
  EXPECT_THAT(driver.opened, ElementsAre(0));
}

}  // namespace
}  // namespace memspace::runtime
