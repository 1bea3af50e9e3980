// Turns a loop nest into kernel launches.
#pragma once

#include <memspace/nest.h>

#include "backends/cuda/gpus.h"
#include "backends/cuda/tuning.h"

namespace memspace::cuda {

// The nest's addresses are those that kernels of the stream's GPU use.
void launch_nest(Gpus& gpus, Gpu gpu, cudaStream_t stream, const Nest& nest, const Tuning& tuning);

// Occupies the stream for that long, but for a second at most, and only while the gate is closed.
void launch_spin(Gpus& gpus, Gpu gpu, cudaStream_t stream, double seconds, SpinGate gate);

}  // namespace memspace::cuda
