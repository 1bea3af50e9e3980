// Stands in for the backend in a build that found no PJRT header.
#include <memspace/error.h>

#include "backends/pjrt/pjrt.h"

namespace memspace::pjrt {

std::optional<std::string> why_absent() {
  return "this memspace was built without pjrt_c_api.h; run `tools/setup/runtimes pjrt`, or "
         "configure with -DMEMSPACE_PJRT_INCLUDE=FOLDER, and build again";
}

BackendFactory plugin_factory(const Plugin& /*plugin*/) {
  throw Unavailable{why_absent().value_or("")};
}

}  // namespace memspace::pjrt
