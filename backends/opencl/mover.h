// Which commands do a transfer or a nest, and on which device.
#pragma once

#include <memspace/nest.h>

#include <vector>

#include "backends/opencl/allocator.h"
#include "backends/opencl/launcher.h"
#include "backends/opencl/queue.h"

namespace memspace::opencl {

class Mover {
 public:
  Mover(Allocator& allocator, const Tuning& tuning) : allocator_{allocator}, tuning_{tuning} {}

  void copy(Queue& queue, const std::byte* source, std::byte* target, std::uint64_t bytes);
  void run(Queue& queue, const Nest& nest);
  // Frees the temporaries whose work is done.
  void retire();

 private:
  struct Temporary {
    std::byte* block;
    Mark until;
  };
  bool reaches(Site site, const Spot& spot) const;
  bool fill_in_bulk(Queue& queue, const Nest& nest, const Spot& to);
  bool copy_rectangle(Queue& queue, const Nest& nest, const Spot& from, const Spot& to);
  void run_on_gathered(Queue& queue, const Nest& nest, const Spot& from, const Spot& to);
  std::byte* temporary(const Home& home, std::uint64_t bytes);

  Allocator& allocator_;
  const Tuning& tuning_;
  std::vector<Temporary> temporaries_;
};

}  // namespace memspace::opencl
