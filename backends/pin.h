// Holds a backend to a file of capabilities, as `memspace capabilities` writes it.
#pragma once

#include <memspace/backend.h>

#include <stdexcept>
#include <string>

namespace memspace {

// It is thrown at exit, so that programs can show the loss first, but is a failure of the start.
struct LostCapability : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Pin {
 public:
  // A backend that takes any topology keeps its own sharing and headroom, since the file's name the
  // spaces of just one. Both functions throw InputError.
  Pin(const std::string& file, bool takes_topology);
  Capabilities read(const Topology& topology) const;

  // Its backends declare what the file does. If one no longer declares all of that for itself, its
  // before_exit() throws LostCapability, whether or not a program has met the loss.
  BackendFactory around(BackendFactory inner) const;

 private:
  std::string file_, json_;
  bool takes_topology_;
};

}  // namespace memspace
