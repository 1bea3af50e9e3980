// How soon a campaign finds a planted fault, and how good a report it makes of it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "proptests/campaign/campaign.h"
#include "proptests/faults/faults.h"

namespace memspace {

struct Hunt {
  std::uint64_t seed = 0;
  std::optional<Finding> finding;  // the first, shrunk
  std::uint64_t cases = 0;
  bool uses_queues = false;
  bool passes_without = false;  // the shrunk program does, on the same backend
  bool interrupted = false;

  bool succeeded() const { return finding && finding->reproduced > 0 && passes_without; }
  // The kind of the op that the finding blames; empty if there is none.
  std::string blamed_op() const;
};

// Plants the fault in the campaign's one subject, and runs it up to its first failure.
Hunt hunt(const Fault& fault, const Campaign& campaign);

// Over the hunts that found their fault.
struct HuntFigures {
  std::size_t hunts = 0, succeeded = 0;
  double median_seconds = 0, most_seconds = 0;
  std::uint64_t median_cases = 0, most_cases = 0;
  std::uint64_t median_ops = 0, most_ops = 0, most_ops_without_queues = 0;
};
HuntFigures figures_of(const std::vector<Hunt>& hunts);

}  // namespace memspace
