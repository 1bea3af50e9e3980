// Planted faults: bugs that real runtimes have shipped, as decorators around any backend.
#pragma once

#include <memspace/backend.h>

#include <functional>
#include <string>
#include <vector>

#include "model/rules.h"

namespace memspace {
namespace faults {

class InnerBackend;
// Serves one op, wrongly now and then. Each program starts with a new copy, so it may keep state.
using FaultyApply = std::function<Outcome(InnerBackend&, const Op&)>;

}  // namespace faults

struct Fault {
  enum class Needs : std::uint8_t {
    nothing,
    runtime,  // a backend that defers queued work and counts its transfers, unlike the model
    process,  // one of its own, which it crashes or hangs
  };

  std::string name;
  Rule rule{};  // that its shortest trigger breaks; other programs may show it under another
  std::string summary;
  faults::FaultyApply apply;
  Needs needs = Needs::nothing;
  bool shipped = true;     // restates a public bug report; the others fill the gaps in the rules
  int level = 1;           // of the vocabulary. At 1, requests that need more pass it by
  bool of_shards = false;  // it sees the requests with sharded arrays, and no others
  // The kinds of op in which it goes wrong, one of which a report should name; not those that only
  // show the damage. Empty if nobody has said.
  std::vector<std::string> culprits{};
};

const std::vector<Fault>& fault_catalogue();

// Both throw InputError, with a suggestion, for an unknown name.
const Fault& find_fault(const std::string& name);
BackendFactory with_faults(BackendFactory inner, const std::vector<std::string>& names);

}  // namespace memspace
