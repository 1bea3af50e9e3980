// A loaded plugin, and calls into it that turn its errors into exceptions.
#pragma once

#include <pjrt_c_api.h>

#include <stdexcept>
#include <string>

// Calls PJRT_NAME with the given designated initialisers, and gives back its arguments.
#define MEMSPACE_PJRT(api, name, ...)       \
  (api).call(&PJRT_Api::PJRT_##name, #name, \
             PJRT_##name##_Args{.struct_size = PJRT_##name##_Args_STRUCT_SIZE, __VA_ARGS__})

namespace memspace::pjrt {

// The plugin said no, or the API has no way to ask.
class Refusal : public std::runtime_error {
 public:
  explicit Refusal(const std::string& why, PJRT_Error_Code code = PJRT_Error_Code_UNIMPLEMENTED)
      : std::runtime_error{why}, code{code} {}
  PJRT_Error_Code code;
};

// The plugin contradicts itself or the API.
class Violation : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// For questions that a plugin need not answer.
template <typename Action>
bool succeeds(const Action& action) {
  try {
    action();
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

class Api {
 public:
  // The library is never unloaded: its threads outlive its clients. Throws Unavailable.
  explicit Api(const std::string& path);

  // Throws Refusal, also if the entry is null or newer than the plugin.
  template <typename Function, typename Args>
  Args call(Function* PJRT_Api::*entry, const char* name, Args args) const {
    return call(table_.*entry, name, args);
  }
  template <typename Args>
  Args call(PJRT_Error* (*function)(Args*), const char* name, Args args) const {
    if (function == nullptr) throw Refusal{std::string{"the plugin has no PJRT_"} + name};
    check(function(&args), name);
    return args;
  }

  // For calls that give something up, often in a destructor. A plugin may lack such a call, but
  // an error from it is kept for throw_kept_error().
  template <typename Action>
  void clean_up(const Action& action) const {
    try {
      action();
    } catch (const Refusal& refusal) {
      if (refusal.code != PJRT_Error_Code_UNIMPLEMENTED && kept_error_.empty()) {
        kept_error_ = refusal.what();
      }
    }
  }
  // Throws Violation with the first such error since the last call, if there is one.
  void throw_kept_error() const;

  // Null if the plugin has no such extension, or one of fewer bytes.
  const PJRT_Extension_Base* extension(PJRT_Extension_Type type, std::size_t bytes) const;

  // Waits for the event, if any, and destroys it. Throws Refusal with its error.
  void finish(PJRT_Event* event) const;

  int minor_version() const { return table_.pjrt_api_version.minor_version; }

 private:
  void check(PJRT_Error* error, const char* name) const;

  PJRT_Api table_{};  // null past the end of the plugin's own
  mutable std::string kept_error_;
};

}  // namespace memspace::pjrt
