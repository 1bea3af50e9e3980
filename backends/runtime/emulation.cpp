#include "backends/runtime/emulation.h"

#include "model/rules.h"
#include "topology/support/every.h"

namespace memspace::runtime {

// The runtime's own books refuse an access and count capacity, before any hardware could.
std::vector<std::string> emulated_rules(Merged merged) {
  std::vector<std::string> rules;
  for (const Rule rule : every<Rule>(rule_count)) {
    if (rests_on(rule, Emulated::limits) || (merged.devices && rests_on(rule, Emulated::devices)) ||
        (merged.contexts && rests_on(rule, Emulated::contexts))) {
      rules.emplace_back(to_string(rule));
    }
  }
  return rules;
}

}  // namespace memspace::runtime
