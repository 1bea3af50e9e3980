// The backends that the command line knows by name.
#pragma once

#include <memspace/backend.h>

#include <string>
#include <vector>

namespace memspace {

// $MEMSPACE_PYTHON, which the wheel's command sets to its own interpreter, or else python3.
std::string usual_python();

struct BackendOptions {
  std::string python = usual_python();      // the interpreter of the adapters
  std::vector<std::string> plugin_options;  // KEY=VALUE, for a PJRT client
  std::string capabilities_file;            // pins the backend's capabilities
  double op_timeout = 30;                   // in seconds; the probes of a plugin go by it
};

struct BackendEntry {
  std::string name;  // "cpu"; or with a placeholder, "exec:COMMAND"
  std::string summary;
  bool takes_topology = false;  // if not, it reports its own
  bool real_device = false;     // it may run on hardware, or in real time
  // Does what a campaign needs only once. `argument` is what follows the colon. It and its factory
  // throw Unavailable.
  std::function<BackendFactory(const std::string& argument, const BackendOptions&)> prepare;
  bool restarts_itself = false;           // after a crash, sooner than a new worker could
  std::optional<std::string> why_absent;  // from this build, for one that takes an argument
  // If set, a quicker way than starting it to learn that it cannot run. Throws Unavailable.
  std::function<void()> require_device;
  // If its topology has only CPUs, it holds no accelerator, and so may run once on each core.
  bool tells_its_devices = false;
};

const std::vector<BackendEntry>& backend_entries();

// The adapters that others have made known to that interpreter, by entry point or on PYTHONPATH.
std::vector<BackendEntry> added_entries(const std::string& python);

// The entry for "cpu", "exec:./my-backend", "./adapter.py" or an added adapter. Throws InputError.
BackendEntry find_backend(const std::string& name, const BackendOptions& options);
// Throws InputError unless it can be one of the libraries in "numpy+torch".
void check_member(const std::string& name, const BackendOptions& options);
// Call it once, before any worker starts: it probes a plugin. Throws InputError or Unavailable.
BackendFactory backend_factory(const std::string& name, const BackendOptions& options = {});

}  // namespace memspace
