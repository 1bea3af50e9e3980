// Opens a plugin, after child processes have found out what it can do.
#include <fcntl.h>
#include <fmt/core.h>
#include <memspace/error.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <map>

#include "backends/pjrt/pjrt.h"
#include "backends/pjrt/plugin/backend.h"
#include "backends/pjrt/plugin/probes.h"
#include "backends/remote/wire.h"
#include "topology/support/files.h"

namespace memspace::pjrt {
namespace {

constexpr unsigned seconds_a_probe = 60;
constexpr std::uint64_t max_capabilities_bytes = 1 << 20;

// A child writes `started`, then one letter for each probe. Its parent adds `died`.
constexpr char started = 's', accepted = 'y', refused = 'n', died = 'x';

struct Plugin {
  std::string path;
  std::vector<std::string> options;
  auto operator<=>(const Plugin&) const = default;
};

[[noreturn]] void probe_from(std::size_t first, const Plugin& plugin, int results) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  const auto tell = [results](char letter) {
    if (write(results, &letter, 1) != 1) _exit(1);
    alarm(seconds_a_probe);
  };
  try {
    std::signal(SIGALRM, SIG_DFL);
    alarm(seconds_a_probe);
    PluginBackend backend{plugin.path, plugin.options};
    tell(started);
    for (std::size_t i = first; i < probes().size(); ++i) {
      const bool passed = succeeds([&] { probes()[i].run(backend); });
      backend.reset(0);
      tell(passed ? accepted : refused);
    }
    _exit(0);
  } catch (...) {
    _exit(1);
  }
}

// What one child wrote, and its wait status.
std::pair<std::string, int> run_child(std::size_t first, const Plugin& plugin) {
  std::array<int, 2> results{};
  const pid_t child = pipe2(results.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw Unavailable{fmt::format("cannot probe: {}", std::strerror(errno))};
  if (child == 0) probe_from(first, plugin, results[1]);
  close(results[1]);
  std::string letters;
  for (char letter = 0; TEMP_FAILURE_RETRY(read(results[0], &letter, 1)) == 1;) letters += letter;
  close(results[0]);
  int status = 0;
  waitpid(child, &status, 0);
  return {letters, status};
}

// One letter for each probe, or none if the plugin does not start and can say why itself.
std::string run_probes(const Plugin& plugin) {
  std::string results;
  while (results.size() < probes().size()) {
    const auto [letters, status] = run_child(results.size(), plugin);
    if (letters.empty() && WIFSIGNALED(status)) {
      throw Unavailable{fmt::format(
          "{} {} while it made its client; check its device and --plugin-option", plugin.path,
          WTERMSIG(status) == SIGALRM ? "hung"
                                      : fmt::format("died ({})", strsignal(WTERMSIG(status))))};
    }
    if (letters.empty()) return {};
    results += letters.substr(1);
    if (results.size() < probes().size()) results += died;
  }
  return results;
}

std::unique_ptr<Backend> open_probed(const Plugin& plugin) {
  // Once this process has loaded the plugin, with its threads, a fork of it could not.
  static std::map<Plugin, std::string> known;
  const auto [entry, fresh] = known.try_emplace(plugin);
  if (fresh) entry->second = run_probes(plugin);
  const std::string& results = entry->second;

  auto backend = std::make_unique<PluginBackend>(plugin.path, plugin.options);
  Capabilities capabilities = unprobed_capabilities(backend->topology(), backend->on_cpu());
  std::vector<std::string> remarks;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i] == accepted) probes()[i].declare(capabilities);
    if (results[i] == died) {
      remarks.push_back(
          fmt::format("the plugin died or hung when asked for `{}`", probes()[i].title));
    }
  }
  backend->declare(capabilities, remarks);
  return backend;
}

std::unique_ptr<Backend> open_pinned(const Plugin& plugin, const std::string& file) {
  const std::string text = read_text(file, max_capabilities_bytes);
  auto backend = std::make_unique<PluginBackend>(plugin.path, plugin.options);
  try {
    backend->declare(remote::read_capabilities(text, backend->topology()),
                     {fmt::format("capabilities pinned by {}", file)});
  } catch (const InputError& error) {
    throw InputError{
        fmt::format("{}: {}; `memspace capabilities` writes such a file", file, error.what())};
  }
  return backend;
}

}  // namespace

std::unique_ptr<Backend> make_plugin_backend(const std::string& path,
                                             const std::vector<std::string>& options,
                                             const std::string& capabilities_file) {
  if (path.empty()) throw InputError{"pjrt: names no plugin; write pjrt:./plugin.so"};
  const Plugin plugin{path, options};
  return capabilities_file.empty() ? open_probed(plugin) : open_pinned(plugin, capabilities_file);
}

}  // namespace memspace::pjrt
