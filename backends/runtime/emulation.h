// Which rules a driver reports as only emulated.
#pragma once

#include <string>
#include <vector>

namespace memspace::runtime {

// Whether several of the topology's are one in the hardware.
struct Merged {
  bool devices = false, contexts = false;
};

// For Remarks::emulated_rules.
std::vector<std::string> emulated_rules(Merged merged);

}  // namespace memspace::runtime
