// The two ways in which a request cannot even start.
#pragma once

#include <stdexcept>
#include <string>

namespace memspace {

// A file or argument is wrong. The command line exits with status 2.
class InputError : public std::runtime_error {
 public:
  // The message gives the cause, then after a semicolon the cure.
  explicit InputError(const std::string& message) : std::runtime_error{message} {}
  InputError(const std::string& file, int line, const std::string& message)
      : std::runtime_error{file + ":" + std::to_string(line) + ": " + message} {}
};

// A backend cannot run on this machine; the message says what is missing. Exit status 3.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace memspace
