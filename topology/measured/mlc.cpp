// Reads what Intel's Memory Latency Checker prints. Its rows are processors, its columns memories.
#include <fmt/core.h>

#include "topology/measured/paste.h"

namespace memspace::topo {
namespace {

class MlcReader {
 public:
  explicit MlcReader(Paste& paste) : paste_{paste} {}

  void read() {
    const auto& lines = paste_.lines();
    for (std::size_t at = 0; at < lines.size(); ++at) {
      const PastedLine& line = lines[at];
      if (line.starts("measuring ")) section_ = &line;
      if (line.starts("using ") && line.has("traffic type")) reads_only_ = line.has("read-only");
      if (line.has("reads :") || line.has("reads:") || line.has("reads-writes"))
        peaks_.push_back(&line);
      const bool head = line.starts("numa node") || line.starts("socket ");
      if (at > 0 && head && paste_.heads_matrix(at)) {
        std::size_t last = at - 1;
        if (const auto matrix = paste_.matrix_after(last)) read_matrix(*matrix);
        at = std::max(at, last);
      }
    }
    for (const PastedLine* line : peaks_) read_peak(*line);
  }

 private:
  static Transfer load(int cores, int memory) {
    return {{Place::Sort::node, memory}, {Place::Sort::cores, cores}};
  }

  void read_matrix(const Matrix& matrix) {
    const PastedLine* section = std::exchange(section_, nullptr);
    const bool latency = section != nullptr && section->has("idle latenc");
    if (!latency && (section == nullptr || !section->has("between nodes"))) {
      return paste_.note(matrix.cells.front().line,
                         "no 'Measuring' line says what this matrix holds; it is left out");
    }
    paste_.readings().tools.insert("Intel MLC");
    for (const Matrix::Cell& cell : matrix.cells) {
      with_cores_.insert(cell.row);
      Measurement one{.test = latency ? "idle latency" : "bandwidth between nodes",
                      .line = cell.line,
                      .timed = {load(cell.row, cell.column)}};
      if (latency) one.quantity = Measurement::Quantity::load_seconds;
      if (!latency && !reads_only_) one.left_out = "its traffic is not of reads alone";
      paste_.add(std::move(one), cell.word, latency ? 1e-9 : 1e6);
    }
  }

  // Every node's processors use their own memory, with so many reads for each write.
  void read_peak(const PastedLine& line) {
    const bool mixed = line.has(":1 reads-writes");
    const int reads = mixed ? line.number_after("").value_or(0) : line.starts("all reads") ? 1 : 0;
    if (reads < 1 || reads > 9 || line.text.ends_with(':')) return;
    const std::string figure = line.text.substr(line.text.find_last_of(": ") + 1);
    if (!paste_.figure(figure, line.number)) return;
    if (with_cores_.empty()) {
      paste_.note(line.number, "no matrix says how many nodes share this; one stands for all");
      with_cores_.insert(0);
    }
    paste_.readings().tools.insert("Intel MLC");
    Measurement one{
        .test = mixed ? fmt::format("peak, {}:1 reads to writes", reads) : "peak, all reads",
        .line = line.number};
    for (const int node : with_cores_) {
      one.timed.insert(one.timed.end(), reads, load(node, node));
      if (mixed) one.timed.push_back(load(node, node).reversed());
    }
    paste_.add(std::move(one), figure, 1e6);
  }

  Paste& paste_;
  const PastedLine* section_ = nullptr;
  bool reads_only_ = true;
  std::set<int> with_cores_;
  std::vector<const PastedLine*> peaks_;
};

}  // namespace

void read_mlc(Paste& paste) { MlcReader{paste}.read(); }

}  // namespace memspace::topo
