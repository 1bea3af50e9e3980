// From a failure to the request for its script.
#pragma once

#include "proptests/campaign/harness.h"

namespace memspace::campaigning {

// `program` is on the backend's topology.
ScriptRequest script_request(const Program& program, const CaseFailure& failure,
                             const Capabilities& capabilities, double op_timeout);

}  // namespace memspace::campaigning
