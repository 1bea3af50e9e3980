// What it takes to give two backends the same programs.
#pragma once

#include <memspace/capabilities.h>

#include "model/program.h"

namespace memspace::campaigning {

// What both can do, over the first one's spaces.
Capabilities common_capabilities(const Capabilities& first, const Capabilities& second);

// The program on another machine. The nth space of a kind becomes the nth of that kind there, and
// likewise for devices, starting over where there are fewer.
Program translated(const Program& program, const Topology& topology);

}  // namespace memspace::campaigning
