// The commands that show a backend to other programs: serve and capabilities.
#include <fmt/core.h>
#include <memspace/error.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <memory>

#include "backends/registry.h"
#include "backends/remote/remote.h"
#include "backends/remote/wire.h"
#include "tools/cli/commands.h"
#include "topology/support/own_error.h"

namespace memspace::cli {
namespace {

struct OfferedBackend {
  std::string name = "cpu";
  std::string topology;
  BackendOptions options;
  bool json = false;

  std::vector<Option> flags() {
    return {{"--backend", "One of `memspace backends`; by default, cpu", &name},
            {"--topology", "A file or a shipped name, for a backend that takes one", &topology},
            {"--python", "The interpreter of a Python adapter", &options.python},
            {"--plugin-option", "KEY=VALUE, for a PJRT client", &options.plugin_options},
            {"--capabilities", "A file of capabilities that the backend must have",
             &options.capabilities_file},
            {"--json", "Changes nothing: the output is always JSON", &json}};
  }

  std::unique_ptr<Backend> make() const {
    if (!topology.empty() && !find_backend(name, options).takes_topology) {
      throw InputError{fmt::format("{} reports its own topology; leave out --topology", name)};
    }
    return backend_factory(name, options)(Topology::load(topology.empty() ? "two-cpus" : topology));
  }
};

// No supervisor watches these commands, so an alarm ends the wait for a backend that lingers.
Exit end(Backend& backend) {
  std::fflush(nullptr);
  std::signal(SIGALRM, [](int) {
    constexpr std::string_view message = "memspace: the backend did not exit within 10 s\n";
    std::ignore = write(STDERR_FILENO, message.data(), message.size());
    _exit(static_cast<int>(Exit::broken));
  });
  alarm(10);
  try {
    backend.before_exit();
  } catch (const OwnError&) {
    throw;
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "memspace: {}\n", error.what());
    return Exit::broken;
  }
  return Exit::agreed;
}

Exit serve_backend(const OfferedBackend& offered) {
  // Whatever the backend prints goes to standard error, and cannot be taken for a reply.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> replies{fdopen(dup(STDOUT_FILENO), "w"),
                                                                std::fclose};
  if (!replies) throw InputError{"standard output is closed; serve needs it for its replies"};
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::ios::sync_with_stdio(false);
  const auto backend = offered.make();
  remote::serve(*backend, std::cin, replies.get());
  return end(*backend);
}

Exit print_capabilities(const OfferedBackend& offered) {
  const auto backend = offered.make();
  fmt::print("{}", remote::write_capabilities(backend->capabilities(), backend->topology()));
  // A plugin's remarks say which probes gave errors.
  if (offered.name.starts_with("pjrt:")) {
    for (const std::string& line : backend->remarks().lines) fmt::print(stderr, "{}\n", line);
  }
  return end(*backend);
}

}  // namespace

std::vector<Command> serving_commands() {
  const auto offered = std::make_shared<OfferedBackend>();
  return {{"serve",
           "Offer a backend over the JSON-lines protocol, on standard input and output",
           {R"(echo '{"op": "hello", "version": 1}' | memspace serve --backend model)",
            "memspace check --backend 'exec:memspace serve --backend cpu'"},
           offered->flags(),
           [offered] { return serve_backend(*offered); }},
          {"capabilities",
           "Print what a backend declares, as --capabilities reads it",
           {"memspace capabilities --backend model",
            "memspace capabilities --backend pjrt:./plugin.so > pinned.json"},
           offered->flags(),
           [offered] { return print_capabilities(*offered); }}};
}

}  // namespace memspace::cli
