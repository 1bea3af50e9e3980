#pragma once

#include <stdexcept>

namespace memspace {

// memspace or an adapter has gone wrong. That says nothing of the runtime under test, so it is no
// finding and no refusal: it stops the run, with exit status 2.
class OwnError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace memspace
