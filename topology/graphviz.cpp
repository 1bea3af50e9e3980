// Runs Graphviz as a program, so that only those who draw need it installed.
#include <memspace/error.h>

#include "topology/draw.h"
#include "topology/support/process.h"

namespace memspace::topo {

std::string dot_to_svg(const std::string& dot) {
  Process graphviz{std::vector<std::string>{"dot", "-Tsvg"}};
  graphviz.send(dot);
  const Ending ending = graphviz.finish(no_time_limit);
  if (ending.clean()) return graphviz.unread();
  throw Unavailable{
      ending.number == 127
          ? "SVG needs Graphviz's dot; install the package graphviz, or write a .dot file"
          : "Graphviz's dot failed; write a .dot file and run dot on it to see why"};
}

}  // namespace memspace::topo
