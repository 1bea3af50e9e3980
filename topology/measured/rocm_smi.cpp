// Reads what `rocm-smi --showtopo` prints. It has no speeds, only what is joined to what.
#include <fmt/core.h>

#include <algorithm>

#include "topology/measured/paste.h"
#include "topology/support/words.h"

namespace memspace::topo {
namespace {

struct RocmPair {
  std::optional<bool> xgmi;
  std::optional<double> weight, hops;
};

void read_rocm_cell(Paste& paste, const PastedLine& title, const Matrix::Cell& cell,
                    RocmPair& pair) {
  const std::string word = lower_case(cell.word);
  if (word == "n/a") return;
  if (title.has("weight")) {
    pair.weight = paste.figure(word, cell.line);
  } else if (title.has("hops")) {
    pair.hops = paste.figure(word, cell.line);
  } else if (title.has("link type") && (word == "xgmi" || word == "pcie" || word == "xxxx")) {
    pair.xgmi = word == "xgmi";
  } else if (title.has("accessibility") && (word == "true" || word == "false")) {
    paste.set_peer_access(cell.row, cell.column, word == "true", cell.line);
  } else {
    paste.fail(cell.line,
               fmt::format("'{:.40}' is neither {}; paste the output as the tool "
                           "printed it",
                           cell.word, title.has("link type") ? "XGMI nor PCIE" : "True nor False"));
  }
}

}  // namespace

void read_rocm_smi(Paste& paste) {
  Readings& readings = paste.readings();
  std::map<GpuPair, RocmPair> pairs;
  for (std::size_t at = 0; at < paste.lines().size(); ++at) {
    const PastedLine& line = paste.lines()[at];
    const auto gpu = line.number_after(line.starts("gpu[") ? "gpu[" : "gpu");
    if (const auto node = line.number_after("(topology) numa node:"); gpu && node) {
      paste.add_gpu(*gpu, "", line.number);
      paste.add_node(std::max(0, *node), line.number);  // a machine without NUMA says -1
      readings.node_of_gpu[*gpu] = std::max(0, *node);
      readings.tools.insert("rocm-smi --showtopo");
    } else if (line.has("weight between two gpus") || line.has("hops between two gpus") ||
               line.has("link type between two gpus") ||
               line.has("accessibility between two gpus")) {
      const Matrix matrix = paste.matrix_after(at).value_or(Matrix{});
      for (const Matrix::Cell& cell : matrix.cells) {
        readings.tools.insert("rocm-smi --showtopo");
        paste.add_gpu(cell.row, "", cell.line);
        paste.add_gpu(cell.column, "", cell.line);
        if (cell.row != cell.column)
          read_rocm_cell(paste, line, cell, pairs[std::minmax(cell.row, cell.column)]);
      }
    }
  }
  // The hops are 1 for any two GPUs that xGMI joins, even through others; the weight tells.
  for (const auto& [gpus, pair] : pairs) {
    const bool xgmi = pair.xgmi.value_or(pair.hops ? pair.hops == 1 : pair.weight.has_value());
    if (xgmi && pair.weight.value_or(0) <= xgmi_hop_distance) readings.xgmi.insert(gpus);
  }
}

}  // namespace memspace::topo
