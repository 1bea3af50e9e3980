// Every command of the program.
#pragma once

#include "tools/cli/command.h"

namespace memspace::cli {

Command check_command();
Command diff_command();
Command run_command();
Command merge_command();
Command faults_command();
std::vector<Command> listing_commands();
Command simulate_command();
Command sweep_command();
std::vector<Command> topo_show_commands();
Command topo_import_command();
Command topo_calibrate_command();
Command topo_probe_command();
Command topo_draw_command();
std::vector<Command> layout_commands();
Command hlo_command();
std::vector<Command> serving_commands();
Command completion_command();

// In the order that --help lists them.
inline std::vector<Command> all_commands() {
  return joined<Command>(
      {{check_command(), diff_command(), run_command(), merge_command(), faults_command()},
       listing_commands(),
       {simulate_command(), sweep_command()},
       topo_show_commands(),
       {topo_import_command(), topo_calibrate_command(), topo_probe_command(), topo_draw_command()},
       layout_commands(),
       {hlo_command()},
       serving_commands(),
       {completion_command()}});
}

}  // namespace memspace::cli
