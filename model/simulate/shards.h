// Where each part of a sharded result gets its storage and its bytes, at the least cost.
#pragma once

#include "model/reference/plan.h"
#include "model/simulate/schedule.h"

namespace memspace::simulate {

struct Origin {
  // At most one of these. With neither, the storage is new.
  const reference::Entry* buffer = nullptr;  // that it shares, or takes over
  std::optional<std::size_t> replica;        // an earlier part that it shares

  Shape shape;
  std::int64_t offset = 0;  // as in reference::Result
};

// One for each part of the plan. What has to travel is added to `transfers`: each tile once to each
// space, from its nearest replica.
std::vector<Origin> origins_of(const reference::Plan& plan, const reference::Ledger& ledger,
                               const Topology& topology, const Capabilities& capabilities,
                               Transfers& transfers);
// Likewise for a read, which brings all of a sharded array to the host.
void add_download(const reference::Entry& array, const Topology& topology, Transfers& transfers);

}  // namespace memspace::simulate
