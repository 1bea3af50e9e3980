#include "model/program.h"

#include <map>

namespace memspace {

std::vector<std::string> labels_of(const Program& program) {
  if (!program.labels.empty()) return program.labels;
  std::vector<std::string> labels;
  std::map<char, int> counts;
  for (const Step& step : program.steps) {
    if (!step.op.result) continue;
    const std::size_t name = index_of(*step.op.result);
    if (labels.size() <= name) labels.resize(name + 1);
    const char letter = spec_of(step.op.kind()).label;
    labels[name] = letter + std::to_string(++counts[letter]);
  }
  return labels;
}

}  // namespace memspace
