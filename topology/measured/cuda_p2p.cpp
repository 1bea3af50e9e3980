// Reads what p2pBandwidthLatencyTest, of the CUDA samples, prints.
#include <fmt/core.h>

#include "topology/measured/paste.h"

namespace memspace::topo {
namespace {

void read_p2p_matrix(Paste& paste, std::size_t& at) {
  const PastedLine& title = paste.lines()[at];
  const bool latency = title.has("latency");
  const bool both_ways = title.has("bidirectional");
  const bool reads = title.has("p2p reads");
  const bool off = title.has("p2p=disabled");
  const auto matrix = paste.matrix_after(at);
  if (!matrix) return;
  paste.readings().tools.insert("p2pBandwidthLatencyTest");
  const Measurement common{
      .test = fmt::format("{}, peer access {}{}",
                          latency     ? "latency"
                          : both_ways ? "bidirectional"
                                      : "unidirectional",
                          off ? "off" : "on", reads ? ", reads" : ""),
      .quantity = latency ? Measurement::Quantity::copy_seconds : Measurement::Quantity::rate,
      .bytes = latency ? 16U : 160'000'000U};
  for (const Matrix::Cell& cell : matrix->cells) {
    Measurement one = common;
    one.line = cell.line;
    const Transfer write{on_gpu(cell.row), on_gpu(cell.column)};
    one.timed = {reads ? write.reversed() : write};
    if (both_ways) one.timed.push_back(write.reversed());
    one.peers_off = off && write.between_gpus();
    one.counts = cell.row == cell.column && !latency ? 2 : 1;
    paste.add(std::move(one), cell.word, latency ? 1e-6 : 1e9);
  }
  // The CPU's matrix times the call that starts a copy, not the copy.
  if (latency && paste.heads_matrix(at + 1) && paste.lines()[at + 1].starts("cpu "))
    paste.matrix_after(at);
}

}  // namespace

void read_p2p_test(Paste& paste) {
  for (std::size_t at = 0; at < paste.lines().size(); ++at) {
    const PastedLine& line = paste.lines()[at];
    const auto device = line.number_after(line.starts("device=") ? "device=" : "device:");
    if (device && line.starts("device: ") && line.has(", pcibusid")) {
      const std::string rest = line.words_from(2);
      paste.add_gpu(*device, rest.substr(0, rest.find(',')), line.number);
    } else if (const auto peer = line.number_after("access peer device="); device && peer) {
      paste.set_peer_access(*device, *peer, !line.has("cannot"), line.number);
    } else if (line.text.ends_with("p2p connectivity matrix")) {
      const Matrix matrix = paste.matrix_after(at).value_or(Matrix{});
      for (const Matrix::Cell& cell : matrix.cells) {
        if (const auto access = paste.figure(cell.word, cell.line))
          paste.set_peer_access(cell.row, cell.column, *access != 0, cell.line);
      }
    } else if ((line.has("p2p=enabled") || line.has("p2p=disabled")) &&
               (line.has("matrix (gb/s)") || line.has("matrix (us)"))) {
      read_p2p_matrix(paste, at);
    }
  }
}

}  // namespace memspace::topo
