// Runs a nest as a kernel.
#pragma once

#include <memspace/nest.h>

#include "backends/opencl/allocator.h"
#include "backends/opencl/queue.h"
#include "backends/opencl/tuning.h"

namespace memspace::opencl {

// The site must reach both spots.
void launch_nest(Queue& queue, Site site, const Nest& nest, const Spot& from, const Spot& to,
                 const Tuning& tuning);

// Launches each kernel on nothing, since a first launch may compile, and would upset a stall.
void warm_up(const Context& context, cl_command_queue queue, std::size_t group_size);

}  // namespace memspace::opencl
