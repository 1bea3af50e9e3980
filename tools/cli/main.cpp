// Turns the table of commands into a command line, and errors into exit statuses.
#include <fmt/format.h>
#include <memspace/error.h>
#include <CLI/CLI.hpp>

#include <cstdio>
#include <map>

#include "tools/cli/commands.h"
#include "tools/cli/reporting.h"
#include "topology/support/arithmetic.h"
#include "topology/support/lists.h"

namespace memspace::cli {
namespace {

CLI::Option* add_value(CLI::App& app, const Option& option, bool* flag) {
  return app.add_flag(option.names, *flag, option.help);
}

CLI::Option* add_value(CLI::App& app, const Option& option, std::string* text) {
  return app.add_option(option.names, *text, option.help);
}

CLI::Option* add_value(CLI::App& app, const Option& option, std::vector<std::string>* list) {
  // A flag takes one value each time, so that it does not swallow the arguments after it.
  return app.add_option(option.names, *list, option.help)
      ->allow_extra_args(!option.names.starts_with('-'));
}

CLI::Option* add_value(CLI::App& app, const Option& option, std::optional<std::uint64_t>* number) {
  const auto store = [number, name = option.names](const std::string& text) {
    *number = parse_number<std::uint64_t>(text);
    if (!*number) {
      throw InputError{
          fmt::format("{} cannot be '{}'; give a whole number, in digits only", name, text)};
    }
  };
  return app.add_option_function<std::string>(option.names, store, option.help)->type_name("N");
}

CLI::App* add_command(CLI::App& root, const Command& command) {
  static const std::map<std::string, std::string> group_summaries{
      {"topo", "Inspect, import and draw topologies"}, {"layout", "Ask about XLA layouts"}};
  CLI::App* parent = &root;
  const auto space = command.name.find(' ');
  if (space != std::string::npos) {
    const std::string group = command.name.substr(0, space);
    const auto found = root.get_subcommands([&](CLI::App* app) { return app->check_name(group); });
    parent = found.empty()
                 ? root.add_subcommand(group, group_summaries.at(group))->require_subcommand(1)
                 : found.front();
  }
  CLI::App* app = parent->add_subcommand(command.name.substr(space + 1), command.summary);
  for (const Option& option : command.options) {
    std::visit([&](auto* value) { add_value(*app, option, value)->required(option.required); },
               option.value);
  }
  app->footer(fmt::format("Examples:\n  {}", fmt::join(command.examples, "\n  ")));
  return app;
}

Exit run(int argc, char** argv) {
  remove_old_junit({argv, argv + argc});
  CLI::App root{"memspace: an executable specification of accelerator memory", "memspace"};
  root.set_version_flag("--version", "memspace " MEMSPACE_VERSION);
  root.require_subcommand(0, 1);
  const std::vector<Command> commands = all_commands();
  const auto apps = transformed(commands, [&](const Command& c) { return add_command(root, c); });
  root.footer(
      "Start with `memspace check`. Each command has --help, with examples.\n"
      "Exit status: 0 all agree, 1 a rule is broken, 2 bad input, 3 backend unavailable.");
  try {
    root.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return root.exit(error) == 0 ? Exit::agreed : Exit::bad_input;
  }
  for (std::size_t i = 0; i < commands.size(); ++i) {
    if (apps[i]->parsed()) return commands[i].run();
  }
  fmt::print(stderr, "{}", root.help());
  return Exit::bad_input;
}

int fail(const std::exception& error, Exit status) {
  std::fprintf(stderr, "memspace: %s\n", error.what());
  return static_cast<int>(status);
}

}  // namespace
}  // namespace memspace::cli

int main(int argc, char** argv) {
  using memspace::cli::Exit;
  try {
    const Exit status = memspace::cli::run(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw memspace::InputError{"the output could not be written; check the disk or the pipe"};
    }
    return static_cast<int>(status);
  } catch (const memspace::Unavailable& error) {
    return memspace::cli::fail(error, Exit::unavailable);
  } catch (const std::exception& error) {
    return memspace::cli::fail(error, Exit::bad_input);
  }
}
