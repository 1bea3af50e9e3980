// The key "limits" of a backend's capabilities.
#pragma once

#include <memspace/capabilities.h>

#include "backends/remote/fields.h"

namespace memspace::remote {

// Throws InputError.
void read_limits(Fields& fields, Capabilities& capabilities);
// Adds no key if there is no limit, so that a reader from before limits takes it.
void write_limits(const Capabilities& capabilities, Json& json);

}  // namespace memspace::remote
