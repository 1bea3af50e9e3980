// Arrays to and from DLPack tensors.
#pragma once

#include <memspace/op.h>

#include "backends/runtime/heap.h"

namespace memspace::runtime {

// A lease whose lender is a DLManagedTensor. The tensor's deleter runs when the lease ends.
struct Descriptor {
  Hold lease;
  bool readonly = false;  // which only the versioned tensors of DLPack 1.0 have a flag for
};

// The deleter reports `name` as released. Refuses an array that DLPack cannot describe.
Descriptor export_array(const Array& source, const op::Export& how, Name name,
                        const Topology& topology);

// The array that the tensor's fields describe, holding the descriptor's lease.
Array described_array(const Descriptor& descriptor);

}  // namespace memspace::runtime
