// The figures of a topology that a fit may change.
#pragma once

#include "topology/graph.h"

namespace memspace::topo {

// In the order in which a fit tries to do without them.
enum class FigureKey : std::uint8_t {
  write_bandwidth,
  read_bandwidth,
  switch_bandwidth,
  space_bandwidth,
  both_ways,
  link_bandwidth,
  pageable_upload,
  pageable_download,
  latency,
  copy_overhead,
};

// As YAML spells it.
const char* to_string(FigureKey key);
constexpr bool is_time(FigureKey key) { return key >= FigureKey::latency; }

struct FigureId {
  FigureKey key{};
  std::size_t owner = 0;  // the position of its space, switch or link
  auto operator<=>(const FigureId&) const = default;
};

// The description must list its links.
void set_figure(Description& description, FigureId id, double value);

// Gives a space that has a rate for one direction only that rate for both.
void even_out_rates(Description& description);

// Equal for parts that a designer made alike: such as hbm0 and hbm1, with the same stated rate.
std::string likeness_of_link(const Description& description, std::size_t link);
std::string likeness_of_node(const Description& description, NodeId node);

}  // namespace memspace::topo
