// Random programs that are free of races and within what a backend allows to be tried.
#pragma once

#include <memspace/capabilities.h>

#include <cstdint>
#include <optional>

#include "model/program.h"
#include "model/reference/machine.h"
#include "proptests/generate/profile.h"

namespace memspace {

class Generator {
 public:
  // Without `max_elements`, arrays are mostly tiny, seldom large, and now and then huge but sparse.
  Generator(const Topology& topology, const Capabilities& capabilities,
            std::optional<std::int64_t> max_elements = {})
      : machine_{topology, capabilities},
        supported_{topology, capabilities},
        max_elements_{max_elements} {}

  // Depends on the two numbers and the constructor's arguments alone.
  Program generate(std::uint64_t seed, std::uint64_t case_number);

 private:
  reference::Machine machine_;
  generating::Supported supported_;
  std::optional<std::int64_t> max_elements_;
};

// The random topology of a case. Neighbouring cases get the same number, and so the same topology.
std::uint64_t topology_seed(std::uint64_t seed, std::uint64_t case_number);

}  // namespace memspace
