// Which devices take part in a collective together.
#pragma once

#include <set>

#include "model/hlo/module.h"

namespace memspace::hlo {

inline constexpr std::int64_t max_devices = 1 << 16;

// A device is numbered replica * partitions + partition. Those of collective-permute are pairs of a
// source and a target. Empty if the module does not say how many devices there are.
using Groups = std::vector<Dims>;

// It owns the groups, and keeps equal ones once. Its members throw layout::SyntaxError.
class DeviceGroups {
 public:
  explicit DeviceGroups(const Module& module);

  const Groups& read(const Module& module, const Instruction& collective);
  // By the module's header and the groups read so far.
  std::int64_t devices() const { return devices_; }

 private:
  std::int64_t replicas_, partitions_, devices_;
  std::set<Groups> known_;
};

}  // namespace memspace::hlo
