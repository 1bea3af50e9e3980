// The command that prints a Bash completion, made from the table of commands.
#include <fmt/core.h>

#include <map>

#include "backends/registry.h"
#include "proptests/campaign/campaign.h"
#include "proptests/faults/faults.h"
#include "tools/cli/commands.h"
#include "topology/support/files.h"

namespace memspace::cli {
namespace {

// The words that may follow a command ("topo show") or a flag ("--backend").
using Followers = std::map<std::string, std::string>;

// Whatever these words do not complete falls to the names of files.
constexpr const char* completion_function = R"bash(
_memspace() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} command='' words
  ((COMP_CWORD < 2)) || command=${COMP_WORDS[1]}
  if ((COMP_CWORD > 2)) && [[ $(_memspace_after "$command ${COMP_WORDS[2]}") ]]; then
    command+=" ${COMP_WORDS[2]}"
  fi
  if [[ $word != -* && $before == -* ]]; then
    words=$(_memspace_after "$before")
  else
    words=$(_memspace_after "$command")
  fi
  local candidate
  COMPREPLY=()
  for candidate in $words; do
    [[ $candidate != "$word"* || ($candidate == -* && $word != -*) ]] || COMPREPLY+=("$candidate")
  done
}
complete -o default -F _memspace memspace
)bash";

Followers followers_of_flags() {
  Followers after{{"--topology", " random"}};
  for (const std::string& name : shipped_topologies()) after["--topology"] += " " + name;
  for (const Fault& fault : fault_catalogue()) after["--fault"] += " " + std::string{fault.name};
  for (const BackendEntry& entry : backend_entries()) {
    if (entry.name.find(':') == std::string::npos) after["--backend"] += " " + entry.name;
  }
  return after;
}

void add_followers(Followers& after, const Command& command) {
  const auto space = command.name.find(' ');
  const std::string first = command.name.substr(0, space);
  if (!after.contains(first)) {
    after[""] += " " + first;
    after[first] = "--help";
  }
  if (space != std::string::npos) {
    after[first] += command.name.substr(space);
    after[command.name] = "--help";
  }
  for (const Option& option : command.options) {
    const auto flag = option.names.find("--");
    if (flag != std::string::npos) after[command.name] += " " + option.names.substr(flag);
    if (option.names == "topology") after[command.name] += after["--topology"];
  }
}

Exit print_completion() {
  Followers after = followers_of_flags();
  after[""] = "--help --version";
  for (const Command& command : all_commands()) add_followers(after, command);
  after["diff"] += after["--backend"];

  fmt::print("_memspace_after() {{\n  case $1 in\n");
  for (const auto& [before, words] : after) {
    fmt::print("    {}) echo {} ;;\n", shell_word(before), shell_word(words));
  }
  fmt::print("  esac\n}}\n{}", completion_function);
  return Exit::agreed;
}

}  // namespace

Command completion_command() {
  return {"completion",
          "Print a script that completes commands, flags and names in Bash",
          {"eval \"$(memspace completion)\""},
          {},
          print_completion};
}

}  // namespace memspace::cli
