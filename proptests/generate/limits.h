// Keeps a case within the limits that its backend declares.
#pragma once

#include "proptests/generate/profile.h"

namespace memspace::generating {

// Cuts the profile's shapes down to the limits, or now and then lets it overstep them. It draws
// nothing for a backend without limits.
void keep_to_limits(Dice& dice, const Capabilities& capabilities, Profile& profile);

}  // namespace memspace::generating
