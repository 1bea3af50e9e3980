// Any plugin of the PJRT C API, as a backend.
#pragma once

#include <memspace/backend.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "topology/support/process.h"

namespace memspace::pjrt {

struct Plugin {
  std::string path;
  std::vector<std::string> options;  // the client's, each KEY=VALUE
  Seconds patience{};                // for one op of a probe
  // If given, only what it declares is probed, and the backend declares that unless refused.
  std::function<Capabilities(const Topology&)> pin;
};

// Probes the plugin in child processes, and does not load it in this one. Throws Unavailable, or
// InputError.
BackendFactory plugin_factory(const Plugin& plugin);

// The cause and the cure, if this build has no PJRT backend.
std::optional<std::string> why_absent();

}  // namespace memspace::pjrt
